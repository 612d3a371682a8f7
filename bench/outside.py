"""Running the limbus command on labelled images, for the experiments beside this file."""

import csv
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Row = dict[str, str]
Numbers = NDArray[np.float64]


def read_manifest(path: Path, split: str) -> list[Row]:
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    return [row | {key: str(path.parent / row[key]) for key in ("image", "mask") if key in row} for row in rows]


def equal_error_pct(mated: Numbers, others: Numbers) -> float:
    mated, others = np.sort(mated), np.sort(others)
    fnmr = 1 - np.searchsorted(mated, mated, "right") / len(mated)
    return 100 * float(np.maximum(fnmr, np.searchsorted(others, mated, "right") / len(others)).min())


def same(rows: list[Row], *columns: str) -> NDArray[np.bool_]:
    values = np.unique(["/".join(row[column] for column in columns) for row in rows], return_inverse=True)[1]
    return np.asarray(values[:, None] == values[None, :])


@dataclass
class Limbus:
    program: Path
    options: list[str]  # for every command that loads models
    scratch: Path

    def lines(self, *arguments: str | Path) -> list[str]:
        return subprocess.run([self.program, *arguments], capture_output=True, text=True).stdout.splitlines()

    def results(self, command: str, *arguments: str | Path) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines(command, "--json", *self.options, *arguments)]

    def new_folder(self) -> Path:
        folder = self.scratch / str(len(list(self.scratch.iterdir())))
        folder.mkdir()
        return folder

    def synth(self, split: str, *arguments: str | Path) -> list[Row]:
        folder = self.new_folder()
        subprocess.run([self.program, "synth", "--out", folder, "--split", split, *arguments], check=True)
        return read_manifest(folder / "manifest.csv", split)

    def compare_all(self, rows: list[Row]) -> tuple[Numbers, NDArray[np.str_]]:
        """Symmetric matrices of distances, infinite where there is none, and of decisions."""
        index = {row["image"]: i for i, row in enumerate(rows)}
        distances, decisions = np.full((len(rows), len(rows)), np.inf), np.full((len(rows), len(rows)), "undecided")
        for a, b, distance, decision in csv.reader(self.lines("compare", "--all", *self.options, *index)[1:]):
            i, j = index[a], index[b]
            distances[i, j] = distances[j, i] = float(distance or "inf")
            decisions[i, j] = decisions[j, i] = decision
        return distances, decisions

    def mean_iou(self, rows: list[Row]) -> float:
        results = self.results("segment", "--masks", self.new_folder(), *(row["image"] for row in rows))
        total = 0.0
        for row, result in zip(rows, results, strict=True):
            if "mask" in result:
                truth = np.array(Image.open(row["mask"]).convert("L")) > 127
                mask = np.array(Image.open(result["mask"])) >= (128 if row["mask_kind"] == "lids" else 255)
                total += (truth & mask).sum() / (truth | mask).sum()
        return total / len(rows)

"""The experiments of docs/accuracy.md and docs/quality.md. Options after "--" go to limbus."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from outside import Limbus, Row, equal_error_pct, read_manifest, same
from PIL import Image

# Subjects that iitd's training split holds twice, under two numbers: dozens of their pairs match far beyond chance.
IITD_DUPLICATES = {"042": "008", "183": "053", "134": "074"}


def print_across(limbus: Limbus, name: str, first: list[Row], second: list[Row] | None, note: str = "") -> None:
    """Rates over pairs within one list, or across two. A capture is never paired with a version of itself."""
    rows = first + (second or [])
    distances, decisions = limbus.compare_all(rows)
    capture = np.arange(len(rows)) % len(first)
    wanted = np.triu(capture[:, None] != capture[None, :])
    if second:
        wanted[len(first) :] = wanted[:, : len(first)] = False
    mated, others = wanted & same(rows, "subject", "eye"), wanted & ~same(rows, "subject")
    print(
        f"{name}: EER {equal_error_pct(distances[mated], distances[others]):.2f}%, "
        f"FNMR {100 * np.mean(decisions[mated] != 'match'):.2f}% of {mated.sum()}, "
        f"{np.sum(decisions[others] == 'match')} false matches of {others.sum()}{note}"
    )


def surgery(limbus: Limbus, data: Path) -> None:
    for name in ("iitd", "mmu1"):
        manifest = data / name / "manifest.csv"
        healthy = [row for row in read_manifest(manifest, "test") if row["iris_r"]]
        painted = limbus.synth("test", "--from", manifest, "--surgery")
        before, after = painted[::2], painted[1::2]
        print_across(limbus, f"{name} healthy", healthy, None, f", IoU {limbus.mean_iou(healthy):.4f}")
        note = f", IoU {limbus.mean_iou(before):.4f} before, {limbus.mean_iou(after):.4f} after"
        print_across(limbus, f"{name} before-after", before, after, note)


def dilation(limbus: Limbus, data: Path) -> None:
    sources: dict[str, list[str | Path]] = {name: ["--from", data / name / "manifest.csv"] for name in ("iitd", "mmu1")}
    sources["rendered"] = ["--people", "30", "--captures", "3", "--width", "320", "--height", "240", "--radius", "80"]
    for name, source in sources.items():
        narrow, wide = (limbus.synth("test", *source, "--pupil", p, "--seed", "7") for p in ("0.2", "0.7"))
        print_across(limbus, f"{name}, pupil 0.2 against 0.7", narrow, wide)


def threshold(limbus: Limbus, data: Path) -> None:
    """Fits an exponential to the lowest 0.1% of non-mated distances, and follows it down to one in a million."""
    for name, effects in (("iitd", ""), ("mmu1", ""), ("iitd", "any-camera"), ("mmu1", "any-camera,drooping-lid")):
        manifest = data / name / "manifest.csv"
        rows = read_manifest(manifest, "train")
        if effects:
            seeds = "1" if name == "iitd" else "1234"
            rows = [r for s in seeds for r in limbus.synth("train", "--from", manifest, "--with", effects, "--seed", s)]
        if name == "iitd":
            rows = [row | {"subject": IITD_DUPLICATES.get(row["subject"], row["subject"])} for row in rows]
        distances, decisions = limbus.compare_all(rows)
        others = np.sort(distances[np.triu(~same(rows, "subject") & (decisions != "undecided"))])
        edge = others[len(others) // 1000]
        step = np.mean(edge - others[: len(others) // 1000])
        print(
            f"{name} {effects}: {len(others)} pairs, mean {others.mean():.4f}, deviation {others.std():.4f}, "
            f"least {others[0]:.4f}, tail step {step:.4f}, 1e-6 at {edge - step * np.log(1000):.4f}"
        )


def discard(limbus: Limbus, data: Path) -> None:
    """False non-matches that remain as the images of lowest quality are thrown away."""
    manifest = data / "mmu1" / "manifest.csv"
    degraded = [r for s in "123" for r in limbus.synth("test", "--from", manifest, "--with", "any-camera", "--seed", s)]
    for name, rows in (("mmu2", read_manifest(data / "mmu2" / "manifest.csv", "test")), ("mmu1 degraded", degraded)):
        results = limbus.results("quality", *(row["image"] for row in rows))
        scores = np.array([result.get("score", 0) for result in results])
        failed = limbus.compare_all(rows)[1] != "match"
        sources = [{"file": Path(row["image"]).name} for row in rows]
        mated = np.triu(same(rows, "subject", "eye") & ~same(sources, "file"))
        print(name, f"refused {100 * np.mean([not result.get('acceptable') for result in results]):.1f}%")
        for share in (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5):
            least = np.quantile(scores, share)
            kept = mated & (np.minimum.outer(scores, scores) >= least)
            print(f"  discard {share:4.0%}, below score {least:.0f}: FNMR {100 * failed[kept].mean():.2f}%")


def framing(limbus: Limbus, data: Path) -> None:
    """The real faces tilted, cut and resized: how often exactly the eyes in view are found, with their sides."""
    cases = {  # degrees; the distance between the pupils in pixels; the frame; where their middle is across it
        "tilted 30 degrees": (30, 213, (1350, 1350), 0.5),
        "tilted -30 degrees": (-30, 120, (640, 480), 0.5),
        "strip": (0, 700, (1280, 320), 0.5),
        "one eye": (0, 400, (480, 480), 0.0),
        "3264x1848": (10, 900, (3264, 1848), 0.4),
        "far away": (0, 40, (640, 480), 0.7),
    }
    rows = read_manifest(data / "faces" / "manifest.csv", "test")
    path = limbus.new_folder() / "face.bmp"
    for name, (degrees, span, size, across) in cases.items():
        right = 0
        for row in rows:
            eyes = {side: complex(float(row[f"{side}_x"]), float(row[f"{side}_y"])) for side in ("right", "left")}
            turn = span * np.exp(1j * np.radians(degrees)) / (eyes["left"] - eyes["right"])
            shift = complex(across * size[0], size[1] / 2) - turn * sum(eyes.values()) / 2
            matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
            face = cv2.GaussianBlur(np.array(Image.open(row["image"]))[..., 0], (0, 0), 0.4 / abs(turn))
            cv2.imwrite(str(path), cv2.warpAffine(face, matrix, size))
            truth = {side: turn * eye + shift for side, eye in eyes.items() if (turn * eye + shift).real > 0}
            found = {eye["side"]: complex(eye["x"], eye["y"]) for eye in limbus.results("eyes", path)[0]["eyes"]}
            right += found.keys() == truth.keys() and all(abs(found[s] - truth[s]) < 0.1 * span for s in truth)
        print(f"{name}: {right} of {len(rows)}")


def videos(limbus: Limbus, data: Path) -> None:
    """Blinks, and how well the chosen frame and the middle one match a separate close-up of each eye."""
    for seed in range(1, 9):
        folder = limbus.new_folder()
        video, middle = folder / "face.mp4", folder / "middle.png"
        effects = ["--with", ["glasses", "cataract", "heavy-lashes"][seed % 3]] if seed > 5 else []
        labels = list(csv.DictReader(limbus.lines("synth", "--video", video, "--seed", str(seed), *effects)))
        frames = limbus.results("eyes", video)
        captured = limbus.results("capture", "--out", folder, video)[0]
        reader = cv2.VideoCapture(str(video))
        cv2.imwrite(str(middle), [reader.read()[1] for _ in range(len(labels) // 2 + 1)][-1])
        print(f"seed {seed} {effects}: blinks {frames[-1]['blinks']} of {labels[-1]['blinks']};", end=" ")
        print(f"stopped after {captured.get('frames')} frames; distance of chosen / middle:", end=" ")
        for row in limbus.synth("test", "--seed", str(seed), "--people", "1", "--captures", "1"):
            images = (folder / f"{row['eye']}-1.png", middle)
            print(*(limbus.results("compare", row["image"], i)[0]["distance"] for i in images), sep=" / ", end=", ")
        print()


def main() -> None:
    experiments = {f.__name__: f for f in (surgery, dilation, threshold, discard, framing, videos)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path, help="the folder of data sets, each with a manifest.csv")
    parser.add_argument("--limbus", type=Path, default="build/limbus")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:cut])
    with tempfile.TemporaryDirectory() as scratch:
        limbus = Limbus(arguments.limbus, sys.argv[cut + 1 :], Path(scratch))
        experiments[arguments.experiment](limbus, arguments.data)


if __name__ == "__main__":
    main()

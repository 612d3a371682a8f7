"""Works out the tables of docs/sizing.md from a search rate and a labelled set with both eyes of each person."""

import argparse
import itertools
import math
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from outside import Limbus, Numbers, read_manifest

# The model of src/iris/rates.h.
THRESHOLD, RATE_AT_THRESHOLD, CHANCE, TAIL_STEP = 0.427, 1e-6, 0.489, 0.0045
SIZES = {"1 million": 1e6, "100 million": 1e8, "1.2 billion": 1.2e9}
SAMPLE_BYTES, CORES, USABLE_MEMORY, FALSE_POSITIVE_RATE = 3000, 64, 480e9, 1e-4


def rate_at(distance: float) -> float:
    return RATE_AT_THRESHOLD * math.exp((distance - THRESHOLD) / TAIL_STEP)


def threshold_for(people: float) -> float:
    return THRESHOLD + TAIL_STEP * math.log(FALSE_POSITIVE_RATE / people / RATE_AT_THRESHOLD)


def mated_distances(limbus: Limbus, manifest: Path) -> Numbers:
    """A row for each two visits of a person: the left eyes' distance and the right eyes'. Undecided is 0.5."""
    rows = read_manifest(manifest, "test")
    distances, decisions = limbus.compare_all(rows)
    distances[decisions == "undecided"] = 0.5
    images: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        images[row["subject"]][row["eye"]].append(index)
    visits = (zip(eyes["left"], eyes["right"], strict=False) for eyes in images.values())
    return np.array([distances[a, b] for person in visits for a, b in itertools.combinations(person, 2)])


def print_row(name: str, values: list[float], form: str) -> None:
    print("|", " | ".join([name, *(format(value, form) for value in values)]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--rate", type=float, default=35e6, help="pairs a second on one core")
    parser.add_argument("--limbus", type=Path, default="build/limbus")
    arguments = parser.parse_args()
    sizes, machine_rate = list(SIZES.values()), CORES * arguments.rate
    machines = [math.ceil(2 * n * SAMPLE_BYTES / USABLE_MEMORY) for n in sizes]
    search_seconds = [4 * n / machine_rate / m for n, m in zip(sizes, machines, strict=True)]
    machine_hours = [2 * n * n / machine_rate / 3600 for n in sizes]
    print("| People |", " | ".join(SIZES), "|")
    print_row("Memory, GB", [2 * n * SAMPLE_BYTES / 1e9 for n in sizes], ",.0f")
    print_row("Machines", [float(m) for m in machines], ",.0f")
    print_row("Seconds a search", search_seconds, ".2g")
    print_row("Searches a day", [86400 / s for s in search_seconds], ",.0f")
    print_row("Machine-hours to de-duplicate", machine_hours, ",.2f")
    print_row("Machines for a week", [max(m, h / 168) for m, h in zip(machines, machine_hours, strict=True)], ",.0f")

    with tempfile.TemporaryDirectory() as scratch:
        eyes = mated_distances(Limbus(arguments.limbus, [], Path(scratch)), arguments.manifest)
    either, both = eyes.min(axis=1), CHANCE - (2 * CHANCE - eyes.sum(axis=1)) / math.sqrt(2)
    kinds = {"one eye": eyes.ravel(), "two eyes": np.minimum(either, both) + TAIL_STEP * math.log(6)}
    print_row("Threshold", [threshold_for(n) for n in sizes], ".3f")
    print_row("False pairs", [FALSE_POSITIVE_RATE * n / 2 for n in sizes], ",.0f")
    for name, mated in kinds.items():
        print_row(f"Missed, {name}", [float(np.mean(mated > threshold_for(n))) for n in sizes], ".1%")
    for name, mated in kinds.items():
        loosest = float(np.quantile(mated, 0.98))
        print_row(
            f"False pairs, {name}, missing 2% at {loosest:.3f}", [rate_at(loosest) * n * n / 2 for n in sizes], ".1e"
        )
    print(len(eyes), "pairs of visits")


if __name__ == "__main__":
    main()

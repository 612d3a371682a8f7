"""Open-set identification through the commands: enrols every other person, then searches for all other images."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any


def limbus(program: str, folder: Path, command: str, *arguments: str) -> list[dict[str, Any]]:
    gallery = ["--gallery", str(folder / "gallery"), "--key", str(folder / "key")]
    done = subprocess.run(
        [program, command, "--json", *gallery, *arguments], capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def measure(program: str, manifest: Path, images: int, parity: int) -> Counter[str]:
    with manifest.open(newline="") as file:
        rows = list(csv.DictReader(file))
    members = set(sorted({row["subject"] for row in rows})[parity::2])
    seen: Counter[tuple[str, str]] = Counter()
    enrolment, probes = [("image", "name")], {}
    for row in rows:
        path, person = str(manifest.parent.resolve() / row["image"]), row["subject"]
        seen[person, row["eye"]] += 1
        if person in members and seen[person, row["eye"]] <= images:
            enrolment.append((path, person))
        else:
            probes[path] = person
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "people.csv").open("w", newline="") as file:
            csv.writer(file).writerows(enrolment)
        for result in limbus(program, folder, "enroll", str(folder / "people.csv")):
            counts[f"people refused: {result['error']['code']}" if "error" in result else "people enrolled"] += 1
            for eye in (eye for image in result["images"] for eye in image["eyes"]):
                counts[f"images refused: {eye['advice']['code']}" if "advice" in eye else "images enrolled"] += 1
        for result in limbus(program, folder, "identify", *probes):
            person = probes[result["image"]]
            outcome = result["decision"]
            if any(candidate["name"] != person for candidate in result["candidates"]):
                outcome = "wrong name"
            kind = "members" if person in members else "strangers"
            counts.update([kind, f"{kind}: {outcome}"])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the limbus command")
    parser.add_argument("manifest", type=Path, help="with the columns image, subject and eye")
    parser.add_argument("--images", type=int, default=3, help="to enrol of each eye")
    parser.add_argument("--least", type=float, default=0, help="fail below this share identified, or on a wrong name")
    options = parser.parse_args()
    counts = sum((measure(options.program, options.manifest, options.images, half) for half in (0, 1)), Counter[str]())
    for name, count in sorted(counts.items()):
        print(f"{count:6}  {name}")
    share = counts["members: match"] / counts["members"]
    print(f"{share:.2%} of the members' images identified; each half of the people was enrolled in turn")
    if options.least and (share < options.least or counts["members: wrong name"] or counts["strangers: wrong name"]):
        sys.exit("too few identified, or a wrong name given")


if __name__ == "__main__":
    main()

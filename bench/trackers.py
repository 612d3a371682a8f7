"""Times eye finding beside OpenCV's KCF and CSRT trackers, on one core, on one rendered 1080p video."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np


def tracker_ms(kind: Any, video: Path, first: dict[str, str]) -> float:
    """The median time to follow both eyes into the next frame, from boxes of the size of our crops."""
    reader = cv2.VideoCapture(str(video))
    frame = reader.read()[1]
    span = float(first["left_x"]) - float(first["right_x"])
    trackers = []
    for side in ("right", "left"):
        x, y = float(first[f"{side}_x"]), float(first[f"{side}_y"])
        trackers.append(kind.create())
        trackers[-1].init(frame, tuple(int(v) for v in (x - 0.22 * span, y - 0.165 * span, 0.44 * span, 0.33 * span)))
    times = []
    while (step := reader.read())[0]:
        start = time.perf_counter()
        for tracker in trackers:
            tracker.update(step[1])
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def main() -> None:
    limbus = Path(sys.argv[1]) / "limbus"
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder) / "face.mp4"
        labels = subprocess.check_output([limbus, "synth", "--video", video, "--frames", "60"], text=True)
        first = next(csv.DictReader(labels.splitlines()))
        ours = json.loads(subprocess.check_output([limbus, "bench", "--json", "--threads", "1"]))
        print("| Both eyes in a 1920x1080 frame | Time | Ratio |\n|---|---|---|")
        print(f"| Limbus, searching the whole frame | {ours['find_eyes_ms']:.2f} ms | 1 |")
        for name in ("KCF", "CSRT"):
            theirs = tracker_ms(getattr(cv2, f"Tracker{name}"), video, first)
            print(f"| OpenCV {cv2.__version__} {name} | {theirs:.1f} ms | {theirs / ours['find_eyes_ms']:.1f} |")
        print("face_templates_ms", ours["face_templates_ms"])


if __name__ == "__main__":
    main()

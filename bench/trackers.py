"""Times eye finding beside OpenCV's KCF and CSRT trackers, on one core, on one rendered 1080p video."""

import csv
import subprocess
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from timing import Table, our_figures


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
        start = time.process_time()
        for tracker in trackers:
            tracker.update(step[1])
        times.append(time.process_time() - start)
    return 1e3 * float(np.median(times))


def table(build: Path, scratch: Path) -> Table:
    cv2.setNumThreads(1)
    video = scratch / "face.mp4"
    labels = subprocess.check_output([build / "limbus", "synth", "--video", video, "--frames", "20"], text=True)
    first = next(csv.DictReader(labels.splitlines()))
    ours = our_figures(build)["find_eyes_ms"]
    rows = [["Both eyes in a rendered 1080p video", "A frame", "Times as long"]]
    rows.append(["Limbus, searching the whole frame", f"{ours:.2f} ms", "1"])
    for name in ("KCF", "CSRT"):
        theirs = tracker_ms(getattr(cv2, f"Tracker{name}"), video, first)
        rows.append([f"OpenCV {cv2.__version__} {name}", f"{theirs:.0f} ms", f"{theirs / ours:.0f}"])
    return rows

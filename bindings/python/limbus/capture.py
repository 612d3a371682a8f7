"""From the frames of any camera to the best images of both irises."""

import threading
from dataclasses import dataclass, field

from ._convert import SIDES, Pixels, Side, opened, record, unpack
from ._native import ffi, lib
from .engine import Engine
from .errors import Reason, check
from .images import Image, read_image, view_of
from .results import Eye, Quality
from .sample import Sample


@record("limbus_tracker")
@dataclass(slots=True)
class Tracking:
    eyes: list[Eye]
    blinks: int
    blinks_per_minute: float


@record("limbus_capture_progress")
@dataclass(slots=True)
class CaptureProgress:
    tracker: Tracking
    advice: Reason | None
    done: bool
    right: Quality  # of the latest frame
    left: Quality
    sample: Sample | None  # its irises that can decide a comparison


@record("limbus_shot")
@dataclass(slots=True)
class Shot:
    crop: Pixels = field(repr=False)
    quality: Quality
    frame: int
    code: Sample


class Capture:
    """Keeps the best `shots` crops of each eye of one person."""

    def __init__(self, engine: Engine, shots: int = 3) -> None:
        self._handle = opened("limbus_capture", engine._handle, shots, needs=engine._handle)
        self._lock = threading.Lock()

    def add(self, frame: Image, seconds: float) -> CaptureProgress:
        """`seconds` is the frame's time, on any clock that does not run backwards."""
        pixels, progress = read_image(frame), ffi.new("limbus_capture_progress *")
        with self._lock:
            check(lib.limbus_capture_add(self._handle, view_of(pixels), seconds, progress))
        return unpack(CaptureProgress, progress[0])

    def reset(self) -> None:
        """Forgets the shots and the tracking, for the next person."""
        with self._lock:
            lib.limbus_capture_reset(self._handle)

    def shots(self, side: Side) -> list[Shot]:
        """The best first."""
        with self._lock:
            kept = [lib.limbus_capture_shot(self._handle, SIDES[side], rank) for rank in range(lib.LIMBUS_MAX_SHOTS)]
            return [unpack(Shot, shot[0]) for shot in kept if shot]

"""What recognition returns. The fields are those of the C structs, whose headers describe them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ._convert import CONVERTERS, Decision, Side, field_reader, record
from ._native import ffi
from .errors import Reason


@record("limbus_eye")
@dataclass(slots=True)
class Eye:
    side: Side
    x: float
    y: float
    span: float
    open: bool


CONVERTERS[ffi.typeof("limbus_eyes")] = field_reader("eyes", ffi.typeof("limbus_eye[2]"))  # as a plain list


@record("limbus_circle")
@dataclass(slots=True)
class Circle:
    x: float
    y: float
    r: float


@record("limbus_boundary")
@dataclass(slots=True)
class Boundary:
    circle: Circle
    points: NDArray[np.float32] = field(repr=False)  # 64 rows of x, y


@record("limbus_segmentation")
@dataclass(slots=True)
class Iris:
    pupil: Boundary
    iris: Boundary
    eye: Eye
    confidence: float


@record("limbus_quality")
@dataclass(slots=True)
class Quality:
    score: float
    advice: Reason | None  # None if the image is fit to enrol
    usable_area: float
    iris_sclera_contrast: float
    iris_pupil_contrast: float
    pupil_circularity: float
    grey_scale_use: float
    iris_radius: float
    pupil_dilation: float
    concentricity: float
    margin: float
    sharpness: float
    snr: float
    height_to_width: float


@record("limbus_comparison")
@dataclass(slots=True)
class Comparison:
    """True only for a match."""

    decision: Decision
    reason: Reason | None
    distance: float
    rotation_deg: float
    overlap: float

    def __bool__(self) -> bool:
        return self.decision == "match"


@dataclass(slots=True)
class Comparisons:
    """A row for each sample of one list, and a column for each of another."""

    distance: NDArray[np.float32]
    match: NDArray[np.bool_]
    undecided: NDArray[np.bool_]

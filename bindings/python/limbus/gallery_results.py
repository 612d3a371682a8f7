"""What a gallery returns. The fields are those of the C structs, which gallery.h describes."""

from dataclasses import dataclass, field

from ._convert import Decision, Pixels, Side, record
from .errors import Reason
from .results import Quality


@record("limbus_gallery_info")
@dataclass(slots=True)
class GalleryInfo:
    people: int
    eyes: int
    samples: int
    revision: int
    encoder_id: int
    threshold: float
    stale: bool
    key_is_new: bool
    key_file: str
    id: str


@record("limbus_person")
@dataclass(slots=True)
class Person:
    id: int
    name: str
    enrolled: int  # seconds since 1970
    eyes: int
    samples: int


@record("limbus_enrolment_eye")
@dataclass(slots=True)
class OfferedEye:
    image: int  # its place among those given
    side: Side
    quality: Quality
    crop: Pixels | None = field(repr=False)
    status: Reason | None  # why it was refused
    stored: bool
    eye: int


@record("limbus_enrolled")
@dataclass(slots=True)
class Enrolled:
    person: Person
    is_new: bool
    new_eyes: int
    stored: int
    offered: list[OfferedEye] = field(init=False, repr=False)


@record("limbus_candidate")
@dataclass(slots=True)
class Candidate:
    id: int
    name: str
    distance: float
    false_match_rate: float
    extrapolated: bool
    match: bool


@record("limbus_identification")
@dataclass(slots=True)
class Identification:
    """True only for a match."""

    decision: Decision
    reason: Reason | None
    threshold: float
    stale: bool
    candidates: list[Candidate]  # the nearest first, whether or not they match

    @property
    def name(self) -> str | None:
        """Of the person who was recognised."""
        return self.candidates[0].name if self else None

    def __bool__(self) -> bool:
        return self.decision == "match"


@record("limbus_event")
@dataclass(slots=True)
class Event:
    number: int
    time: int  # seconds since 1970
    kind: str
    person: int
    station: int

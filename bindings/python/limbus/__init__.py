"""Iris recognition.

>>> engine = limbus.Engine()
>>> engine.compare("a.png", "b.jpg").decision
'match'
"""

from ._native import lib
from .capture import Capture, CaptureProgress, Shot, Tracking
from .engine import Engine, Segmentation, Settings
from .errors import Error, PoorImage, Reason, text
from .gallery import Gallery, GallerySettings
from .gallery_results import Candidate, Enrolled, Event, GalleryInfo, Identification, OfferedEye, Person
from .images import Image, read_image
from .records import RecordImage, decode_record, encode_record
from .results import Boundary, Circle, Comparison, Comparisons, Eye, Iris, Quality
from .sample import Sample

__version__ = text(lib.limbus_version())
__all__ = [
    "Boundary",
    "Candidate",
    "Capture",
    "CaptureProgress",
    "Circle",
    "Comparison",
    "Comparisons",
    "Engine",
    "Enrolled",
    "Error",
    "Event",
    "Eye",
    "Gallery",
    "GalleryInfo",
    "GallerySettings",
    "Identification",
    "Image",
    "Iris",
    "OfferedEye",
    "Person",
    "PoorImage",
    "Quality",
    "Reason",
    "RecordImage",
    "Sample",
    "Segmentation",
    "Settings",
    "Shot",
    "Tracking",
    "decode_record",
    "encode_record",
    "read_image",
]

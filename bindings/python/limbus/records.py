"""ISO/IEC 19794-6 iris image records. They are unencrypted biometric data."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

from ._convert import SIDES, Pixels, Side, record, unpack
from ._native import ffi, lib
from .errors import check
from .images import read_image, view_of
from .results import Circle


@record("limbus_record_image")
@dataclass(slots=True)
class RecordImage:
    """Zero means unknown."""

    image: Pixels = field(repr=False)
    side: Side = None
    quality: int = 0
    cropped: bool = False
    iris: Circle = field(default_factory=lambda: Circle(0, 0, 0))
    captured: int = 0  # seconds since 1970


def decode_record(content: bytes) -> list[RecordImage]:
    """Every image of a record. Wherever else a record is given as an image, its best is taken."""
    count, decoded, images = ffi.new("int *"), ffi.new("limbus_record_image *"), []
    check(lib.limbus_record_count(content, len(content), count))
    for index in range(count[0]):
        check(lib.limbus_record_decode(content, len(content), index, decoded))
        images.append(unpack(RecordImage, decoded[0]))
        lib.limbus_image_free(ffi.addressof(decoded, "image"))
    return images


def encode_record(images: Sequence[RecordImage], jpeg_2000: bool = False) -> bytes:
    """One person's images, without loss: as PNG, or else as JPEG 2000."""
    pixels, structs = [read_image(item.image) for item in images], ffi.new("limbus_record_image[]", len(images))
    for struct, item, grey in zip(structs, images, pixels, strict=True):
        struct.image, struct.side, struct.iris = view_of(grey)[0], SIDES[item.side], astuple(item.iris)
        struct.quality, struct.cropped, struct.captured = item.quality, item.cropped, item.captured
    content, size = ffi.new("uint8_t **"), ffi.new("size_t *")
    kind = lib.LIMBUS_RECORD_JPEG_2000 if jpeg_2000 else lib.LIMBUS_RECORD_PNG
    check(lib.limbus_record_encode(structs, len(images), kind, content, size))
    return bytes(ffi.buffer(ffi.gc(content[0], lib.limbus_record_free), size[0]))

"""Who is enrolled: encrypted in a file or in PostgreSQL, and searched from memory."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict

from ._convert import SIDES, FilePath, Side, c_name, c_string, configured, opened, unpack
from ._native import ffi, lib
from .engine import Engine
from .errors import check
from .gallery_results import Candidate, Enrolled, Event, GalleryInfo, Identification, OfferedEye, Person
from .images import Image, read_image, view_of
from .sample import Sample

if TYPE_CHECKING:
    from typing import Unpack

PAGE = 256


class GallerySettings(TypedDict, total=False):
    """The fields of limbus_gallery_settings. None stands for the default."""

    create: bool | None
    key_file: FilePath | None
    keep_crops: bool | None
    false_positive_rate: float | None
    share: int | None
    shares: int | None


class Gallery:
    """Threads may share one, and processes may open the same one; do not carry an open one across a fork."""

    def __init__(
        self, location: FilePath | None, engine: Engine | None = None, **settings: Unpack[GallerySettings]
    ) -> None:
        """`location` is a file, "postgresql://...", or None for a gallery in memory. Make one with create=True."""
        self.engine = engine or Engine()
        struct, strings = configured(lib.limbus_gallery_default_settings(), settings, GallerySettings)
        needs = self.engine._handle, strings
        self._held = [opened("limbus_gallery", self.engine._handle, c_string(location), struct, needs=needs)]
        weakref.finalize(self, self._held.clear)  # also at exit, so that the audit log is whole
        if location is not None and (info := self.describe()).key_is_new:
            warnings.warn(f"back up {info.key_file}: without this key, the gallery cannot be read", stacklevel=2)

    @property
    def _handle(self) -> Any:
        try:
            return self._held[0]
        except IndexError:
            raise ValueError("the gallery is closed") from None

    def close(self) -> None:
        """Calls that other threads have begun finish first."""
        self._held.clear()

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def describe(self) -> GalleryInfo:
        return unpack(GalleryInfo, lib.limbus_gallery_describe(self._handle))

    def load(self) -> None:
        """Reads every template into memory now, rather than at the first search."""
        check(lib.limbus_gallery_load(self._handle))

    def enroll(
        self,
        name: str,
        *images: Image | Sample,
        side: Side = None,
        allow_duplicate: bool = False,
        allow_poor: bool = False,
        new_person: bool = False,
    ) -> Enrolled:
        """Keeps the fit eyes. Raises PoorImage if none is, and the Error "duplicate" if another name has one."""
        enrolment, result = opened("limbus_enrolment"), ffi.new("limbus_enrolled *")
        for image in images:
            if isinstance(image, Sample):
                check(lib.limbus_enrolment_add_sample(enrolment, image._struct))
            else:
                pixels = read_image(image)
                check(lib.limbus_enrolment_add_image(enrolment, self.engine._workspace(), view_of(pixels), SIDES[side]))
        flags = lib.LIMBUS_ALLOW_DUPLICATE * allow_duplicate | lib.LIMBUS_NEW_PERSON * new_person
        flags |= lib.LIMBUS_ALLOW_POOR * allow_poor
        check(lib.limbus_gallery_enroll(self._handle, c_name(name), enrolment, flags, result))
        enrolled = unpack(Enrolled, result[0])
        enrolled.offered = []
        while eye := lib.limbus_enrolment_eye_at(enrolment, len(enrolled.offered)):
            enrolled.offered.append(unpack(OfferedEye, eye[0]))
        return enrolled

    def identify(self, probe: Image | Sample) -> Identification:
        """Who is this?"""
        return self.identify_all([probe])[0]

    def identify_all(self, probes: Iterable[Image | Sample]) -> list[Identification]:
        """Faster than one at a time."""
        samples = ffi.new("limbus_sample[]", [self.engine.encode(probe)._struct[0] for probe in probes])
        results = ffi.new("limbus_identification[]", len(samples))
        check(lib.limbus_gallery_identify(self._handle, samples, len(samples), results))
        return [unpack(Identification, result) for result in results]

    def verify(self, name: str, probe: Image | Sample) -> Identification:
        """Is this the person of that name?"""
        result = ffi.new("limbus_identification *")
        check(lib.limbus_gallery_verify(self._handle, c_name(name), self.engine.encode(probe)._struct, result))
        return unpack(Identification, result[0])

    def dedupe(self) -> list[tuple[Candidate, Candidate]]:
        """Each pair of people who share an eye."""
        pairs: list[tuple[Candidate, Candidate]] = []
        check(lib.limbus_gallery_dedupe(self._handle, lib.note_duplicate, ffi.new_handle(pairs)))
        return pairs

    def find(self, name: str) -> Person:
        person = ffi.new("limbus_person *")
        check(lib.limbus_gallery_find(self._handle, c_name(name), person))
        return unpack(Person, person[0])

    def delete(self, name: str) -> None:
        """Erases the name, the templates and the crops."""
        check(lib.limbus_gallery_delete(self._handle, self.find(name).id))

    def people(self, containing: str = "") -> Iterator[Person]:
        """By rising id, those whose name holds the text in any letter case."""
        part = c_name(containing) if containing else ffi.NULL
        for person in self._pages(lib.limbus_gallery_list, part, "limbus_person", "id"):
            yield unpack(Person, person)

    def events(self, person: int = 0) -> Iterator[Event]:
        """The audit log, newest first; or that of one person's id."""
        for event in self._pages(lib.limbus_gallery_events, person, "limbus_event", "number"):
            yield unpack(Event, event)

    def _pages(self, read: Callable[..., int], subject: object, c_type: str, key: str) -> Iterator[Any]:
        page, count, last = ffi.new(f"{c_type}[]", PAGE), ffi.new("int *", PAGE), 0
        while count[0] == PAGE:
            check(read(self._handle, subject, last, page, PAGE, count))
            yield from page[0 : count[0]]
            last = getattr(page[PAGE - 1], key)

    def check(self) -> None:
        """Decrypts and checks every record."""
        check(lib.limbus_gallery_check(self._handle))

    def reencode(self) -> int:
        """Encodes every kept crop again with this engine. Returns how many samples had no usable crop."""
        dropped = ffi.new("int64_t *")
        check(lib.limbus_gallery_reencode(self._handle, dropped))
        return int(dropped[0])

    def rotate_key(self) -> None:
        check(lib.limbus_gallery_rotate_key(self._handle))

    def backup(self, location: FilePath) -> None:
        """Copies the gallery, still encrypted, to a new file or an empty database. The same key opens the copy."""
        check(lib.limbus_gallery_copy(self._handle, c_string(location)))


@ffi.def_extern()  # type: ignore[untyped-decorator]
def note_duplicate(context: Any, a: Any, b: Any) -> None:
    ffi.from_handle(context).append((unpack(Candidate, a[0]), unpack(Candidate, b[0])))

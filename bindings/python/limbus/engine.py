"""Pixels -> segmentation -> sample -> comparison."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from ._convert import FilePath, Pixels, configured, opened, unpack
from ._native import ffi, lib
from .errors import check
from .images import Image, read_image, view_of
from .results import Comparison, Comparisons, Eye, Iris, Quality
from .sample import Sample

if TYPE_CHECKING:
    from typing import Unpack


class Settings(TypedDict, total=False):
    """The fields of limbus_settings. None stands for the default."""

    model_set: str | None
    finder: FilePath | None
    locator: FilePath | None
    segmenter: FilePath | None
    encoder: FilePath | None
    instruction_set: str | None
    threshold: float | None
    least_iris_radius: float | None
    circles: str | None
    device: str | None
    float_networks: bool | None
    model_input: str | None


class Engine:
    """The models and settings. Any number of threads may share one, and they run side by side."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        struct, strings = configured(lib.limbus_default_settings(), settings, Settings)
        self._handle = opened("limbus_engine", struct, needs=strings)
        self._per_thread = threading.local()

    def _workspace(self) -> Any:
        if not hasattr(self._per_thread, "workspace"):
            self._per_thread.workspace = opened("limbus_workspace", self._handle, needs=self._handle)
        return self._per_thread.workspace

    def find_eyes(self, image: Image) -> list[Eye]:
        """One person's eyes, open or shut, the right before the left. Finding none is no failure."""
        pixels, found = read_image(image), ffi.new("limbus_eyes *")
        check(lib.limbus_find_eyes(self._workspace(), view_of(pixels), found))
        return unpack(list[Eye], found[0])

    def segment(self, image: Image) -> Segmentation:
        """Finds one iris, or both of a face. Raises PoorImage if there is none."""
        pixels, found = read_image(image), ffi.new("limbus_irises *")
        check(lib.limbus_segment(self._workspace(), view_of(pixels), found))
        return Segmentation(self, pixels, found)

    def encode(self, image: Image | Segmentation | Sample) -> Sample:
        """Raises PoorImage if there is no iris. A poor iris still gives a sample, which records its flaws."""
        if isinstance(image, Sample):
            return image
        made = ffi.new("limbus_sample *")
        if isinstance(image, Segmentation):
            made.count = image._found.count
            for i in range(made.count):
                check(lib.limbus_encode(self._workspace(), image._view, image._found.irises + i, made.eyes + i))
        else:
            pixels = read_image(image)
            check(lib.limbus_make_sample(self._workspace(), view_of(pixels), made))
        return Sample._of(made)

    def compare(self, a: Image | Sample, b: Image | Sample) -> Comparison:
        """Is this one person? Of a face, both eyes count."""
        result = ffi.new("limbus_comparison *")
        check(lib.limbus_compare_samples(self._handle, self.encode(a)._struct, self.encode(b)._struct, result))
        return unpack(Comparison, result[0])

    def compare_all(self, a: Iterable[Image | Sample], b: Iterable[Image | Sample] | None = None) -> Comparisons:
        """Each of `a` against each of `b`, or of `a` again."""
        rows = [self.encode(image)._struct for image in a]
        columns = rows if b is None else [self.encode(image)._struct for image in b]
        distances = np.empty((len(rows), len(columns)), np.float32)
        decisions = np.empty_like(distances, np.uint8)
        outputs = ffi.from_buffer("float[]", distances), ffi.from_buffer("uint8_t[]", decisions)
        check(lib.compare_pairs(self._handle, rows, len(rows), columns, len(columns), *outputs))
        return Comparisons(distances, decisions == lib.LIMBUS_MATCH, decisions == lib.LIMBUS_UNDECIDED)


class Segmentation:
    """The irises of one image, whose pixels it holds without a copy. In a notebook it shows as its overlay."""

    def __init__(self, engine: Engine, image: Pixels, found: Any) -> None:
        self.image = image
        self._engine, self._pixels, self._view, self._found = engine, image, view_of(image), found

    @cached_property
    def irises(self) -> list[Iris]:
        """The one with more usable iris first."""
        return [unpack(Iris, iris) for iris in self._found.irises[0 : self._found.count]]

    @cached_property
    def mask(self) -> Pixels:
        """Of the image's size: 255 usable iris; 128 iris between the lids under a lash or glint; 0 the rest."""
        mask = np.empty(self._pixels.shape, np.uint8)
        check(lib.limbus_draw_mask(self._found, view_of(mask)))
        return mask

    @cached_property
    def qualities(self) -> list[Quality]:
        """Of each iris, in the same order."""
        measured = ffi.new("limbus_quality[]", self._found.count)
        for i in range(len(measured)):
            check(lib.limbus_assess(self._engine._workspace(), self._view, self._found.irises + i, measured + i))
        return [unpack(Quality, quality) for quality in measured]

    def overlay(self) -> bytes:
        """A PNG of the boundaries and the mask on the image, above each unwrapped iris."""
        png, size = ffi.new("uint8_t **"), ffi.new("size_t *")
        check(lib.limbus_draw_overlay(self._engine._workspace(), self._view, self._found, png, size))
        return bytes(ffi.buffer(ffi.gc(png[0], lib.free), size[0]))

    _repr_png_ = overlay

    def __repr__(self) -> str:
        return f"<Segmentation of {self.irises}>"

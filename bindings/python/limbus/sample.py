"""The templates of one image."""

from typing import Any

import numpy as np

from ._convert import CONVERTERS, Pixels
from ._native import ffi, lib
from .errors import Reason, check, reason_of

TEMPLATE_BYTES: int = lib.LIMBUS_TEMPLATE_BYTES


class Sample:
    """One template, or two of a face. `Sample(bytes(sample))` restores it. It is unencrypted biometric data."""

    __slots__ = ("_struct",)

    def __init__(self, templates: bytes | Pixels) -> None:
        content = templates.tobytes() if isinstance(templates, np.ndarray) else templates
        if len(content) not in (TEMPLATE_BYTES, 2 * TEMPLATE_BYTES):
            raise ValueError(f"a sample is one or two templates of {TEMPLATE_BYTES} bytes, not {len(content)} bytes")
        self._struct = ffi.new("limbus_sample *", {"count": len(content) // TEMPLATE_BYTES})
        ffi.memmove(self._struct.eyes, content, len(content))
        for template in self._pointers():
            if (status := lib.limbus_template_check(template)) < lib.LIMBUS_NO_IRIS:
                check(status)

    @classmethod
    def _of(cls, struct: Any) -> "Sample":
        sample = cls.__new__(cls)
        sample._struct = struct
        return sample

    def _pointers(self) -> list[Any]:
        return [self._struct.eyes + i for i in range(len(self))]

    @property
    def templates(self) -> Pixels:
        """A read-only row of bytes for each eye."""
        return np.ndarray((len(self), TEMPLATE_BYTES), np.uint8, bytes(self))

    @property
    def flaws(self) -> list[Reason | None]:
        """For each eye, why it cannot decide a comparison; None if it can."""
        return [reason_of(lib.limbus_template_check(template)) for template in self._pointers()]

    def __len__(self) -> int:
        return int(self._struct.count)

    def __bytes__(self) -> bytes:
        return bytes(ffi.buffer(self._struct.eyes, len(self) * TEMPLATE_BYTES))

    def __reduce__(self) -> tuple[type["Sample"], tuple[bytes]]:
        return Sample, (bytes(self),)

    def __repr__(self) -> str:
        return f"<Sample of {'one eye' if len(self) == 1 else 'two eyes'}>"


def copy_of_sample(struct: Any) -> Sample | None:
    return Sample._of(ffi.new("limbus_sample *", struct)) if struct.count else None


CONVERTERS[ffi.typeof("limbus_sample")] = copy_of_sample
CONVERTERS[ffi.typeof("limbus_template")] = lambda template: Sample(bytes(ffi.buffer(template.bytes)))

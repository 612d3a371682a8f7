"""Between Python's values and C's. Fields are matched by name and converted by their C type."""

import dataclasses
import os
import weakref
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._native import ffi, lib
from .errors import check, reason_of, text

T = TypeVar("T")
Pixels = NDArray[np.uint8]
FilePath = str | os.PathLike[str]
Side = Literal["left", "right"] | None
Decision = Literal["match", "no_match", "undecided"]

SIDES: dict[Side, int] = {None: lib.LIMBUS_SIDE_UNKNOWN, "left": lib.LIMBUS_LEFT, "right": lib.LIMBUS_RIGHT}


def c_string(value: FilePath | bytes | None) -> Any:
    if value is None:
        return ffi.NULL
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError("a path or name may not hold a null character")
    return ffi.new("char[]", encoded)


def c_name(name: str) -> Any:
    """In UTF-8, whatever the locale."""
    return c_string(name.encode())


def copy_of_image(image: Any) -> Pixels | None:
    if not image.pixels:
        return None
    memory = ffi.buffer(image.pixels, (image.height - 1) * image.stride + image.width)
    return np.ndarray((image.height, image.width), np.uint8, memory, strides=(image.stride, 1)).copy()


def copy_of_points(points: Any) -> NDArray[np.float32]:
    return np.ndarray((len(points), 2), np.float32, ffi.buffer(points)).copy()


# By C type; numbers need none. Each record adds its own.
CONVERTERS: dict[Any, Callable[[Any], Any]] = {
    ffi.typeof("limbus_status"): reason_of,
    ffi.typeof("limbus_side"): {number: side for side, number in SIDES.items()}.get,
    ffi.typeof("limbus_image"): copy_of_image,
    ffi.typeof(f"limbus_point[{lib.LIMBUS_BOUNDARY_POINTS}]"): copy_of_points,
}
RECORDS: dict[str, type] = {}


def field_reader(name: str, kind: Any) -> Callable[[Any], Any]:
    if kind in CONVERTERS:
        convert = CONVERTERS[kind]
    elif kind.kind == "primitive":
        return attrgetter(name)
    elif kind.kind == "enum":
        convert = {number: word.removeprefix("LIMBUS_").lower() for number, word in kind.elements.items()}.get
    elif kind.item is ffi.typeof("char"):
        convert = text
    else:  # an array of records, of which the struct's `count` are in use
        convert_item = CONVERTERS[kind.item]
        return lambda struct: [convert_item(item) for item in getattr(struct, name)[0 : struct.count]]
    return lambda struct: convert(getattr(struct, name))


def record(c_type: str) -> Callable[[type[T]], type[T]]:
    """Makes `unpack` turn a struct of this type into the decorated dataclass."""

    def register(cls: Any) -> Any:
        members = dict(ffi.typeof(c_type).fields)
        readers = [
            field_reader(field.name, members[field.name].type) for field in dataclasses.fields(cls) if field.init
        ]
        CONVERTERS[ffi.typeof(c_type)] = lambda struct: cls(*[read(struct) for read in readers])
        RECORDS[c_type] = cls
        return cls

    return register


def unpack(cls: type[T], struct: Any) -> T:
    """`cls` is for the type checker; the struct's own type chooses the record."""
    value: T = CONVERTERS[ffi.typeof(struct)](struct)
    return value


def configured(defaults: Any, settings: Mapping[str, object], known: type) -> tuple[Any, list[Any]]:
    """A pointer to the changed settings, and the strings that must live as long as it does."""
    struct, strings = ffi.new(ffi.getctype(ffi.typeof(defaults), "*"), defaults), []
    for name, value in settings.items():
        if name not in known.__annotations__:
            raise TypeError(f"there is no setting '{name}'; there are {', '.join(known.__annotations__)}")
        if value is None:
            continue
        if isinstance(value, str | os.PathLike):
            strings.append(value := c_string(value))
        setattr(struct, name, value)
    return struct, strings


def opened(c_type: str, *arguments: Any, needs: object = None) -> Any:
    """Calls C_TYPE_open. The handle is closed when nothing holds it, not even a call; `needs` outlives it."""
    out = ffi.new(f"{c_type} **")
    check(getattr(lib, f"{c_type}_open")(*arguments, out))
    handle, close = out[0], getattr(lib, f"{c_type}_close")
    weakref.finalize(handle, lambda _: close(out[0]), needs).atexit = False  # a daemon thread may still be using it
    return handle

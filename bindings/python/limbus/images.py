"""Images, from files and arrays."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import FilePath, Pixels, c_string
from ._native import ffi, lib
from .errors import check

Image = FilePath | bytes | NDArray[np.uint8] | NDArray[np.uint16]


def read_image(image: Image) -> Pixels:
    """The 8-bit grey pixels that Limbus works on, from a path, a file's bytes or an array.

    Of an array with channels it takes the first, which should be red. A 2-D uint8 array is not copied.
    """
    if isinstance(image, np.ndarray):
        return grey_of(image)
    made = ffi.new("limbus_image *")
    if isinstance(image, bytes):
        check(lib.limbus_image_decode(image, len(image), made))
    elif isinstance(image, str | os.PathLike):
        check(lib.limbus_image_read(c_string(image), made), os.fspath(image))
    else:
        raise TypeError(f"an image is a path, a file's bytes or a NumPy array, not {type(image).__name__}")
    return adopted(made)


def grey_of(array: NDArray[Any]) -> Pixels:
    if array.ndim == 3 and 1 <= array.shape[2] <= 4:
        array = array[:, :, 0]
    if array.ndim != 2:
        raise ValueError(f"an image's shape is (height, width) or (height, width, channels), not {array.shape}")
    if array.dtype == np.uint8:
        return array if array.strides[1] == 1 and array.strides[0] >= array.shape[1] else array.copy(order="C")
    if array.dtype.type != np.uint16:
        raise TypeError(f"an image holds uint8 or uint16, not {array.dtype}: scale it to 0-255, and use astype")
    levels, made = np.ascontiguousarray(array, np.uint16), ffi.new("limbus_image *")
    height, width = levels.shape
    check(lib.limbus_image_from_16_bits(ffi.from_buffer("uint16_t[]", levels), width, height, 2 * width, made))
    return adopted(made)


def adopted(made: Any) -> Pixels:
    """An array that owns an image made by the library."""
    pixels = ffi.gc(made.pixels, lambda _: lib.limbus_image_free(made))
    return np.ndarray((made.height, made.width), np.uint8, ffi.buffer(pixels, made.height * made.width))


def view_of(pixels: Pixels) -> Any:
    """A limbus_image of what read_image gave. The caller keeps the array alive."""
    height, width = pixels.shape
    first_row = ffi.from_buffer("uint8_t[]", pixels[:1])
    return ffi.new("limbus_image *", (first_row, width, height, pixels.strides[0]))

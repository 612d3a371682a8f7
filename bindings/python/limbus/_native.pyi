"""The C library, as cffi presents it. A call to it releases the GIL."""

from typing import Any

ffi: Any
lib: Any

"""What the Python package adds to the C library's time. Usage: python_cost.py IMAGE_OF_AN_EYE

The C time is that of the bare call, with every argument made beforehand. Each figure is the least of many turns.
"""

import sys
import timeit
from collections.abc import Callable

import limbus
from limbus._native import ffi, lib
from limbus.images import view_of

TURNS = 300
PAIRS = 30


def report(job: str, in_c: Callable[[], object], in_python: Callable[[], object], share: int = 1) -> None:
    times = [(timeit.timeit(in_c, number=1), timeit.timeit(in_python, number=1)) for _ in range(TURNS)]
    c, python = (1e6 * min(column) for column in zip(*times, strict=True))
    print(f"| {job} | {c / share:.1f} µs | {python - c / share:+.1f} µs | {100 * (python * share / c - 1):+.1f}% |")


def main(path: str) -> None:
    engine, pixels = limbus.Engine(), limbus.read_image(path)
    gallery, sample = limbus.Gallery(None, engine), engine.encode(pixels)
    gallery.enroll("Al", sample)
    workspace, view = engine._workspace(), view_of(pixels)
    irises, made, found = (ffi.new(f"limbus_{name} *") for name in ("irises", "sample", "identification"))
    many = ffi.new("limbus_sample *[]", [sample._struct] * PAIRS)
    outputs = ffi.new("float[]", PAIRS**2), ffi.new("uint8_t[]", PAIRS**2)

    def encode() -> object:
        return lib.limbus_make_sample(workspace, view, made)

    def pairs() -> object:
        return lib.compare_pairs(engine._handle, many, PAIRS, many, PAIRS, *outputs)

    def identify() -> object:
        return encode(), lib.limbus_gallery_identify(gallery._handle, made, 1, found)

    print("| Job | In C | Python adds | |\n|---|---|---|---|")
    report("`encode`", encode, lambda: engine.encode(pixels))
    report("`segment`", lambda: lib.limbus_segment(workspace, view, irises), lambda: engine.segment(pixels).irises)
    report("`identify` of an image", identify, lambda: gallery.identify(pixels))
    report(f"`compare_all`, {PAIRS} by {PAIRS}", pairs, lambda: engine.compare_all([sample] * PAIRS))
    report("`compare` of two samples", pairs, lambda: engine.compare(sample, sample), PAIRS**2)


if __name__ == "__main__":
    main(sys.argv[1])

"""What is over a stated limit is refused by name, with too little memory and processor time to have read it."""

import io
import os
import resource
import struct
import subprocess
import zlib

import pytest
from PIL import Image

MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (64 * MIB, 64 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


@pytest.fixture
def refusal(limbus_program, tmp_path):
    """Runs the command, in which FILE is a file of the given content and size, and returns its message."""

    def run(arguments, content, size=0):
        path = tmp_path / "FILE"
        path.write_bytes(content)
        os.truncate(path, max(size, len(content)))
        result = subprocess.run(
            [limbus_program, *arguments.split()],
            cwd=tmp_path,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            preexec_fn=cap,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 2, result.stderr
        return result.stderr

    return run


def claiming(kind, width, height, **options):
    """A small true file, whose header is then changed to give another size."""
    stream = io.BytesIO()
    Image.new("L", (77, 55)).save(stream, kind, **options)
    layout = {"PNG": ">II", "JPEG2000": ">II", "BMP": "<II", "WEBP": "<HH", "GIF": "<HH"}.get(kind)
    content = stream.getvalue()
    if kind == "TIFF":
        for tag, old, new in (256, 77, width), (257, 55, height):
            content = content.replace(struct.pack("<HHII", tag, 4, 1, old), struct.pack("<HHII", tag, 4, 1, new))
    elif kind == "PPM":
        content = content.replace(b"77 55", b"%d %d" % (width, height))
    elif kind == "JPEG":
        content = content.replace(struct.pack(">HH", 55, 77), struct.pack(">HH", height, width))
    else:
        content = content.replace(struct.pack(layout, 77, 55), struct.pack(layout, width, height))
        content = content.replace(struct.pack(layout, 55, 77), struct.pack(layout, height, width))
    if kind == "PNG":
        content = content[:29] + struct.pack(">I", zlib.crc32(content[12:29])) + content[33:]
    return content


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "JPEG2000", "BMP", "TIFF", "PPM", "WEBP"])
def test_pixels(refusal, kind):
    assert "16000 x 8001; the limit is 128 megapixels" in refusal("segment FILE", claiming(kind, 16000, 8001))


def test_side(refusal):
    assert "32768 pixels a side" in refusal("segment FILE", claiming("PNG", 32769, 1))


def test_a_format_whose_size_is_known_only_once_it_is_decoded(refusal):
    assert "is not a PNG" in refusal("segment FILE", claiming("GIF", 60000, 60000))


@pytest.mark.parametrize(
    ("arguments", "mebibytes"),
    [("segment FILE", 512), ("segment --model FILE FILE", 256), ("calibrate FILE", 256)],
)
def test_file_size(refusal, arguments, mebibytes):
    assert f"over the limit of {mebibytes} MiB" in refusal(arguments, b"", mebibytes * MIB + 1)


def test_images_in_a_record(refusal):
    header = b"IIR\0" + b"020\0" + struct.pack(">IHBB", 16, 257, 0, 1)
    assert "257 images, over the limit of 256" in refusal("segment FILE", header)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """One field of a protocol buffer; the numbers below are those of onnx.proto."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def chain_of_relus(count, side):
    shape = b"".join(field(1, field(1, size)) for size in (1, 1, side, side))
    tensor_type = field(2, field(1, field(1, 1) + field(2, shape)))
    graph = field(11, field(1, b"0") + tensor_type) + field(12, field(1, b"%d" % count) + tensor_type)
    graph += b"".join(
        field(1, field(1, b"%d" % i) + field(2, b"%d" % (i + 1)) + field(4, b"Relu")) for i in range(count)
    )
    return field(1, 7) + field(8, field(2, 13)) + field(7, graph)


@pytest.mark.parametrize(("count", "side"), [(2049, 8), (1, 4097), (17, 4096), (50000, 8)])
def test_graph_size(refusal, count, side):
    assert " over " in refusal("segment --model FILE FILE", chain_of_relus(count, side))


def test_a_graph_within_the_limits_is_read(refusal):
    assert "cannot be the segmenter" in refusal("segment --model FILE FILE", chain_of_relus(2000, 8))

"""One eye gives the same decision however it was saved. Pillow writes the files, so that the encoders are not ours."""

import csv
import io
import random
import subprocess

import numpy as np
from PIL import Image, ImageOps


def changed(image, function):
    return Image.fromarray(np.clip(function(np.asarray(image, dtype=float)), 0, 255).round().astype(np.uint8))


def resized(factor, method):
    return lambda image: image.resize((int(image.width * factor), int(image.height * factor)), method)


def padded(left, top, right, bottom, grey):
    return lambda image: ImageOps.expand(image, (left, top, right, bottom), grey)


CHANGES = {
    "as it is": lambda image: image,
    "half": resized(0.5, Image.LANCZOS),
    "six times": resized(6, Image.BICUBIC),
    "portrait": lambda image: padded(0, 120, 0, 80, 90)(image.crop((50, 0, 270, 240))),
    "dim": lambda image: changed(image, lambda grey: grey / 5),
    "washed out": lambda image: changed(image, lambda grey: 140 + grey / 3),
    "padded black": padded(400, 40, 80, 320, 0),
    "padded white": padded(160, 120, 160, 120, 255),
    "tilted left": lambda image: image.rotate(15, Image.BICUBIC, expand=True),
    "tilted right": lambda image: image.rotate(-15, Image.BILINEAR, fillcolor=255),
}


def saved(kind, mode="L", **options):
    return lambda image, path: image.convert(mode).save(path, kind, **options)


def deep(bits, kind, hot_pixel=False):
    def save(image, path):
        levels = np.asarray(image).astype(np.uint16) << (bits - 8)
        if hot_pixel:
            levels[0, 0] = 0xFFFF
        Image.fromarray(levels.astype(np.int32) if kind == "PPM" else levels).save(path, kind)

    return save


def pgm_with_its_own_maximum(bits):
    def save(image, path):
        header = f"P5\n# a camera\n{image.width} {image.height}\n{2**bits - 1}\n"
        path.write_bytes(header.encode() + (np.asarray(image).astype(int) << (bits - 8)).astype(">u2").tobytes())

    return save


def shuffled_palette(kind):
    order = random.Random(0).sample(range(256), 256)
    return lambda image, path: image.convert("P").remap_palette(order).save(path, kind)


def turned(orientation, undo, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return lambda image, path: image.transpose(undo).save(path, kind, exif=exif.tobytes())


FORMATS = {
    "8 bits.png": saved("PNG", compress_level=1),
    "10 bits.png": deep(10, "PNG"),
    "12 bits.png": deep(12, "PNG"),
    "12 bits and a hot pixel.png": deep(12, "PNG", hot_pixel=True),
    "16 bits.png": deep(16, "PNG"),
    "12 bits.tif": deep(12, "TIFF"),
    "16 bits.tif": deep(16, "TIFF"),
    "12 bits.pgm": deep(12, "PPM"),
    "up to 1023.pgm": pgm_with_its_own_maximum(10),
    "up to 4095.pgm": pgm_with_its_own_maximum(12),
    "palette.png": shuffled_palette("PNG"),
    "palette.bmp": shuffled_palette("BMP"),
    "grey and alpha.png": saved("PNG", "LA", compress_level=1),
    "colour and alpha.png": saved("PNG", "RGBA", compress_level=1),
    "colour and alpha.tif": saved("TIFF", "RGBA"),
    "grey and alpha.tif": saved("TIFF", "LA"),
    "lzw.tif": saved("TIFF", compression="tiff_lzw"),
    "baseline.jpg": saved("JPEG", "RGB"),
    "progressive.jpg": saved("JPEG", progressive=True),
    "cmyk.jpg": saved("JPEG", "CMYK"),
    "8 bits.bmp": saved("BMP"),
    "24 bits.bmp": saved("BMP", "RGB"),
    "32 bits.bmp": saved("BMP", "RGBA"),
    "lossy.webp": saved("WEBP", "RGB", method=0),
    "lossless.jp2": saved("JPEG2000"),
    "exif 3.jpg": turned(3, Image.ROTATE_180, "JPEG"),
    "exif 6.jpg": turned(6, Image.ROTATE_90, "JPEG"),
    "exif 8.jpg": turned(8, Image.ROTATE_270, "JPEG"),
    "exif 6.png": turned(6, Image.ROTATE_90, "PNG"),
    "exif 6.webp": turned(6, Image.ROTATE_90, "WEBP"),
    "exif 6.tif": turned(6, Image.ROTATE_90, "TIFF"),
    "exif 8.tif": turned(8, Image.ROTATE_270, "TIFF"),
    "exif 3.tif": turned(3, Image.ROTATE_180, "TIFF"),
    "really a jpeg.png": saved("JPEG"),
    "really a bmp.JPG": saved("BMP"),
    "no extension": saved("BMP"),
    "l'œil de Zoë, 虹彩 (1).bmp": saved("BMP"),
}


def check_decisions(limbus_program, eyes, folder, ways):
    """Each way of saving must match the eye's other capture, and no stranger, even one saved in the same way."""
    owner = {str(other): eye for eye, (_, other) in enumerate(eyes)}
    untouched = set(owner)
    for eye, (first, _) in enumerate(eyes):
        for change, file_format in ways:
            path = folder / f"{eye}, {change}, {file_format}"
            FORMATS[file_format](CHANGES[change](Image.open(first)), path)
            owner[str(path)] = eye
    result = subprocess.run([limbus_program, "compare", "--all", *owner], capture_output=True, text=True)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert len(rows) == len(owner) * (len(owner) - 1) // 2
    wrong = result.stderr.splitlines() if result.returncode else []
    for row in rows:
        if row["a"] in untouched and owner[row["a"]] == owner[row["b"]] and row["decision"] != "match":
            wrong.append(f"{row['decision']} at {row['distance']}: {row['b']}")
        elif owner[row["a"]] != owner[row["b"]] and row["decision"] == "match":
            wrong.append(f"strangers match: {row['a']} and {row['b']}")
    assert not wrong, "\n".join(wrong)


def test_every_format(limbus_program, eyes, tmp_path):
    check_decisions(limbus_program, eyes, tmp_path, [("as it is", name) for name in FORMATS])


def test_every_change(limbus_program, eyes, tmp_path):
    check_decisions(limbus_program, eyes, tmp_path, [(name, "8 bits.bmp") for name in CHANGES])


def test_every_format_after_some_change(limbus_program, eyes, tmp_path):
    draw = random.Random(1)
    changes = [name for name in CHANGES if name != "six times"]  # which is slow to encode
    check_decisions(limbus_program, eyes, tmp_path, [(draw.choice(changes), name) for name in FORMATS])

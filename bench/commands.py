"""Times the library's stages, and whole commands on one image and on many, small and large."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image
from timing import ROUNDS, Cost, Table, measured, our_figures, rendered_eyes

SMALL = ("--width", "320", "--height", "240", "--radius", "55")
MANY_SMALL, MANY_LARGE, MOST_PAIRED = 10_000, 40, 1_000
DECIDED = (0, 1, 3)  # exit statuses


def library_table(build: Path, _: Path) -> Table:
    runs = [our_figures(build), our_figures(build, "--float")]
    heading = ["", runs[0]["instruction_set"], "`--float`"]
    if runs[0]["instruction_set"] == "avx512":
        runs += [our_figures(build, "--isa", "avx2")]
        heading += ["`--isa avx2`"]
    stages = {
        "Decoded 640x480 pixels to a template": "template_ms",
        "Both eyes found in a 1920x1080 frame": "find_eyes_ms",
        "That frame to two templates": "face_templates_ms",
    }
    return [heading, *([name, *(f"{run[key]:.2f} ms" for run in runs)] for name, key in stages.items())]


def people_of(images: list[Path], count: int, scratch: Path) -> Path:
    """A folder of `count` people's folders, each with a link to one of the images."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for index in range(count):
        image = images[index % len(images)]
        (folder / f"p{index}").mkdir()
        os.link(image, folder / f"p{index}" / f"{index}{image.suffix}")
    return folder


def enlarged(images: list[Path], scratch: Path) -> list[Path]:
    for image in images:
        Image.open(image).resize((4000, 3000), Image.Resampling.BICUBIC).convert("RGB").save(
            scratch / f"{image.stem}.jpg"
        )
    return [scratch / f"{image.stem}.jpg" for image in images]


def costs_on(limbus: Path, images: list[Path], count: int, scratch: Path) -> dict[str, Cost]:
    """Searches are of a gallery of the distinct images' first captures. Large counts of pairs are left out."""
    folder, out = people_of(images, count, scratch), Path(tempfile.mkdtemp(dir=scratch))
    paired = people_of(images, min(max(count, 2), MOST_PAIRED), scratch)
    os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = str(out)  # for galleries' keys, and checkpoints
    gallery: list[str | Path] = ["--gallery", out / "few.db"]
    measured([limbus, "enroll", *gallery, people_of(images[::2], len(images) // 2, scratch)], DECIDED)
    commands: dict[str, list[str | Path]] = {
        "segment": ["segment", folder],
        "segment --masks": ["segment", "--masks", out / "masks", folder],
        "quality": ["quality", folder],
        "compare --all": ["compare", "--all", paired],
        "enroll": ["enroll", "--gallery", out / "all.db", "--allow-duplicate", folder],
        "verify": ["verify", *gallery, "--name", "p0", folder],
        "identify": ["identify", *gallery, folder],
        "eyes": ["eyes", folder],
    }
    return {name: measured([limbus, *words, "--threads", "1"], DECIDED) for name, words in commands.items()}


def table(build: Path, scratch: Path) -> Table:
    small, large = rendered_eyes(build, scratch, *SMALL), enlarged(rendered_eyes(build, scratch)[:4], scratch)
    cases = {"One 320x240 PNG": (small, 1), f"{MANY_SMALL:,}": (small, MANY_SMALL)}
    cases |= {"One 12-megapixel JPEG": (large, 1), f"{MANY_LARGE}": (large, MANY_LARGE)}
    columns = [costs_on(build / "limbus", images, count, scratch) for images, count in cases.values()]
    rows = [
        [f"`{name}`", *(f"{costs[name].seconds:.3g} s, {costs[name].megabytes:.0f} MB" for costs in columns)]
        for name in columns[0]
    ]
    return [["", *cases], *rows]


def wall_seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def cores_table(build: Path, scratch: Path) -> Table:
    eyes = rendered_eyes(build, scratch)
    commands: dict[str, tuple[list[str | Path], int]] = {
        "`compare`, two 640x480 PNGs": (["compare", *eyes[:2]], 10 * ROUNDS),
        "`segment`, 400 of them": (["segment", people_of(eyes, 400, scratch)], ROUNDS),
        "`compare --all`, 200 of them": (["compare", "--all", people_of(eyes, 200, scratch)], ROUNDS),
    }
    rows = [["By the clock, at best", "One core", "Two", "Ratio"]]
    for name, (words, runs) in commands.items():
        times = [[wall_seconds([build / "limbus", *words, "--threads", n]) for n in "12"] for _ in range(runs)]
        one, two = map(min, zip(*times, strict=True))
        rows.append([name, f"{1e3 * one:.0f} ms", f"{1e3 * two:.0f} ms", f"{one / two:.2f}"])
    return rows

"""Times open-iris, from a segmentation to a template and in matching. It runs in an environment of its own."""

import csv
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from timing import Table, median_ms, our_figures, rendered_eyes

CLASSES = ("eyeball", "iris", "pupil", "eyelashes")


def true_maps(mask: Any, row: dict[str, str]) -> Any:
    y, x = np.indices(mask.shape)
    iris_x, iris_y, iris_r = (float(row[f"iris_{part}"]) for part in "xyr")
    pupil = np.hypot(x - float(row["pupil_x"]), y - float(row["pupil_y"])) < float(row["pupil_r"])
    rows = np.flatnonzero(mask.any(1))
    middle, height = (rows[0] + rows[-1]) / 2, (rows[-1] - rows[0]) / 2 + 2
    eyeball = np.hypot((x - iris_x) / (2.2 * iris_r), (y - middle) / height) < 1
    iris = eyeball & (np.hypot(x - iris_x, y - iris_y) < iris_r)
    return np.stack([eyeball, iris, pupil, iris & ~pupil & ~mask], 2).astype(np.float32)


def their_times(manifest: Path) -> dict[str, Any]:
    import cv2

    import iris

    cv2.setNumThreads(1)
    config = iris.IRISPipeline.load_config(None)
    config["pipeline"][0]["algorithm"] = {"class_name": "iris.MultilabelSegmentationBinarization", "params": {}}
    pipeline = iris.IRISPipeline(config)
    templates, times = [], []
    for row in list(csv.DictReader(manifest.read_text().splitlines()))[:6]:
        grey, mask = (np.array(Image.open(manifest.parent / row[key]).convert("L")) for key in ("image", "mask"))
        maps = iris.SegmentationMap(predictions=true_maps(mask > 127, row), index2class=dict(enumerate(CLASSES)))
        pipeline.nodes["segmentation"].run = partial(lambda maps, image: maps, maps)  # in place of its segmenter
        image = iris.IRImage(img_data=grey, image_id=None, eye_side=row["eye"])
        result = pipeline(image)
        if result["error"]:
            print(f"open-iris refuses {row['image']}: {result['error']['message']}", file=sys.stderr)
        else:
            templates.append(result["iris_template"])
            times.append(median_ms(partial(pipeline, image), 0.1))
    matcher = iris.HammingDistanceMatcher()
    match_ms = median_ms(lambda: matcher.run(templates[0], templates[1]), 0.3)
    return {"version": iris.__version__, "template_ms": float(np.median(times)), "compare_us": 1e3 * match_ms}


def table(build: Path, scratch: Path) -> Table:
    manifest = rendered_eyes(build, scratch)[0].parent.parent / "manifest.csv"
    python = Path(__file__).parent.parent / "build/open-iris/bin/python"
    theirs, ours = json.loads(subprocess.check_output([python, __file__, manifest])), our_figures(build)
    segmenting_ms = ours["networks"]["locator"]["ms"] + ours["networks"]["segmenter"]["ms"]
    stages = [
        ("From the segmenter's maps to a template", ours["template_ms"] - segmenting_ms, theirs["template_ms"], "ms"),
        ("One comparison", ours["compare_us"], theirs["compare_us"], "µs"),
    ]
    rows = [[name, f"{a:.2g} {unit}", f"{b:.0f} {unit}", f"{b / a:.0f}"] for name, a, b, unit in stages]
    return [["", "Limbus", f"open-iris {theirs['version']}", "Times as long"], *rows]


if __name__ == "__main__":
    print(json.dumps(their_times(Path(sys.argv[1]))))

"""Holds the built command to its published accuracy on real eyes. Usage: accuracy.py SHARED LIMBUS"""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

# The least and the most that each figure may be: docs/accuracy.md, less room for another processor's rounding.
BOUNDS = {
    "iitd": {"iou": (0.95, 1), "located_pct": (99, 100), "eer_pct": (0, 0.2), "default_false_matches": (0, 0)},
    "mmu1": {"iou": (0.90, 1), "located_pct": (98, 100), "eer_pct": (0, 0.35), "default_false_matches": (0, 0)},
    "mmu2": {"eer_pct": (0, 0.25), "default_fnmr_pct": (0, 2.1), "default_false_matches": (0, 1)},
    "cataract": {"located_pct": (97, 100)},
    "faces": {"both_eyes_pct": (100, 100), "worse_eye_error": (0, 0.02)},
    "scenes": {"iris_found_pct": (0, 0), "eyes_found_pct": (0, 0)},
}

# docs/papers.md. For time's sake, the IoU is of every so many IITD images.
SEGMENTERS = {"segdensenet": (4, 0.954), "densenet10": (8, 0.945), "ccnet": (4, 0.945), "unet-xxs": (2, 0.94)}
FINDERS = {"ccnet": 0.85, "unet-xxs": 0.82}


def check(name, figures, bounds):
    for figure, (least, most) in bounds.items():
        print(name, figure, figures[figure])
        assert least <= figures[figure] <= most


def main(shared, limbus):
    scorer = runpy.run_path(f"{shared}/tools/score.py")

    def rows(name):
        return scorer["read_manifest"](Path(shared, "data", name, "manifest.csv"), "test")

    def evaluate(name, *options):
        with tempfile.TemporaryDirectory() as out:
            command = [limbus, "eval", f"{shared}/data/{name}", "--json", "--resamples", "0", "--out", out, *options]
            return json.loads(subprocess.check_output(command))["systems"][0]["figures"]

    for name, bounds in BOUNDS.items():
        figures = scorer["score"](limbus, rows(name), [])
        check(name, figures, bounds)
        check(f"{name} by eval", evaluate(name), {key: (value - 2e-4, value + 2e-4) for key, value in figures.items()})

    for model, (step, least) in SEGMENTERS.items():
        check(model, scorer["segmentation"](limbus, rows("iitd")[::step], ["--model", model]), {"iou": (least, 1)})
        check(model, evaluate("scenes", "--preset", model), BOUNDS["scenes"])
    figures = scorer["segmentation"](limbus, rows("cataract"), ["--model", "segdensenet"])
    check("segdensenet", figures, {"located_pct": (90, 100)})
    for model, least in FINDERS.items():
        check(model, evaluate("faces", "--finder", model), {"disc_iou": (least, 1)})
    check("classic", evaluate("mmu1", "--preset", "ccnet"), {"eer_pct": (0, 3), "default_false_matches": (0, 0)})


if __name__ == "__main__":
    main(*sys.argv[1:])

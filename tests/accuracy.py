"""Holds the built command to its published accuracy on real eyes. Usage: accuracy.py SHARED LIMBUS"""

import json
import subprocess
import sys

# The least and the most that each figure may be: docs/accuracy.md, less room for another processor's rounding.
BOUNDS = {
    "iitd": {"iou": (0.95, 1), "located_pct": (99, 100), "eer_pct": (0, 0.2), "default_false_matches": (0, 0)},
    "mmu1": {"iou": (0.90, 1), "located_pct": (98, 100), "eer_pct": (0, 0.35), "default_false_matches": (0, 0)},
    "mmu2": {"eer_pct": (0, 0.25), "default_fnmr_pct": (0, 2.1), "default_false_matches": (0, 1)},
    "cataract": {"located_pct": (97, 100)},
    "faces": {"both_eyes_pct": (100, 100), "worse_eye_error": (0, 0.02)},
    "scenes": {"iris_found_pct": (0, 0), "eyes_found_pct": (0, 0)},
}


def test_figures(shared, limbus):
    for name, bounds in BOUNDS.items():
        command = [sys.executable, f"{shared}/tools/score.py", f"{shared}/data/{name}/manifest.csv", "--limbus", limbus]
        figures = json.loads(subprocess.check_output(command))
        for figure, (least, most) in bounds.items():
            print(name, figure, figures[figure])
            assert least <= figures[figure] <= most


if __name__ == "__main__":
    test_figures(*sys.argv[1:])

"""Measures the tables of docs/speed.md, and rewrites them there. bench/run installs what it needs."""

import argparse
import importlib
import re
import tempfile
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/speed.md"
TABLES = {  # each is a function of the build folder and a scratch folder
    "library": "commands.library_table",
    "networks": "networks.table",
    "trackers": "trackers.table",
    "open-iris": "open_iris.table",
    "training": "training.table",
    "commands": "commands.table",
    "cores": "commands.cores_table",
    "boards": "boards.table",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; by default, all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tables or TABLES:
            module, function = TABLES[name].split(".")
            heading, *rows = getattr(importlib.import_module(module), function)(
                arguments.build.resolve(), Path(scratch)
            )
            lines = [f"| {' | '.join(row)} |\n" for row in (heading, *rows)]
            text = "".join([lines[0], "|---" * len(heading) + "|\n", *lines[1:]])
            print(text, flush=True)
            PAGE.write_text(re.sub(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", text, PAGE.read_text(), count=1))


if __name__ == "__main__":
    main()

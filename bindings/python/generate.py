"""Writes the C source of limbus._native. Usage: generate.py COMPILER OUTPUT HEADER...

The declarations are read from the headers themselves, so the two cannot differ.
"""

import re
import subprocess
import sys
from pathlib import Path

import cffi

EXTRAS = """
void free(void *);
extern "Python" void note_duplicate(void *, const limbus_candidate *, const limbus_candidate *);
"""


def declarations(compiler: str, headers: list[Path]) -> str:
    """The headers' own text once preprocessed, without that of the system's headers, which cffi knows."""
    folders = {header.parent for header in headers}
    command = [compiler, "-E", "-xc", *(f"-I{folder.parent}" for folder in folders), "-"]
    text = subprocess.run(command, input=includes(headers), stdout=subprocess.PIPE, text=True, check=True).stdout
    kept, ours = [], False
    for line in text.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            ours = Path(marker[1]).parent in folders
        elif ours and not line.startswith("#"):
            kept.append(line)
    return "\n".join(kept)


def includes(headers: list[Path]) -> str:
    return "".join(f'#include "{header}"\n' for header in headers)


def main(compiler: str, output: str, *paths: str) -> None:
    headers = [Path(path) for path in paths]
    ffi = cffi.FFI()
    ffi.cdef(declarations(compiler, headers) + EXTRAS)
    ffi.set_source("limbus._native", includes(headers))
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])

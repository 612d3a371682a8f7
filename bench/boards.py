"""Estimates times on Raspberry Pis: QEMU counts how often each block of the arm64 build runs, and llvm-mca prices it.

`python bench/boards.py BUILD IMAGE` lists the costliest functions.
"""

import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from timing import Table, measured, rendered_eyes

ARM64 = Path(__file__).parent.parent / "build/arm64"
Block = tuple[str, str]  # its function, and its instructions in hexadecimal
ITERATIONS = 20


@dataclass
class Board:
    name: str
    cpu: str
    model: str  # LLVM has no model of the Cortex-A76, but has one of its twin for servers
    gigahertz: float


BOARDS = (Board("Pi 4", "cortex-a72", "cortex-a72", 1.8), Board("Pi 5", "cortex-a76", "neoverse-n1", 2.4))


def ends_in_branch(code: str) -> bool:
    return int(code[-2:], 16) & 0x1C == 0x14


def count_blocks(build: Path, board: Board, image: Path, frames: int) -> Counter[Block]:
    qemu = ["qemu-aarch64", "-L", f"{ARM64}-root", "-cpu", board.cpu, "-plugin", f"{build}/libcount-blocks.so"]
    done = subprocess.run([*qemu, ARM64 / "run-frame", image, str(frames)], capture_output=True, text=True, check=True)
    runs: Counter[int] = Counter()
    blocks = {}
    for count, address, function, code in map(str.split, done.stderr.splitlines()):
        runs[int(address)] += int(count)
        blocks[int(address)] = function, code
    counts: Counter[Block] = Counter()
    for start in sorted(runs):
        function, code = blocks[start]
        while not ends_in_branch(code) and runs[end := start + len(code) // 2] >= runs[start] > 0:
            runs[end] -= runs[start]  # QEMU cuts long blocks, and those that cross a page
            code += blocks[end][1]
        counts[function, code] += runs[start]
    return counts


def cycles_of(board: Board, blocks: list[Block]) -> list[float]:
    """Of each block in a loop of its own. A call is priced as a jump, since what it calls is counted too."""
    target = ["-mtriple=aarch64", f"-mcpu={board.model}"]
    hexadecimal = re.sub("(..)", r"0x\1 ", "".join(code for _, code in blocks))
    listing = subprocess.check_output(
        ["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+v8.2a,+dotprod"], input=hexadecimal, text=True
    )
    lines = iter(re.sub(r"\tbl(r?)\t", r"\tb\1\t", listing).splitlines()[1:])
    source = "".join(
        "# LLVM-MCA-BEGIN\n" + "".join(next(lines) + "\n" for _ in range(len(code) // 8)) + "# LLVM-MCA-END\n"
        for _, code in blocks
    )
    options = [f"-iterations={ITERATIONS}", "-instruction-info=0", "-resource-pressure=0"]
    report = subprocess.run(
        ["llvm-mca-19", *target, *options], input=source, capture_output=True, text=True, check=True
    )
    return [int(total) / ITERATIONS for total in re.findall(r"Total Cycles: +(\d+)", report.stdout)]


def estimate(build: Path, board: Board, image: Path) -> tuple[int, dict[str, float]]:
    """The instructions that one more frame takes, and its milliseconds in each function."""
    counts = count_blocks(build, board, image, 2) - count_blocks(build, board, image, 1)
    times: dict[str, float] = {}
    for ((function, _), runs), cycles in zip(counts.items(), cycles_of(board, list(counts)), strict=True):
        times[function] = times.get(function, 0) + runs * cycles / board.gigahertz / 1e6
    return sum(runs * len(code) // 8 for (_, code), runs in counts.items()), times


def table(build: Path, scratch: Path) -> Table:
    subprocess.run(["cmake", "--build", build, "--target", "run-frame", "count-blocks"], check=True)
    subprocess.run([ARM64.parent.parent / "scripts/arm64", "run-frame"], check=True)
    face = scratch / "face.png"
    subprocess.run([build / "run-frame", face], check=True)
    rows = [["Estimated, on one core", *(f"{board.name}, {board.gigahertz} GHz" for board in BOARDS), "Peak memory"]]
    for name, image in (("640x480 eye to a template", rendered_eyes(build, scratch)[0]), ("1080p face to two", face)):
        estimates = [estimate(build, board, image) for board in BOARDS]
        cells = [f"{sum(times.values()):.1f} ms; {count / 1e6:.0f} M instructions" for count, times in estimates]
        rows.append([name, *cells, f"{measured([build / 'run-frame', image, '30']).megabytes:.0f} MB"])
    return rows


def main() -> None:
    for board in BOARDS:
        instructions, times = estimate(Path(sys.argv[1]).resolve(), board, Path(sys.argv[2]))
        print(f"{board.name}: {instructions / 1e6:.1f} million instructions, {sum(times.values()):.2f} ms")
        for function in sorted(times, key=times.__getitem__, reverse=True)[:14]:
            print(f"{times[function]:8.2f} {function}")


if __name__ == "__main__":
    main()

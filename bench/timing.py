"""What the benchmarks share. Times are CPU times, which other work on the machine disturbs least."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Table = list[list[str]]  # the first row is the heading
ROUNDS = 3  # each side is timed this often, in turn, and its best median counts


@dataclass
class Cost:
    seconds: float
    megabytes: float


def median_ms(work: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1e3 * statistics.median(times)


def measured(command: Sequence[str | Path], statuses: Sequence[int] = (0,)) -> Cost:
    """Of a whole process. A child of Python itself would report Python's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as report:
        timer = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; time /usr/bin/time -qo "$0" -f %M "$@" >/dev/null', report.name]
        done = subprocess.run([*timer, *command], stderr=subprocess.PIPE, text=True)
        if done.returncode not in statuses:
            raise RuntimeError(f"{command[:3]} failed: {done.stderr[-500:]}")
        return Cost(sum(map(float, done.stderr.split()[-2:])), int(report.read()) / 1000)


@cache
def our_figures(build: Path, *options: str) -> Any:
    return json.loads(subprocess.check_output([build / "limbus", "bench", "--json", "--threads", "1", *options]))


@cache
def rendered_eyes(build: Path, scratch: Path, *options: str) -> list[Path]:
    """Two captures of each eye of ten people, in 640x480 unless the options differ. The manifest is two levels up."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    command = [build / "limbus", "synth", "--out", folder, "--people", "10", *options]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return sorted(folder.glob("images/*"))

"""Times the search beside FAISS's flat binary index, on one core and on two."""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import faiss
import numpy as np

ROTATIONS = 17
CODES = {"the whole code": 16384, "a code of the sketch's size": 5120, "a classic iris code": 2048}


def faiss_rate(bits: int, eyes: int, probes: int, threads: int) -> float:
    """Eyes a second, by the faster of its two kinds of search. It takes the same time on any bits."""
    faiss.omp_set_num_threads(threads)
    random = np.random.default_rng(1)
    index = faiss.IndexBinaryFlat(bits)
    index.add(random.integers(256, size=(eyes, bits // 8), dtype=np.uint8))
    rotated = random.integers(256, size=(probes * ROTATIONS, bits // 8), dtype=np.uint8)
    medians = []
    for search in (lambda: index.search(rotated, 1), lambda: index.range_search(rotated, int(0.4 * bits))):
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            search()  # type: ignore[no-untyped-call]
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds))
    return eyes * probes / min(medians)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limbus", type=Path, default="build/limbus")
    parser.add_argument("--eyes", type=int, default=1_000_000, help="in the gallery of Limbus")
    parser.add_argument("--faiss-eyes", type=int, default=20_000, help="in FAISS's; a smaller one can only favour it")
    parser.add_argument("--probes", type=int, default=32)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    print(f"FAISS {faiss.__version__} ({faiss.get_compile_options().strip()}); millions of eyes a second")
    for threads in arguments.threads:
        options = [f"--threads={threads}", f"--gallery-eyes={arguments.eyes}", f"--probes={arguments.probes}"]
        ours = json.loads(subprocess.check_output([arguments.limbus, "bench", "--json", *options]))
        rates = ours["search_eyes_per_s"], ours["search"]["one_probe_eyes_per_s"]
        print(f"{threads} thread(s)\n  Limbus: {rates[0] / 1e6:.1f} in batches, {rates[1] / 1e6:.1f} for one probe")
        for name, bits in CODES.items():
            peer = [faiss_rate(bits, arguments.faiss_eyes, probes, threads) for probes in (arguments.probes, 1)]
            print(
                f"  FAISS, {name} ({bits} bits): {peer[0] / 1e6:.2f} and {peer[1] / 1e6:.2f}; "
                f"Limbus is {rates[0] / peer[0]:.1f} and {rates[1] / peer[1]:.1f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()

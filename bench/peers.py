"""Checks every built-in network against ONNX Runtime, and times both on one core in one run."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]
TOLERANCE = 1e-4  # of the largest output
ROUNDS = 3  # each side is timed this often, in turn, and its best median counts


def open_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def random_input(session: onnxruntime.InferenceSession) -> Floats:
    values: Floats = np.random.default_rng(1).standard_normal(session.get_inputs()[0].shape, dtype=np.float32)
    return values


def relative_error(runner: Path, model: Path) -> float:
    """Of our engine against ONNX Runtime, at its worst over all outputs and all instruction sets."""
    onnx.checker.check_model(model, full_check=True)
    session = open_session(model)
    values = random_input(session)
    expected = session.run(None, {"input": values})[0].transpose(0, 2, 3, 1).ravel()
    output = subprocess.check_output([runner, model], input=values.transpose(0, 2, 3, 1).tobytes())
    actual = np.frombuffer(output, np.float32).reshape(-1, expected.size)
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def runtime_ms(model: Path) -> float:
    """ONNX Runtime at its best: all optimisations, with input and output bound beforehand."""
    session = open_session(model)
    values = onnxruntime.OrtValue.ortvalue_from_numpy(random_input(session))
    output = onnxruntime.OrtValue.ortvalue_from_shape_and_type(session.get_outputs()[0].shape, np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("input", values)
    binding.bind_ortvalue_output("output", output)
    times = []
    for _ in range(600):
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def print_times(limbus: Path, models: dict[str, Path]) -> None:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(json.loads(subprocess.check_output([limbus, "bench", "--json", "--threads", "1"])))
        theirs.append({role: runtime_ms(model) for role, model in models.items()})
    print(f"\n| Network | Limbus, {ours[0]['instruction_set']} | ONNX Runtime {onnxruntime.__version__} | Ratio |")
    print("|---|---|---|---|")
    for role in models:
        our_ms, their_ms = min(run["networks"][role]["ms"] for run in ours), min(run[role] for run in theirs)
        print(f"| {role} | {our_ms:.3f} ms | {their_ms:.3f} ms | {their_ms / our_ms:.2f} |")
    for figure in ("template_ms", "compare_us"):
        print(figure, min(run[figure] for run in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds limbus and run-network")
    parser.add_argument("--check-only", action="store_true")
    arguments = parser.parse_args()
    limbus = arguments.build / "limbus"
    with tempfile.TemporaryDirectory() as folder:
        defaults = {}
        for line in subprocess.check_output([limbus, "models", "--json"]).splitlines():
            about = json.loads(line)
            model = Path(folder) / f"{about['id']}.onnx"
            subprocess.run([limbus, "models", "export", about["name"], model], check=True)
            error = relative_error(arguments.build / "run-network", model)
            print(f"{about['name']} differs from ONNX Runtime by {error:.1e}")
            if not error < TOLERANCE:
                sys.exit(f"that is more than {TOLERANCE}")
            if about["default"]:
                defaults[about["name"].split("/")[1]] = model
        if not arguments.check_only:
            print_times(limbus, defaults)


if __name__ == "__main__":
    main()

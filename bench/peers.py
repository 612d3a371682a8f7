"""Checks every built-in network, in float and in int8, on every instruction set, against ONNX Runtime."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]
EYE = Path(__file__).parent.parent / "tests/fixtures/eye.png"
INSTRUCTION_SETS = ("vector", "avx2", "avx512", "dotprod")
NO_SUCH_SET = 3
TOLERANCES = {"float": 1e-4, "int8": 0.06}


@dataclass
class Model:
    name: str  # SET/NAME
    path: Path
    default: bool
    multiply_adds: int

    def sample(self) -> Floats:
        """A standardised, rendered eye, as [1][channel][row][column]."""
        _, channels, height, width = (
            d.dim_value for d in onnx.load(self.path).graph.input[0].type.tensor_type.shape.dim
        )
        grey = np.array(Image.open(EYE).convert("L").resize((width, height)), np.float32)
        return np.ascontiguousarray(np.broadcast_to((grey - grey.mean()) / grey.std(), (1, channels, height, width)))


def exported_models(build: Path, folder: Path) -> list[Model]:
    models = []
    for line in subprocess.check_output([build / "limbus", "models", "--json"]).splitlines():
        about = json.loads(line)
        path = folder / f"{about['name'].replace('/', '-')}.onnx"
        subprocess.run([build / "limbus", "models", "export", about["name"], path], check=True)
        models.append(Model(about["name"], path, about["default"], about["multiply_adds"]))
    return models


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def expected_output(model: Model, sample: Floats) -> Floats:
    """As [1][row][column][channel]."""
    output: Floats = open_session(model.path).run(None, {"input": sample})[0].transpose(0, 2, 3, 1)
    return output


def relative_error(actual: Floats, expected: Floats) -> float:
    return float(np.linalg.norm(actual.ravel() - expected.ravel()) / np.linalg.norm(expected))


def run_ours(build: Path, model: Model, sample: Floats, precision: str, isa: str, seconds: float) -> Floats | None:
    """The output and then the median milliseconds; or None if this processor lacks the instruction set."""
    command = [str(build / "run-network"), str(model.path), precision, isa, str(seconds)]
    done = subprocess.run(command, input=sample.transpose(0, 2, 3, 1).tobytes(), stdout=subprocess.PIPE)
    if done.returncode == NO_SUCH_SET:
        return None
    done.check_returncode()
    return np.frombuffer(done.stdout, np.float32)


def check(build: Path, model: Model) -> None:
    onnx.checker.check_model(model.path, full_check=True)
    sample = model.sample()
    expected = expected_output(model, sample)
    for precision, tolerance in TOLERANCES.items():
        runs = [run_ours(build, model, sample, precision, isa, 0) for isa in INSTRUCTION_SETS]
        outputs = [run[:-1] for run in runs if run is not None]
        error = float(np.max([relative_error(output, expected) for output in outputs]))
        print(f"{model.name} in {precision} differs from ONNX Runtime by {error:.1e}")
        if not error < tolerance:
            sys.exit(f"that is more than {tolerance}")
        if precision == "int8" and not all(np.array_equal(output, outputs[0]) for output in outputs):
            sys.exit("and from one instruction set to another")


def main() -> None:
    onnxruntime.disable_telemetry_events()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds limbus and run-network")
    build = parser.parse_known_args()[0].build
    with tempfile.TemporaryDirectory() as folder:
        for model in exported_models(build, Path(folder)):
            check(build, model)


if __name__ == "__main__":
    main()

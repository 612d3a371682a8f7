"""Times each network of the default set beside other runtimes."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from peers import Floats, Model, expected_output, exported_models, relative_error, run_ours
from runtimes import contenders
from timing import ROUNDS, Table, median_ms, our_figures

PACKAGES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "XNNPACK": "ai-edge-litert"}
SECONDS = 0.1


def our_ms(build: Path, model: Model, sample: Floats, precision: str, isa: str) -> float:
    output = run_ours(build, model, sample, precision, isa, SECONDS)
    assert output is not None
    return float(output[-1])


def best_times(build: Path, model: Model, isa: str) -> dict[tuple[str, str], float]:
    """For each runtime and precision."""
    sample = model.sample()
    expected, peers = expected_output(model, sample), contenders(model, sample)
    errors = ", ".join(f"{name} {kind} {relative_error(output, expected):.1%}" for name, kind, _, output in peers)
    print(f"On {model.name}, the peers are off by: {errors}", file=sys.stderr)
    best: dict[tuple[str, str], float] = {}
    for _ in range(ROUNDS):
        times = [(("Limbus", kind), our_ms(build, model, sample, kind, isa)) for kind in ("float", "int8")]
        times += [((name, kind), median_ms(work, SECONDS)) for name, kind, work, _ in peers]
        for key, ms in times:
            best[key] = min(ms, best.get(key, ms))
    return best


def table(build: Path, scratch: Path) -> Table:
    isa = our_figures(build)["instruction_set"]
    subprocess.run(["cmake", "--build", build, "--target", f"peak-{isa}"], check=True)
    peak = float(subprocess.check_output([build / f"peak-{isa}"]))
    peers = [f"{name} ({package} {version(package)})" for name, package in PACKAGES.items()]
    rows = [["Network", f"Limbus, {isa}", *peers, "Against float", "Against int8", f"Of the peak, {peak:.0f} G/s"]]
    models = exported_models(build, scratch)
    default_set = next(model.name for model in models if model.default).split("/")[0]
    for model in sorted(models, key=lambda model: not model.default):
        model_set, name = model.name.split("/")
        if model_set != default_set:
            continue
        best = best_times(build, model, isa)
        ours = best["Limbus", "int8"]
        cells = [
            " / ".join(
                f"{best[runtime, kind]:.3g}" for kind in ("float", "bfloat16", "int8") if (runtime, kind) in best
            )
            for runtime in ("Limbus", *PACKAGES)
        ]
        ratios = [
            min(ms for (runtime, kind), ms in best.items() if runtime != "Limbus" and (kind == "int8") == int8) / ours
            for int8 in (False, True)
        ]
        rows.append(
            [name, *cells, *(f"{ratio:.1f}" for ratio in ratios), f"{model.multiply_adds / ours / peak / 1e6:.0%}"]
        )
    return rows

"""Other runtimes, each made ready to run one of our networks on one core, in every way that might be its fastest."""

import contextlib
import io
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nncf
import numpy as np
import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter
from litert_model import to_litert
from onnxruntime import quantization
from peers import Floats, Model, open_session

# A runtime, its precision, a call that runs the network, and the output as [1][row][column][channel].
Contender = tuple[str, str, Callable[[], object], Floats]


def bound_session(path: Path, sample: Floats) -> tuple[Callable[[], object], Floats]:
    session = open_session(path)
    output = np.empty(session.get_outputs()[0].shape, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("input", sample)
    binding.bind_ortvalue_output("output", onnxruntime.OrtValue.ortvalue_from_numpy(output))
    session.run_with_iobinding(binding)
    return lambda: session.run_with_iobinding(binding), output.transpose(0, 2, 3, 1)


def onnx_runtime(model: Model, sample: Floats) -> Iterator[Contender]:
    yield "ONNX Runtime", "float", *bound_session(model.path, sample)
    folded, quantised = model.path.with_suffix(".folded.onnx"), model.path.with_suffix(".int8.onnx")
    quantization.quant_pre_process(model.path, folded, skip_symbolic_shape=True)
    for form in quantization.QuantFormat:
        reader = SimpleNamespace(get_next=[None, {"input": sample}].pop)
        quantization.quantize_static(
            folded, quantised, reader, form, per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
        yield "ONNX Runtime", "int8", *bound_session(quantised, sample)


def compiled_request(network: Any, precision: str, sample: Floats) -> tuple[Callable[[], object], Floats]:
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": precision}
    request = openvino.Core().compile_model(network, "CPU", settings).create_infer_request()
    output = request.infer([sample])[0].transpose(0, 2, 3, 1)
    return lambda: request.infer(share_outputs=True), output


def open_vino(model: Model, sample: Floats) -> Iterator[Contender]:
    core = openvino.Core()
    network = core.read_model(model.path)
    with contextlib.redirect_stdout(io.StringIO()):
        quantised = nncf.quantize(core.read_model(model.path), nncf.Dataset([sample]), subset_size=1)
    has_bfloat = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    for precision in ("f32", "bf16") if has_bfloat else ("f32",):
        yield "OpenVINO", "float" if precision == "f32" else "bfloat16", *compiled_request(network, precision, sample)
        yield "OpenVINO", "int8", *compiled_request(quantised, precision, sample)


def xnnpack(model: Model, sample: Floats) -> Iterator[Contender]:
    """LiteRT gives XNNPACK the whole graph. In int8, the input comes already quantised and the output stays so."""
    for precision in ("float", "int8"):
        interpreter = Interpreter(model_content=to_litert(model.path, sample, precision == "int8"), num_threads=1)
        interpreter.allocate_tensors()
        given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
        unit, zero = given["quantization"]
        values = sample.transpose(0, 2, 3, 1)
        interpreter.set_tensor(
            given["index"], (values / unit + zero).round().clip(-128, 127).astype(np.int8) if unit else values
        )
        interpreter.invoke()
        unit, zero = taken["quantization"]
        output = (interpreter.get_tensor(taken["index"]).astype(np.float32) - zero) * (unit or 1)
        yield "XNNPACK", precision, interpreter.invoke, output


def contenders(model: Model, sample: Floats) -> list[Contender]:
    logging.disable(logging.WARNING)
    return [contender for runtime in (onnx_runtime, open_vino, xnnpack) for contender in runtime(model, sample)]

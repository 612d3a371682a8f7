"""Writes one of our ONNX graphs as a LiteRT model, with batch norm and ReLU fused as LiteRT's own converter would."""

from collections import Counter
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from peers import Floats

TYPES = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32, "int8": schema.TensorType.INT8}
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


def every_tensor(model: Any, sample: Floats) -> dict[str, Any]:
    """The values of all tensors, constant or not, on one sample."""
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    names = [node.output[0] for node in model.graph.node]
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[:-1])
    values = onnxruntime.InferenceSession(probed.SerializeToString()).run(names, {"input": sample})
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return constants | dict(zip(names, values, strict=True)) | {"input": sample}


class Writer:
    def __init__(self, path: Path, sample: Floats, int8: bool) -> None:
        model = onnx.load(path)
        self.int8 = int8
        self.values = every_tensor(model, sample)
        self.nodes = [node for node in model.graph.node if node.op_type != "Cast"]
        self.readers = Counter(name for node in self.nodes for name in node.input)
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, subgraphs=[self.graph], operatorCodes=[], buffers=[schema.BufferT()])
        self.ranges = self.shared_ranges()
        self.places = {"input": self.activation("input")}

    def shared_ranges(self) -> dict[str, list[float]]:
        """Operators that only move values need one range for their inputs and output."""
        ranges = {name: [float(v.min(initial=0)), float(v.max(initial=0))] for name, v in self.values.items()}
        for node in self.nodes:
            if node.op_type in ("Concat", "MaxPool", "AveragePool", "Resize", "DepthToSpace", "Dropout"):
                parts = [ranges[name] for name in (*node.input[: 1 + (node.op_type == "Concat")], node.output[0])]
                joint = [min(part[0] for part in parts), max(part[1] for part in parts)]
                ranges = {name: joint if any(r is part for part in parts) else r for name, r in ranges.items()}
        return ranges

    def tensor(self, shape: Any, kind: str, units: Any = None, zeros: Any = None, axis: int = 0) -> int:
        scales = (
            None
            if units is None
            else schema.QuantizationParametersT(scale=units, zeroPoint=zeros, quantizedDimension=axis)
        )
        self.graph.tensors.append(schema.TensorT(shape=list(shape), type=TYPES[kind], quantization=scales))
        return len(self.graph.tensors) - 1

    def activation(self, name: str, pad: int = 0) -> int:
        _, channels, height, width = self.values[name].shape
        shape = (1, height + 2 * pad, width + 2 * pad, channels)
        if not self.int8:
            return self.tensor(shape, "float32")
        low, high = self.ranges[name]
        unit = max(high - low, 1e-6) / 255
        return self.tensor(shape, "int8", [unit], [round(-low / unit) - 128])

    def constant(self, values: Any, kind: str = "int32", units: Any = None, axis: int = 0) -> int:
        values = np.ascontiguousarray(values, kind)
        index = self.tensor(values.shape, kind, units, None if units is None else [0] * len(units), axis)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def weights(self, kernel: Any, bias: Any, source: int, axis: int = 0) -> list[int]:
        """`axis` is that of the output's channels."""
        if not self.int8:
            return [self.constant(kernel, "float32"), self.constant(bias, "float32")]
        units = np.abs(kernel).max(tuple(a for a in range(4) if a != axis), keepdims=True).clip(1e-5) / 127
        bias_units = units.ravel() * self.graph.tensors[source].quantization.scale[0]
        return [
            self.constant((kernel / units).round(), "int8", units.ravel(), axis),
            self.constant((bias / bias_units).round().clip(-1e9, 1e9), "int32", bias_units),
        ]

    def operator(self, name: str, inputs: list[int], output: int, options: str, **fields: Any) -> int:
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=[output])
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
        operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return output

    def absorb(self, name: str, kind: str) -> Any:
        """Takes the next node, if it is of that kind and the only reader of `name`."""
        found = self.nodes and self.nodes[0].op_type == kind and self.nodes[0].input[0] == name
        return self.nodes.pop(0) if found and self.readers[name] == 1 else None

    def scale_and_shift(self, norm: Any) -> tuple[Any, Any]:
        scale, shift, mean, variance = (self.values[name] for name in norm.input[1:])
        factor = scale / np.sqrt(variance + norm.attribute[0].f)
        return factor, shift - mean * factor

    def padded(self, name: str, kernel: int, stride: int, pad: int) -> tuple[int, int]:
        """LiteRT pads by itself only where its rule gives the same."""
        source = self.places[name]
        if pad == 0 or kernel - stride == 2 * pad:
            return source, SAME if pad else VALID
        margins = self.constant([[0, 0], [pad, pad], [pad, pad], [0, 0]])
        return self.operator("PAD", [source, margins], self.activation(name, pad), "Pad"), VALID

    def add_weighted(self, node: Any, window: list[int]) -> None:
        name, source = node.output[0], self.places[node.input[0]]
        if node.op_type == "BatchNormalization":
            kernel, bias = self.scale_and_shift(node)
        else:
            kernel = self.values[node.input[1]].transpose((0, 2, 3, 1) if node.op_type == "Conv" else (1, 2, 3, 0))
            bias = self.values[node.input[2]] if len(node.input) > 2 else np.zeros(len(kernel))
            if norm := self.absorb(name, "BatchNormalization"):
                factor, shift = self.scale_and_shift(norm)
                name, kernel, bias = norm.output[0], kernel * factor.reshape(-1, 1, 1, 1), bias * factor + shift
        relu = self.absorb(name, "Relu")
        name = relu.output[0] if relu else name
        output = self.places[name] = self.activation(name)
        stride = window[1] if window else 1
        fields = {"strideH": stride, "strideW": stride, "fusedActivationFunction": int(bool(relu))}
        if node.op_type == "BatchNormalization":
            inputs = [source, *self.weights(kernel.reshape(1, 1, 1, -1), bias, source, 3)]
            self.operator("DEPTHWISE_CONV_2D", inputs, output, "DepthwiseConv2D", depthMultiplier=1, **fields)
        elif node.op_type == "Conv":
            source, padding = self.padded(node.input[0], *window)
            inputs = [source, *self.weights(kernel, bias, source)]
            self.operator("CONV_2D", inputs, output, "Conv2D", padding=padding, **fields)
        else:  # the same work, though an odd kernel's output lands one pixel off
            kernel, bias = self.weights(kernel, bias, source)
            inputs = [self.constant(self.graph.tensors[output].shape), kernel, source, bias]
            self.operator("TRANSPOSE_CONV", inputs, output, "TransposeConv", padding=SAME, **fields)

    def add(self, node: Any) -> None:
        about = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        window = [about[name][0] for name in ("kernel_shape", "strides", "pads") if name in about]
        sources = [self.places[name] for name in node.input if name in self.places]
        if node.op_type in ("Conv", "ConvTranspose", "BatchNormalization"):
            return self.add_weighted(node, window)
        if node.op_type == "Dropout":
            self.places[node.output[0]] = sources[0]
            return None
        output = self.places[node.output[0]] = self.activation(node.output[0])
        if node.op_type == "Add":
            self.operator("ADD", sources, output, "Add")
        elif node.op_type == "Concat":
            self.operator("CONCATENATION", sources, output, "Concatenation", axis=3)
        elif node.op_type == "DepthToSpace":
            self.operator("DEPTH_TO_SPACE", sources, output, "DepthToSpace", blockSize=about["blocksize"])
        elif node.op_type == "Resize":
            size = self.constant(self.graph.tensors[output].shape[1:3])
            self.operator("RESIZE_BILINEAR", [*sources, size], output, "ResizeBilinear", halfPixelCenters=True)
        else:
            source, padding = self.padded(node.input[0], *window)
            name = {"MaxPool": "MAX_POOL_2D", "AveragePool": "AVERAGE_POOL_2D"}[node.op_type]
            sizes = {"filterHeight": window[0], "filterWidth": window[0], "strideH": window[1], "strideW": window[1]}
            self.operator(name, [source], output, "Pool2D", padding=padding, **sizes)
        return None


def to_litert(path: Path, sample: Floats, int8: bool) -> bytes:
    writer = Writer(path, sample, int8)
    while writer.nodes:
        writer.add(writer.nodes.pop(0))
    writer.graph.inputs, writer.graph.outputs = [writer.places["input"]], [writer.places["output"]]
    builder = flatbuffers.Builder()
    builder.Finish(writer.model.Pack(builder), b"TFL3")
    return bytes(builder.Output())

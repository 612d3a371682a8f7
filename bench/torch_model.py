"""Our ONNX graphs and our loss in PyTorch, so that it can be timed beside us."""

from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Add(nn.Module):
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return first + second


class Concat(nn.Module):
    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, 1)


def layer_of(node: Any, weights: list[Tensor]) -> nn.Module:
    about = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    window = [about[name][0] for name in ("kernel_shape", "strides", "pads") if name in about]
    match node.op_type:
        case "Conv":
            return nn.Conv2d(weights[0].shape[1], weights[0].shape[0], *window, bias=len(weights) > 1)
        case "ConvTranspose":
            extra = about["output_padding"][0]
            return nn.ConvTranspose2d(*weights[0].shape[:2], *window, output_padding=extra, bias=len(weights) > 1)
        case "BatchNormalization":
            return nn.BatchNorm2d(len(weights[0]), about["epsilon"])
        case "MaxPool":
            return nn.MaxPool2d(*window)
        case "AveragePool":
            return nn.AvgPool2d(*window)
        case "Resize":
            return nn.Upsample(scale_factor=2, mode="bilinear")
        case "DepthToSpace":  # the same work; it only takes the channels in another order
            return nn.PixelShuffle(about["blocksize"])
        case "Dropout":
            return nn.Dropout(float(weights[0]))
    return {"Relu": nn.ReLU, "Add": Add, "Concat": Concat}[node.op_type]()


class Network(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        graph = onnx.load(path).graph
        constants = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        places = {graph.input[0].name: 0}
        self.input_shape = [dimension.dim_value for dimension in graph.input[0].type.tensor_type.shape.dim[1:]]
        self.layers = nn.ModuleList()
        self.sources: list[list[int]] = []
        for node in graph.node:
            weights = [constants[name] for name in node.input if name in constants]
            layer = layer_of(node, weights)
            for own, value in zip(layer.state_dict().values(), weights, strict=False):
                own.copy_(value)
            self.layers.append(layer)
            self.sources.append([places[name] for name in node.input if name in places])
            places[node.output[0]] = len(self.layers)

    def forward(self, image: Tensor) -> Tensor:
        tensors = [image]
        for layer, sources in zip(self.layers, self.sources, strict=True):
            tensors.append(layer(*[tensors[source] for source in sources]))
        return tensors[-1]

    def fold_batch_norms(self) -> None:
        """What one does before running a network for speed."""
        self.eval()
        for index, (layer, sources) in enumerate(zip(self.layers, self.sources, strict=True)):
            before = sources[0] - 1
            alone = sum(sources[0] in others for others in self.sources) == 1
            if isinstance(layer, nn.BatchNorm2d) and isinstance(self.layers[before], nn.Conv2d) and alone:
                self.layers[before], self.layers[index] = fuse_conv_bn_eval(self.layers[before], layer), nn.Identity()


def map_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy and soft Dice, as in src/lab/map_maths.h."""
    chances, smoothing = logits.sigmoid(), 0.004 * logits[0, 0].numel()
    dice = (2 * (chances * targets).sum((2, 3)) + smoothing) / ((chances + targets).sum((2, 3)) + smoothing)
    entropy = nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean((2, 3))
    return (entropy + 1 - dice).sum(1).mean()

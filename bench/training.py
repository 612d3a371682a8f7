"""Times training on one core beside PyTorch. Limbus augments every sample; PyTorch is handed one ready batch."""

import json
from pathlib import Path

import torch
from timing import Table, measured, median_ms, rendered_eyes
from torch_model import Network, map_loss

NETWORKS: dict[str, tuple[dict[str, object], int, int]] = {  # what the recipe says, the batch, and the samples to time
    "segmenter": ({"task": "segmenter", "channels": [16, 32, 48, 64, 64]}, 64, 640),
    "locator": ({"task": "locator", "channels": [16, 16, 32, 48, 64]}, 64, 1280),
    "ccnet": ({"task": "segmenter", "network": "ccnet"}, 8, 64),
}


def our_rate(build: Path, scratch: Path, name: str) -> float:
    """The difference between a long run and a short one leaves out reading the images. It also writes the model."""
    recipe, batch, samples = NETWORKS[name]
    manifest = rendered_eyes(build, scratch)[0].parent.parent / "manifest.csv"
    sources = [{"kind": "eyes", "manifest": manifest.name, "share": 1}]
    path, seconds = scratch / f"{name}.json", []
    for count in (batch, batch + samples):
        path.write_text(json.dumps(recipe | {"samples": count, "batch": batch, "holdout": 0, "sources": sources}))
        options = ["--threads", "1", "--data", str(manifest.parent), "--out", str(scratch / f"{name}.onnx")]
        seconds.append(measured([build / "limbus", "train", path, *options]).seconds)
    return samples / (seconds[1] - seconds[0])


def their_rate(model: Path, batch: int, layout: torch.memory_format, bfloat: bool) -> float:
    network = Network(model).to(memory_format=layout)
    images = torch.rand(batch, *network.input_shape).to(memory_format=layout)
    targets = torch.rand_like(network(images))
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, bfloat):
            logits = network(images)
        map_loss(logits.float(), targets).backward()
        optimiser.step()

    step()
    return 1e3 * batch / median_ms(step, 0.4)


def table(build: Path, scratch: Path) -> Table:
    """PyTorch gets the better of two layouts and of two batch sizes."""
    torch.set_num_threads(1)
    rows = [
        ["Samples a second", "Limbus", f"PyTorch {torch.__version__.split('+')[0]}", "In bfloat16", "Ratio, in float"]
    ]
    for name, (_, batch, _) in NETWORKS.items():
        ours, model = our_rate(build, scratch, name), scratch / f"{name}.onnx"
        layouts, sizes = (torch.contiguous_format, torch.channels_last), (batch // 4, batch)
        in_float = max(their_rate(model, size, layout, False) for layout in layouts for size in sizes)
        in_bfloat = max(their_rate(model, size, torch.channels_last, True) for size in sizes)
        rows.append([name, f"{ours:.0f}", f"{in_float:.0f}", f"{in_bfloat:.0f}", f"{ours / in_float:.2f}"])
    return rows

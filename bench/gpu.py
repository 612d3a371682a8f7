"""Times Limbus beside PyTorch on an NVIDIA GPU: python bench/gpu.py BUILD [--large MODEL].

PyTorch gets its best: half precision, channels last, cuDNN's search, folded batch norm, fused AdamW, and the better of
eager and compiled with CUDA graphs. Each case compiles in a process of its own; they are then timed one at a time.
"""

import argparse
import multiprocessing
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch_model import Network, map_loss

Work = Callable[[], object]


@dataclass
class Case:
    kind: str  # run or train
    model: Path
    samples: int


def on_gpu(thing: Any) -> Any:
    return thing.to("cuda", memory_format=torch.channels_last, non_blocking=True)


def running(case: Case, compiled: bool) -> Work:
    network = Network(case.model)
    network.fold_batch_norms()
    images = on_gpu(torch.rand(case.samples, *network.input_shape).half())
    torch._dynamo.mark_static_address(images)
    run = torch.compile(on_gpu(network.half()), mode="reduce-overhead", disable=not compiled)

    def work() -> None:
        with torch.inference_mode():
            run(images)

    return work


def training(case: Case, compiled: bool) -> Work:
    """Its batch is on the GPU already; ours is copied there for each step."""
    network = on_gpu(Network(case.model))
    images = on_gpu(torch.rand(case.samples, *network.input_shape))
    targets = torch.rand_like(network(images))
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

    def loss_of(batch: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            logits = network(batch)
        return map_loss(logits.float(), labels)

    loss = torch.compile(loss_of, mode="reduce-overhead", disable=not compiled)

    def work() -> None:
        optimiser.zero_grad()
        loss(images, targets).backward()
        optimiser.step()

    return work


def seconds_of(work: Work, repeats: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def measure(case: Case, build: Path, all_ready: Any, gpu_free: Any) -> None:
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    try:
        works = [(training if case.kind == "train" else running)(case, compiled) for compiled in (False, True)]
        for work in works:
            seconds_of(work, 5)
    finally:
        all_ready.wait()
    with gpu_free:
        eager, compiled = (
            min(seconds_of(work, 20 if case.kind == "train" else 200) for _ in range(2)) for work in works
        )
        ours = float(subprocess.check_output([build / "run-gpu", case.kind, case.model, str(case.samples)]))
        times = " | ".join(f"{1000 * seconds:.3f}" for seconds in (ours, eager, compiled))
        print(
            f"| {case.kind} {case.model.stem} | {case.samples} | {times} | {min(eager, compiled) / ours:.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--large", default="segdensenet", help="the large network to train; '' for none")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def exported(name: str) -> Path:
            path = Path(scratch) / f"{Path(name).stem}.onnx"
            subprocess.run([arguments.build / "limbus", "models", "export", name, path], check=True)
            return path

        defaults = ("finder", "locator", "segmenter", "encoder")
        cases = [Case("run", exported(name), samples) for name in defaults for samples in (1, 256)]
        cases += [Case("train", exported("segmenter"), samples) for samples in (16, 64)]
        cases += [Case("train", exported(arguments.large), 32)] if arguments.large else []
        print("| Case | Batch | Limbus, ms | Eager | Compiled | Times as fast |\n|---|---|---|---|---|---|", flush=True)
        context = multiprocessing.get_context("spawn")
        shared = (arguments.build, context.Barrier(len(cases)), context.Lock())
        processes = [context.Process(target=measure, args=(case, *shared)) for case in cases]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    raise SystemExit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()

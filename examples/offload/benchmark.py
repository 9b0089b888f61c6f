"""Memory and time of a training step with offload, beside recomputation and `save_on_cpu`.

Each measurement has a fresh process. On a CPU, memory is the resident set (Linux with glibc) and
time is CPU time. On a GPU they are allocated device memory and elapsed time.
"""

import argparse
import ctypes
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from ..resident import reset_resident_peak, resident_mib
from . import Offload

METHODS = ("plain", "offload", "recompute", "save_on_cpu", "offload+recompute")
CUDA = torch.cuda.is_available()


def memory_mib(*, peak: bool = False) -> float:
    if CUDA:
        return (torch.cuda.max_memory_allocated if peak else torch.cuda.memory_allocated)() / 2**20
    return resident_mib(peak=peak)


def reset_peak() -> None:
    if CUDA:
        torch.cuda.reset_peak_memory_stats()
    else:
        ctypes.CDLL(None).malloc_trim(0)  # or what the warm-up freed would hide new allocations
        reset_resident_peak()


def clock() -> float:
    if CUDA:
        torch.cuda.synchronize()
    return time.perf_counter() if CUDA else time.process_time()


def measure(method: str, size: argparse.Namespace) -> dict[str, Any]:
    torch.set_num_threads(1)
    torch.set_default_device("cuda" if CUDA else "cpu")
    torch.manual_seed(0)
    layers = torch.nn.ModuleList(
        torch.nn.TransformerEncoderLayer(size.hidden, 4, 4 * size.hidden, 0.0, "gelu")
        for _ in range(size.layers)
    )
    inputs = torch.randn(size.length, size.batch, size.hidden)
    context: AbstractContextManager[Any] = nullcontext()
    if "offload" in method:
        context = Offload()
    elif method == "save_on_cpu":
        context = torch.autograd.graph.save_on_cpu(pin_memory=CUDA)

    def forward(hidden: torch.Tensor) -> torch.Tensor:
        with context:
            for layer in layers:
                if "recompute" in method:
                    hidden = checkpoint(layer, hidden, use_reentrant=False)
                else:
                    hidden = layer(hidden)
            return hidden.sin().mean()

    torch.autograd.backward(forward(inputs[:, :1]))  # allocates the gradients, and loads the code
    reset_peak()
    before, start = memory_mib(), clock()
    loss = forward(inputs)
    held = memory_mib() - before
    torch.autograd.backward(loss)
    seconds, peak = clock() - start, memory_mib(peak=True) - before
    gradients = torch.cat([p.grad.flatten() for p in layers.parameters() if p.grad is not None])
    return {
        "held": held,
        "peak": peak,
        "seconds": seconds,
        "stored": getattr(context, "stored_bytes", 0) / 2**20,
        "gradients": hashlib.sha256(gradients.cpu().numpy().tobytes()).hexdigest(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"layers": 16, "hidden": 256, "length": 256, "batch": 8, "rounds": 3}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    parser.add_argument("--only", choices=METHODS, help="measure it in this process; print JSON")
    options = parser.parse_args()
    if min(getattr(options, name) for name in defaults) < 1 or options.hidden % 4:
        parser.error("each number must be positive, and --hidden a multiple of the 4 heads")
    if options.only:
        print(json.dumps(measure(options.only, options)))
        return

    runs: dict[str, list[dict[str, Any]]] = {method: [] for method in METHODS}
    for _ in range(options.rounds):
        for method in METHODS:
            command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--only", method]
            runs[method].append(json.loads(subprocess.check_output(command)))

    def cell(method: str, figure: str, digits: int) -> str:
        own, plain = (statistics.median(run[figure] for run in runs[m]) for m in (method, "plain"))
        return f"{own:.{digits}f} ({own / plain:.2f})" if plain > 0 else f"{own:.{digits}f}"

    threshold = os.environ.get("MALLOC_MMAP_THRESHOLD_", "unset")
    print(f"Medians of {options.rounds}, (ratio to plain). MALLOC_MMAP_THRESHOLD_ is {threshold}.")
    row = "{:18} {:>18} {:>12} {:>12} {:>11} {:>10}".format
    print(row("", "MiB after forward", "Peak MiB", "Seconds", "MiB stored", "Gradients"))
    for method, results in runs.items():
        equal = all(run["gradients"] == runs["plain"][0]["gradients"] for run in results)
        figures = cell(method, "held", 0), cell(method, "peak", 0), cell(method, "seconds", 2)
        print(row(method, *figures, f"{results[0]['stored']:.0f}", "equal" if equal else "differ"))
    if not CUDA:
        print("Stored bytes sit in the page cache, outside these figures, until it is reclaimed.")


if __name__ == "__main__":
    main()

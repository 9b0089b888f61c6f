"""The fused head beside its peers: CPU time, and peak memory above the inputs.

Each measurement is one call in a fresh process with one thread, after a warm-up at a small size.
The peers take turns, and the table has the median of the rounds. Linux only.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor

from ..ranks import local_rendezvous
from ..resident import reset_resident_peak, resident_mib
from . import summed_loss, token_logprobs

MIB = 2**20


def plain(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    return -(hidden @ weight.T).log_softmax(-1).gather(1, targets[:, None]).sum()


def chunked(size: int, reduction: str, hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    options = torch.nn.LinearCrossEntropyOptions(batch_chunk_size=size, chunking_method=None)
    return F.linear_cross_entropy(
        hidden, weight, targets, reduction=reduction, options=options
    ).sum()


def megatron(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    from ..cpu_megatron import model_parallel

    tensor_parallel = import_module("megatron.core.tensor_parallel")
    with model_parallel():
        logits = (hidden @ weight.T)[:, None]
        losses: Tensor = tensor_parallel.vocab_parallel_cross_entropy(logits, targets[:, None])
        return losses.sum()


def fused(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    return -token_logprobs(hidden, weight, targets).sum()


HEADS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "plain": plain,
    **{
        f"torch-{reduction}-{size}": partial(chunked, size, reduction)
        for reduction in ("none", "sum")
        for size in (128, 256, 512, 1024)
    },
    "megatron": megatron,
    "token_logprobs": fused,
    "summed_loss": summed_loss,
}


def measure(
    name: str, tokens: int, size: int, vocab: int, with_backward: bool
) -> tuple[float, float, float]:
    """Seconds, MiB beyond the inputs and their gradients, and the loss."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    hidden, weight = torch.randn(tokens, size), torch.empty(vocab, size).normal_(std=size**-0.5)
    targets = torch.randint(vocab, (tokens,))

    def call(*inputs: Tensor) -> float:
        leaves = [tensor.detach().requires_grad_(with_backward) for tensor in inputs[:2]]
        loss = HEADS[name](leaves[0], leaves[1], inputs[2])
        if with_backward:
            torch.autograd.backward(loss)
        return loss.item()

    with local_rendezvous() as address:
        dist.init_process_group("gloo", address, rank=0, world_size=1)
        call(hidden[:8], weight[:8], targets[:8] % 8)
        reset_resident_peak()
        before, start = resident_mib(), time.process_time()
        loss = call(hidden, weight, targets)
        seconds, peak = time.process_time() - start, resident_mib(peak=True)
        dist.destroy_process_group()
    return seconds, peak - before - with_backward * (hidden.nbytes + weight.nbytes) / MIB, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "heads", nargs="*", metavar="HEAD", help=f"of {', '.join(HEADS)}; default: all"
    )
    parser.add_argument("--tokens", type=int, default=2048)
    parser.add_argument("--hidden", type=int, default=512)
    parser.add_argument("--vocab", type=int, default=151_936)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    names = options.heads or list(HEADS)
    if unknown := set(names) - set(HEADS):
        parser.error(f"no head is called {unknown.pop()}: choose among {', '.join(HEADS)}")
    shape = options.tokens, options.hidden, options.vocab
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for with_backward in (False, True):
            rounds = [
                [pool.apply(measure, (name, *shape, with_backward)) for name in names]
                for _ in range(options.rounds)
            ]
            title = "forward and backward" if with_backward else "forward"
            print(f"{title:22} {'seconds':>8} {'to ' + names[0]:>18} {'MiB':>6} {'loss':>10}")
            for index, name in enumerate(names):
                seconds, memory, loss = map(
                    statistics.median, zip(*(r[index] for r in rounds), strict=True)
                )
                ratio = statistics.median(r[index][0] / r[0][0] for r in rounds)
                print(
                    f"{name:22} {seconds:8.2f} {ratio:18.2f} {memory:6.0f} {loss:10.1f}", flush=True
                )


if __name__ == "__main__":
    main()

"""Run a step of a tiny Megatron GPT on two ranks, with and without offload, and compare."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.distributed as dist

from .. import ranks
from . import Offload


def compare() -> None:
    from .. import cpu_megatron  # slow to import, and the launching process does not need it

    with cpu_megatron.model_parallel(dist.get_world_size()):
        torch.manual_seed(0)
        model = cpu_megatron.tiny_model(hidden_size=64, length=128)
        tokens = torch.randint(model.vocab_size, (4, 128)).to(ranks.device())

        def gradients(context: AbstractContextManager[Any]) -> tuple[torch.Tensor, ...]:
            with context:
                loss = model(*cpu_megatron.model_inputs(tokens), labels=tokens.roll(-1, 1)).mean()
            return torch.autograd.grad(loss, list(model.parameters()))

        offload = Offload(min_bytes=2**14)
        equal = all(map(torch.equal, gradients(nullcontext()), gradients(offload)))
    print(
        f"rank {dist.get_rank()}: {offload.stored_bytes / 2**20:.1f} MiB went through "
        f"{type(offload.tier).__name__}; gradients {'are bit-equal' if equal else 'DIFFER'}\n",
        end="",  # one write, so that the ranks' lines do not mix
    )
    if not equal:
        raise SystemExit(1)

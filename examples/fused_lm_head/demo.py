"""Train a tiny Megatron model with the fused head, and compare each step with Megatron's loss."""

import argparse
from functools import partial

import torch
import torch.distributed as dist

from ..ranks import device, run_ranks


def train(kind: str, steps: int) -> None:
    from ..cpu_megatron import model_inputs, model_parallel, tiny_model
    from .megatron_model import model_logprobs

    with model_parallel(dist.get_world_size()):
        torch.manual_seed(0)
        model = tiny_model(kind, tied=True)
        optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
        for step in range(1, steps + 1):
            counting = (torch.randint(96, (8, 1)) + torch.arange(17)).to(device()) % 96
            inputs, targets = model_inputs(counting[:, :-1]), counting[:, 1:]
            logprobs, entropy = model_logprobs(model, *inputs, targets=targets, return_entropy=True)
            with torch.no_grad():
                own = model(*inputs, labels=targets)
            torch.testing.assert_close(-logprobs, own)
            optimizer.zero_grad()
            (-logprobs.mean()).backward()
            optimizer.step()
            if dist.get_rank() == 0 and (step in (1, steps) or step % 5 == 0):
                print(
                    f"step {step:3}  fused loss {-logprobs.mean():.6f}  "
                    f"Megatron's {own.mean():.6f}  entropy {entropy.mean():.3f}"
                )


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--ranks", type=int, choices=(1, 2, 4), default=2, help="the TP size")
    parser.add_argument("--model", choices=("gpt", "hybrid"), default="gpt")
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    run_ranks(partial(train, options.model, options.steps), options.ranks)

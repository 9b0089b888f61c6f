"""The model and its process groups: all that generating needs. b is one replica's part of B."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ..cpu_megatron import model_inputs, model_parallel, tiny_model
from ..ranks import device
from . import task
from .errors import on_every_rank
from .rollouts import Rollouts, Settings


@dataclass(frozen=True)
class Policy:
    settings: Settings
    model: Any
    replicas: dist.ProcessGroup  # Megatron's data-parallel group

    def share(self, batch: Tensor) -> Tensor:
        """[B, ...] gives this replica's [b, ...], on its device."""
        return batch.chunk(self.replicas.size())[self.replicas.rank()].to(device())

    def weights(self) -> dict[str, Tensor]:
        """This rank's shard."""
        return {name: weight.detach().cpu() for name, weight in self.model.named_parameters()}

    def fingerprint(self) -> str:
        """A hash of every bit of every rank's weights."""
        own = hashlib.sha256()
        for weight in self.weights().values():
            own.update(weight.numpy().tobytes())
        return hashlib.sha256(b"".join(on_every_rank(own.digest))).hexdigest()[:16]

    @torch.no_grad()
    def generate(self, step: int) -> Rollouts:
        # The step's own stream, so that the ranks of one replica draw the same tokens.
        generator = torch.Generator().manual_seed(hash((self.settings.seed, step)))
        tokens = self.share(task.prompts(generator))  # [b, 1]
        for _ in range(task.LENGTH - 1):
            logits = self.model(*model_inputs(tokens), runtime_gather_output=True)  # [b, s, V]
            # Drawn for the whole batch, so that the samples do not depend on how it is split.
            noise = torch.empty(task.BATCH, task.VOCAB).exponential_(generator=generator)
            drawn = (logits[:, -1] - self.share(noise).log()).argmax(1)  # the Gumbel-max trick
            tokens = torch.cat([tokens, drawn[:, None]], 1)
        batch = tokens.new_empty(task.BATCH, task.LENGTH)
        dist.all_gather(list(batch.chunk(self.replicas.size())), tokens, self.replicas)
        batch = batch.cpu()
        return Rollouts(self.settings, step, self.fingerprint(), batch, task.rewards(batch))


@contextmanager
def make_policy(settings: Settings) -> Iterator[Policy]:
    """It knows of no mode, so no mode can skip the parallel state."""
    from megatron.core import parallel_state  # after cpu_megatron, which imports it quietly

    with model_parallel(settings.tp):
        torch.manual_seed(settings.seed)
        model = tiny_model(vocab_size=task.VOCAB, length=task.LENGTH)
        yield Policy(settings, model, parallel_state.get_data_parallel_group())

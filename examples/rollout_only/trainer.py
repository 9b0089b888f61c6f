"""The policy-gradient step. A run that does not train has no Trainer."""

import torch
import torch.distributed as dist

from ..cpu_megatron import model_inputs
from ..fused_lm_head.megatron_model import model_logprobs
from . import task
from .errors import RunError
from .policy import Policy
from .rollouts import Rollouts


class Trainer:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.optimizer = torch.optim.Adam(policy.model.parameters(), lr=5e-3)

    def update(self, rollouts: Rollouts) -> None:
        """REINFORCE, whose gradient is right only for the weights that drew the samples."""
        policy = self.policy
        if rollouts.policy != (own := policy.fingerprint()):
            raise RunError(
                f"the rollouts of step {rollouts.step} came from weights {rollouts.policy}, but "
                f"this run has {own}. Use the files of one run, with its releases and hardware."
            )
        tokens = policy.share(rollouts.tokens)  # [b, S]
        advantages = policy.share(task.advantages(rollouts.rewards))  # [b]
        inputs = model_inputs(tokens[:, :-1])
        logprobs = model_logprobs(policy.model, *inputs, targets=tokens[:, 1:])  # [b, S - 1]
        loss = -(logprobs.sum(1) * advantages).sum() / task.BATCH
        self.optimizer.zero_grad()
        loss.backward()
        for weight in policy.model.parameters():
            dist.all_reduce(weight.grad, group=policy.replicas)
        self.optimizer.step()

"""The task: count on from the prompt's token. B is the batch, and S a sequence's length."""

import torch
from torch import Tensor

VOCAB = 8
PROMPTS = 16  # in each step
SAMPLES = 8  # for each prompt
BATCH = PROMPTS * SAMPLES
LENGTH = 5  # one token of prompt, and then the answer


def prompts(generator: torch.Generator) -> Tensor:
    """[B, 1], with the samples of one prompt side by side."""
    return torch.randint(VOCAB, (PROMPTS, 1), generator=generator).repeat_interleave(SAMPLES, 0)


def rewards(tokens: Tensor) -> Tensor:
    """[B, S] gives [B]: the share of tokens that are one more than the token before."""
    return (tokens[:, 1:] == (tokens[:, :-1] + 1) % VOCAB).float().mean(1)


def advantages(rewards: Tensor) -> Tensor:
    """[B]: how far each sample is above the mean for its prompt."""
    groups = rewards.view(PROMPTS, SAMPLES)
    return (groups - groups.mean(1, keepdim=True)).view(BATCH)

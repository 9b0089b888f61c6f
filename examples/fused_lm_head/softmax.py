"""The softmax work on one tile of logits, in plain PyTorch. Each function overwrites its tile.

T is a tile's tokens and C its columns. A score is a logit after the soft cap and the temperature.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Sums(NamedTuple):
    """What some columns add to each token's softmax. All are [T]."""

    peak: Tensor  # the highest score; taking it from each score keeps exp() in range
    mass: Tensor  # the sum of exp(score - peak)
    moment: Tensor  # the sum of exp(score - peak) * (score - peak), if entropy is wanted
    target: Tensor  # the target's score, or 0 if it is in other columns

    def merge(self, other: "Sums") -> "Sums":
        peak = torch.maximum(self.peak, other.peak)
        mass, moment = torch.zeros_like(peak), torch.zeros_like(peak)
        for part in (self, other):
            shift = part.peak - peak
            scale = shift.exp()
            mass.addcmul_(part.mass, scale)
            moment.addcmul_(part.moment, scale).addcmul_(part.mass, shift * scale)
        return Sums(peak, mass, moment, self.target + other.target)

    def logprobs(self) -> Tensor:
        return self.target - self.peak - self.mass.log()

    def entropy(self) -> Tensor:
        return self.mass.log() - self.moment / self.mass


def no_columns(count: int, like: Tensor) -> Sums:
    """Its peak is finite, or a merge would compute inf - inf."""
    zeros = like.new_zeros(3, count)
    return Sums(like.new_full((count,), torch.finfo(like.dtype).min / 2), *zeros)


class Slopes(NamedTuple):
    """With x = score - peak, a score's gradient is exp(x) * (base + tilt * x), plus `hit` at the
    target. All are [T]. `tilt` comes from entropy alone."""

    peak: Tensor
    base: Tensor
    tilt: Tensor | None
    hit: Tensor


def slopes(sums: Sums, grad_logprobs: Tensor, grad_entropy: Tensor | None) -> Slopes:
    """d logprob / d score = onehot - p, and d entropy / d score = -p * (log p + entropy)."""
    if grad_entropy is None:
        return Slopes(sums.peak, -grad_logprobs / sums.mass, None, grad_logprobs)
    tilt = -grad_entropy / sums.mass
    base = -(grad_logprobs + tilt * sums.moment) / sums.mass
    return Slopes(sums.peak, base, tilt, grad_logprobs)


def _to_scores(tile: Tensor, temperature: float, softcap: float | None) -> Tensor:
    if softcap:
        return tile.div_(softcap).tanh_().mul_(softcap / temperature)
    return tile if temperature == 1 else tile.div_(temperature)


def _find(targets: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """A valid column [T, 1] for each token, and whether its target is really there [T]."""
    inside = targets.clamp(0, width - 1)
    return inside[:, None], inside == targets


def tile_sums(
    tile: Tensor, targets: Tensor, temperature: float, softcap: float | None, with_entropy: bool
) -> Sums:
    """`tile` is [T, C]. `targets` [T] count from its first column.

    Without entropy, this leaves exp(score - peak) in the tile.
    """
    scores = _to_scores(tile, temperature, softcap)
    column, is_here = _find(targets, tile.shape[1])
    target = scores.gather(1, column)[:, 0].where(is_here, 0)
    peak = scores.amax(1)
    shifted = scores.sub_(peak[:, None])
    if not with_entropy:
        return Sums(peak, shifted.exp_().sum(1), torch.zeros_like(peak), target)
    weights = shifted.exp()
    return Sums(peak, weights.sum(1), shifted.mul_(weights).sum(1), target)


def tile_gradient(
    tile: Tensor, targets: Tensor, temperature: float, softcap: float | None, slopes: Slopes
) -> None:
    """Turn logits [T, C] into their gradient."""
    scores = _to_scores(tile, temperature, softcap)
    flattening = (scores * (temperature / softcap)).square_().neg_().add_(1) if softcap else None
    shifted = scores.sub_(slopes.peak[:, None])
    factor = slopes.base[:, None] / temperature
    if slopes.tilt is not None:
        factor = torch.addcmul(factor, shifted, slopes.tilt[:, None] / temperature)
    _add_hits(shifted.exp_().mul_(factor), targets, slopes.hit / temperature)
    if flattening is not None:
        tile.mul_(flattening)


def gradient_from_exp(
    tile: Tensor, tile_peak: Tensor, targets: Tensor, temperature: float, slopes: Slopes
) -> None:
    """`tile_gradient` with no cap and no entropy, from what `tile_sums` left. It saves an exp()."""
    factor = slopes.base * (tile_peak - slopes.peak).exp() / temperature
    _add_hits(tile.mul_(factor[:, None]), targets, slopes.hit / temperature)


def _add_hits(tile: Tensor, targets: Tensor, hits: Tensor) -> None:
    column, is_here = _find(targets, tile.shape[1])
    tile.scatter_add_(1, column, hits.where(is_here, 0)[:, None])

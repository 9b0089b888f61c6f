"""A loss that sums over tokens, in three matrix products.

Such a loss gives a token's upstream gradient as soon as its log-probability is known. So the
forward pass keeps one block of tokens' logits, and turns them into the gradients at once.
"""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, Unpack

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import softmax
from .head import Block, Head, Options
from .products import multiply_add
from .softmax import Slopes, Sums, no_columns, slopes

CPU_TILE = 384, 1024  # more tokens make the products faster, and each keeps a row of logits
CUDA_TILE = 1024, 32768


def summed_loss(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    loss_fn: Callable[..., Tensor] = torch.neg,
    *per_token: Tensor,
    with_entropy: bool = False,
    **options: Unpack[Options],
) -> Tensor:
    """The sum of `loss_fn(logprobs, *per_token)` over the tokens that are not masked.

    `loss_fn` gets a few tokens at a time, as vectors, and returns one loss for each. With
    `with_entropy` it is `loss_fn(logprobs, entropy, *per_token)`. Each of `per_token` has the shape
    of `targets`. Only `hidden` and `weight` get gradients, and `backward` can be called once.
    """
    head = Head(hidden, weight, targets, CUDA_TILE if hidden.is_cuda else CPU_TILE, **options)
    for tensor in per_token:
        if tensor.shape != targets.shape or tensor.requires_grad:
            raise ValueError(
                f"each per-token tensor must have the targets' shape, {list(targets.shape)}, and "
                "need no gradient. Detach it, or use token_logprobs."
            )
    loss = _Loss(loss_fn, [tensor.reshape(-1) for tensor in per_token], with_entropy)
    flat = hidden.reshape(targets.numel(), weight.shape[1])
    wanted = [tensor.requires_grad and torch.is_grad_enabled() for tensor in (hidden, weight)]
    total: Tensor = _Summed.apply(flat, weight, head, loss, wanted)  # type: ignore[no-untyped-call]
    return total


class _Loss:
    def __init__(
        self, function: Callable[..., Tensor], per_token: Sequence[Tensor], with_entropy: bool
    ) -> None:
        self.function, self.per_token, self.with_entropy = function, per_token, with_entropy

    def of(self, sums: Sums, block: Block, with_slopes: bool) -> tuple[Tensor, Slopes | None]:
        inputs = [sums.logprobs(), sums.entropy()] if self.with_entropy else [sums.logprobs()]
        with torch.set_grad_enabled(with_slopes):
            leaves = [tensor.requires_grad_(with_slopes) for tensor in inputs]
            losses = self.function(*leaves, *(tensor[block.rows] for tensor in self.per_token))
            if losses.shape != block.targets.shape:
                raise ValueError(
                    f"loss_fn returned the shape {list(losses.shape)} for {len(block.targets)} "
                    "tokens. Return one loss for each token, and take no sum or mean."
                )
            total = losses.sum()
        if not total.requires_grad:
            return total, None
        grads = torch.autograd.grad(total, leaves, materialize_grads=True)
        return total.detach(), slopes(sums, grads[0], grads[1] if self.with_entropy else None)


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, head: Head, loss: _Loss, wanted: Sequence[bool]
    ) -> Tensor:
        grad_hidden = head.like.new_zeros(hidden.shape) if wanted[0] else None
        grad_weight = head.like.new_zeros(weight.shape) if wanted[1] else None
        kept = head.like.new_empty(len(head.columns) if any(wanted) else 1, head.tile_size)
        temperature, softcap = head.scaling
        # The sums overwrite a tile with its exp(), which is all that the common gradient needs.
        needs_logits = any(wanted) and (softcap or loss.with_entropy or head.kernels is not softmax)
        total = head.like.new_zeros(())
        for block in head.blocks:
            states = head.operand(hidden, block.rows)  # [T, H]
            sums, tiles = no_columns(len(states), head.like), []
            for columns, scratch in zip(head.columns, cycle(kept)):
                tile = head.logits(states, head.operand(weight, columns), scratch)  # [T, C]
                own = head.sums(
                    tile.clone() if needs_logits else tile, block, columns, loss.with_entropy
                )
                tiles.append((columns, tile, own.peak))
                sums = sums.merge(own)
            part, slope = loss.of(head.across_ranks(sums), block, any(wanted))
            total += part
            if slope is None:
                continue
            for columns, tile, peak in tiles:
                if needs_logits:
                    head.gradient(tile, block, columns, slope)
                else:
                    targets = block.targets - columns.start
                    softmax.gradient_from_exp(tile, peak, targets, temperature, slope)
                tile = tile.to(head.operand_dtype)
                if grad_hidden is not None:
                    head.add_hidden_gradient(
                        tile, head.operand(weight, columns), block, grad_hidden
                    )
                if grad_weight is not None:
                    multiply_add(tile.T, states, grad_weight[columns])
        head.sum_over_ranks(grad_hidden)
        ctx.grads = [grad_hidden, grad_weight]
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_total: Tensor) -> tuple[Tensor | None, ...]:
        # Scaled in place and handed over, because a copy would double the largest tensor.
        grads, ctx.grads = ctx.grads, None
        if grads is None:
            raise RuntimeError(
                "summed_loss gave up its gradients in the first backward pass. For a second one, "
                "call it again, or use token_logprobs."
            )
        return (
            *(None if grad is None else grad.mul_(grad_total) for grad in grads),
            None,
            None,
            None,
        )

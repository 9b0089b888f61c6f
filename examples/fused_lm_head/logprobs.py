"""Log-probabilities for any loss. The backward pass computes each tile of logits again."""

from typing import Any, Literal, Unpack, overload

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .head import Head, Options
from .products import multiply_add
from .softmax import Sums, no_columns, slopes

CPU_TILE = 1024, 1024  # 4 MiB, which stays in the cache
CUDA_TILE = 4096, 8192  # 128 MiB, to make few launches


@overload
def token_logprobs(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    *,
    return_entropy: Literal[False] = False,
    **options: Unpack[Options],
) -> Tensor: ...
@overload
def token_logprobs(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    *,
    return_entropy: Literal[True],
    **options: Unpack[Options],
) -> tuple[Tensor, Tensor]: ...
def token_logprobs(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    *,
    return_entropy: bool = False,
    **options: Unpack[Options],
) -> Tensor | tuple[Tensor, Tensor]:
    """log_softmax(hidden[..., H] @ weight[V, H].T) at targets[...], in fp32; 0 where masked.

    With `return_entropy`, also each token's entropy. Both are differentiable, once.
    """
    head = Head(hidden, weight, targets, CUDA_TILE if hidden.is_cuda else CPU_TILE, **options)
    flat = hidden.reshape(targets.numel(), weight.shape[1])
    logprobs, entropy = _Logprobs.apply(flat, weight, head, return_entropy)  # type: ignore[no-untyped-call]
    shaped: Tensor = logprobs.view(targets.shape)
    return (shaped, entropy.view(targets.shape)) if return_entropy else shaped


class _Logprobs(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, head: Head, with_entropy: bool
    ) -> tuple[Tensor, Tensor]:
        scratch = head.like.new_empty(head.tile_size)
        logprobs, entropy = (head.like.new_zeros(len(hidden)) for _ in range(2))
        saved = head.like.new_zeros(4, len(hidden))
        for block in head.blocks:
            states = head.operand(hidden, block.rows)  # [T, H]
            sums = no_columns(len(states), head.like)
            for columns in head.columns:
                tile = head.logits(states, head.operand(weight, columns), scratch)  # [T, C]
                sums = sums.merge(head.sums(tile, block, columns, with_entropy))
            sums = head.across_ranks(sums)
            saved[:, block.rows] = torch.stack(sums)
            logprobs[block.rows], entropy[block.rows] = sums.logprobs(), sums.entropy()
        ctx.head = head
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(hidden, weight, saved)
        return logprobs, entropy

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, grad_logprobs: Tensor | None, grad_entropy: Tensor | None
    ) -> tuple[Tensor | None, Tensor | None, None, None]:
        head: Head = ctx.head
        hidden, weight, saved = ctx.saved_tensors
        if grad_logprobs is None:
            grad_logprobs = torch.zeros_like(saved[0])
        block_slopes = [
            slopes(
                Sums(*saved[:, block.rows]),
                grad_logprobs[block.rows],
                None if grad_entropy is None else grad_entropy[block.rows],
            )
            for block in head.blocks
        ]
        scratch = head.like.new_empty(head.tile_size)
        grad_hidden = head.like.new_zeros(hidden.shape) if ctx.needs_input_grad[0] else None
        grad_weight = weight.new_empty(weight.shape) if ctx.needs_input_grad[1] else None
        # Columns outermost: their rows of the weight's gradient sum in fp32, and round once.
        for columns in head.columns:
            rows = head.operand(weight, columns)  # [C, H]
            total = head.like.new_zeros(rows.shape)
            for block, slope in zip(head.blocks, block_slopes, strict=True):
                states = head.operand(hidden, block.rows)  # [T, H]
                tile = head.logits(states, rows, scratch)  # [T, C]
                head.gradient(tile, block, columns, slope)
                tile = tile.to(head.operand_dtype)
                if grad_hidden is not None:
                    head.add_hidden_gradient(tile, rows, block, grad_hidden)
                if grad_weight is not None:
                    multiply_add(tile.T, states, total)
            if grad_weight is not None:
                grad_weight[columns] = total
        if grad_weight is not None:
            grad_weight[head.width :] = 0
        head.sum_over_ranks(grad_hidden)
        return grad_hidden, grad_weight, None, None

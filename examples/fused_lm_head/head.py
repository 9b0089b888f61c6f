"""One call's checked inputs, cut into tiles.

N is the tokens, H the hidden size and V this rank's rows of the weight. A tile is T by C.
"""

import math
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, TypedDict

import torch
import torch.distributed as dist
from torch import Tensor

from . import softmax
from .products import multiply, multiply_add, operand_dtype
from .softmax import Slopes, Sums

_FLOATS = (torch.float32, torch.bfloat16, torch.float16, torch.float64)


class Options(TypedDict, total=False):
    """The keyword arguments that every entry point takes. README.md describes them."""

    mask: Tensor | None
    ignore_index: int | None
    temperature: float
    softcap: float | None
    vocab_size: int | None
    group: dist.ProcessGroup | None
    tile: tuple[int, int] | None
    backend: Literal["torch", "triton"]


@dataclass(frozen=True)
class Block:
    """Up to T tokens that are not masked."""

    rows: slice | Tensor  # among all N; a slice, which copies nothing, if no token is masked
    targets: Tensor  # [T], counted from this rank's first row of the weight


class Head:
    """Holds no hidden states and no weight, so that autograd alone decides where those live."""

    def __init__(
        self,
        hidden: Tensor,
        weight: Tensor,
        targets: Tensor,
        default_tile: tuple[int, int],
        *,
        mask: Tensor | None = None,
        ignore_index: int | None = -100,
        temperature: float = 1.0,
        softcap: float | None = None,
        vocab_size: int | None = None,
        group: dist.ProcessGroup | None = None,
        tile: tuple[int, int] | None = None,
        backend: Literal["torch", "triton"] = "torch",
    ) -> None:
        _check_tensors(hidden, weight, targets, mask)
        _check_numbers(temperature, softcap, tile)
        self.scaling = temperature, softcap
        self.group = group if group is not None and group.size() > 1 else None
        self.operand_dtype = operand_dtype(hidden, weight)
        self.like = hidden.new_empty(
            0, dtype=torch.promote_types(self.operand_dtype, torch.float32)
        )
        self.kernels = softmax if backend == "torch" else self._triton(backend)

        first, total = self._place(len(weight))
        vocab_size = total if vocab_size is None else vocab_size
        if not 0 < vocab_size <= total:
            raise ValueError(
                f"vocab_size is {vocab_size}, but the weight has {total} rows in all. Give the "
                "tokenizer's size, and `group` if the weight is one shard."
            )
        height, width = tile or default_tile
        self.width = min(max(vocab_size - first, 0), len(weight))  # the rows that are no padding
        self.columns = [slice(c, min(c + width, self.width)) for c in range(0, self.width, width)]

        flat = targets.reshape(-1).long()
        rows = _unmasked(flat, mask, ignore_index, vocab_size)
        count = len(flat if rows is None else rows)
        spans = (slice(start, start + height) for start in range(0, count, height))
        chosen = (span if rows is None else rows[span] for span in spans)
        self.blocks = [Block(some, flat[some] - first) for some in chosen]
        self.tile_size = min(height, count) * min(width, self.width)

    def _triton(self, backend: str) -> Any:
        if backend != "triton":
            raise ValueError(f"backend is {backend!r}: give 'torch' or 'triton'")
        kernels = import_module(".softmax_triton", __package__)
        can_run = self.like.is_cuda or kernels.triton.knobs.runtime.interpret
        if not can_run or self.like.dtype != torch.float32:
            raise ValueError("backend='triton' needs CUDA tensors below fp64: use backend='torch'")
        return kernels

    def _gather(self, tensor: Tensor) -> list[Tensor]:
        """From each rank of the group, in order."""
        if self.group is None:
            return [tensor]
        parts = [torch.empty_like(tensor) for _ in range(self.group.size())]
        dist.all_gather(parts, tensor, group=self.group)
        return parts

    def _place(self, rows: int) -> tuple[int, int]:
        """Where this rank's rows start in the whole vocabulary, and its size."""
        if self.group is None:
            return 0, rows
        sizes = torch.cat(self._gather(torch.tensor([rows], device=self.like.device))).tolist()
        return sum(sizes[: self.group.rank()]), sum(sizes)

    def operand(self, tensor: Tensor, rows: slice | Tensor) -> Tensor:
        return tensor[rows].to(self.operand_dtype)

    def logits(self, hidden: Tensor, weight: Tensor, scratch: Tensor) -> Tensor:
        """[T, H] and [C, H] give [T, C], in the front of `scratch`."""
        shape = len(hidden), len(weight)
        return multiply(hidden, weight.T, scratch[: math.prod(shape)].view(shape))

    def sums(self, tile: Tensor, block: Block, columns: slice, with_entropy: bool) -> Sums:
        targets = block.targets - columns.start
        sums: Sums = self.kernels.tile_sums(tile, targets, *self.scaling, with_entropy)
        return sums

    def across_ranks(self, sums: Sums) -> Sums:
        """Merged in rank order, so that every rank gets the same bits."""
        first, *others = (Sums(*part) for part in self._gather(torch.stack(sums)))
        for other in others:
            first = first.merge(other)
        return first

    def gradient(self, tile: Tensor, block: Block, columns: slice, slopes: Slopes) -> None:
        self.kernels.tile_gradient(tile, block.targets - columns.start, *self.scaling, slopes)

    def add_hidden_gradient(
        self, gradient: Tensor, weight: Tensor, block: Block, total: Tensor
    ) -> None:
        """total[N, H] += gradient[T, C] @ weight[C, H], in the block's rows."""
        if isinstance(block.rows, slice):
            multiply_add(gradient, weight, total[block.rows])
        else:
            part = multiply(gradient, weight, total.new_empty(len(gradient), total.shape[1]))
            total.index_add_(0, block.rows, part)

    def sum_over_ranks(self, grad_hidden: Tensor | None) -> None:
        """Each rank has seen only its own columns."""
        if self.group is not None and grad_hidden is not None:
            dist.all_reduce(grad_hidden, group=self.group)


def _check_tensors(hidden: Tensor, weight: Tensor, targets: Tensor, mask: Tensor | None) -> None:
    if hidden.dim() < 1 or weight.dim() != 2 or hidden.shape[-1] != weight.shape[1]:
        raise ValueError(
            f"hidden must be [..., H] and weight [V, H], but they are {list(hidden.shape)} and "
            f"{list(weight.shape)}. Transpose a weight that is [H, V]."
        )
    for name, tensor in (("targets", targets), ("mask", mask)):
        if tensor is not None and tensor.shape != hidden.shape[:-1]:
            raise ValueError(
                f"{name} has the shape {list(tensor.shape)}, but hidden has tokens of the shape "
                f"{list(hidden.shape[:-1])}. Check the order of batch and sequence."
            )
    if hidden.dtype not in _FLOATS or weight.dtype not in _FLOATS:
        raise TypeError(
            f"hidden is {hidden.dtype} and weight {weight.dtype}: give fp32, bf16, fp16 or fp64"
        )
    if targets.is_floating_point() or targets.is_complex() or targets.dtype == torch.bool:
        raise TypeError(f"targets must be token ids of an integer type, not {targets.dtype}")
    devices = {str(t.device) for t in (hidden, weight, targets, mask) if t is not None}
    if len(devices) > 1:
        raise ValueError(f"the tensors are on {' and '.join(sorted(devices))}: move them to one")


def _check_numbers(temperature: float, softcap: float | None, tile: tuple[int, int] | None) -> None:
    for name, value in (("temperature", temperature), ("softcap", softcap)):
        if value is not None and not 0 < value < math.inf:
            raise ValueError(
                f"{name} must be above 0 and finite, not {value}. Leave it out for none."
            )
    if tile is not None and (len(tile) != 2 or min(tile) < 1):
        raise ValueError(f"tile must be (tokens, columns), both at least 1, not {tile}")


def _unmasked(
    targets: Tensor, mask: Tensor | None, ignore_index: int | None, vocab_size: int
) -> Tensor | None:
    """The rows to compute, or None for all. Only their targets must be valid."""
    keep = torch.ones_like(targets, dtype=torch.bool) if mask is None else mask.reshape(-1) != 0
    if ignore_index is not None:
        keep &= targets != ignore_index
    wrong = targets[keep & ((targets < 0) | (targets >= vocab_size))]
    if len(wrong):
        raise ValueError(
            f"the target {int(wrong[0])} is out of range for a vocabulary of {vocab_size}. Mask "
            "such tokens, or give `group` if the weight is one shard."
        )
    rows = keep.nonzero()[:, 0]
    return None if len(rows) == len(targets) else rows

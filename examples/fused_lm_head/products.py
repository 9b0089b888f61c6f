"""Matrix products that accumulate in fp32, whatever the operands' precision."""

import torch
from torch import Tensor


def operand_dtype(hidden: Tensor, weight: Tensor) -> torch.dtype:
    """Only CUDA multiplies 16-bit operands into fp32. Elsewhere each tile is widened first."""
    dtype = torch.promote_types(hidden.dtype, weight.dtype)
    return dtype if hidden.is_cuda else torch.promote_types(dtype, torch.float32)


def multiply(left: Tensor, right: Tensor, out: Tensor) -> Tensor:
    if left.dtype == out.dtype:
        return torch.mm(left, right, out=out)
    return torch.mm(left, right, out.dtype, out=out)


def multiply_add(left: Tensor, right: Tensor, out: Tensor) -> Tensor:
    if left.dtype == out.dtype:
        return out.addmm_(left, right)
    return out.add_(multiply(left, right, torch.empty_like(out)))

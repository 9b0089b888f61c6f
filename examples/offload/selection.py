"""Which saved tensors may leave their device."""

import torch
from torch import Tensor

# Autograd nodes that only cast, copy or rearrange, by the part of their name before "Backward".
_REARRANGING = {
    *("ToCopy", "Clone", "Alias", "View", "UnsafeView", "ReshapeAlias", "Expand", "AsStrided"),
    *("T", "Transpose", "Permute", "Squeeze", "Unsqueeze"),
    *("Slice", "Select", "Split", "SplitWithSizes", "Unbind"),
}


def is_plain(tensor: Tensor) -> bool:
    """Whether one storage, strides and an offset say all that there is to say about it."""
    return (
        type(tensor) is Tensor
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor._is_zerotensor())
    )


def must_stay(tensor: Tensor) -> bool:
    """Whether it is a parameter or a marked tensor, or a view or a cast of one."""
    base = tensor if tensor._base is None else tensor._base
    return any(
        isinstance(candidate, torch.nn.Parameter)
        or getattr(candidate, "_do_not_offload", False)  # Megatron's mark_not_offload
        or not getattr(candidate, "offloading_activation", True)  # and its mark_not_offloadable
        for candidate in (tensor, base, _cast_from(base))
    )


def _cast_from(tensor: Tensor) -> Tensor | None:
    """The leaf behind a chain of casts and views, such as autocast's copy of a weight."""
    node = tensor.grad_fn
    while node is not None and node.name().partition("Backward")[0] in _REARRANGING:
        node = node.next_functions[0][0]
    return getattr(node, "variable", None)

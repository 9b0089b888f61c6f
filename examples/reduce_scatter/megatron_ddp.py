"""Puts this collective behind the FP32 accumulation switch of Megatron's own DDP."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from .collective import reduce_scatter_fp32


@contextmanager
def megatron_switch(*, chunked: bool = True) -> Iterator[None]:
    """Build and train Megatron's DDP inside this, with `reduce_scatter_with_fp32_accumulation`.

    The switch then selects `reduce_scatter_fp32`, or without `chunked` Megatron's own collective.
    Megatron keeps that choice in a global, for every model of the process. Leaving undoes it.
    """
    buffers = vars(import_module("megatron.core.distributed.param_and_grad_buffer"))
    selected, in_use = "reduce_scatter_with_fp32_accumulation", "dist_reduce_scatter_func"
    before = {name: buffers[name] for name in (selected, in_use)}
    if chunked:
        buffers[selected] = reduce_scatter_fp32
    try:
        yield
    finally:
        buffers.update(before)

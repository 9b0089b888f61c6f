"""The reduce-scatter: each rank fetches its shard from all ranks, a chunk at a time, and sums it.

N is the number of ranks, S the elements of a shard, and C those of a shard's chunk.
"""

from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import Tensor

from .transport import Exchange, Handle, launch

DTYPES = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
CPU_CHUNK_BYTES = 3 * 2**20
CUDA_CHUNK_BYTES = 32 * 2**20


def reduce_scatter_fp32(
    output: Tensor,
    input: Tensor,
    *,
    group: dist.ProcessGroup | None = None,
    async_op: bool = False,
    op: dist.ReduceOp | dist.ReduceOp.RedOpType = dist.ReduceOp.SUM,
    chunk_bytes: int | None = None,
) -> Handle | None:
    """Sum `input` [N * S] over the ranks in fp32, and round this rank's shard into `output` [S].

    Tensors of any shape are read in row-major order. `op` is SUM or AVG. `chunk_bytes` is how much
    of the input one exchange carries. All ranks must give the same size, dtype and options.
    With `async_op`, leave both tensors alone until the handle has completed.
    """
    group = member_group(group)
    _check(output, input, group.size(), op, chunk_bytes)

    def job(exchange: Exchange) -> list[Tensor]:
        shards = input.contiguous().view(group.size(), output.numel())  # [N, S]
        in_place = _can_write_early(output, shards, group.rank())
        result = output.view(-1) if in_place else input.new_empty(output.numel())  # [S]
        sum_shards(result, shards, exchange, op == dist.ReduceOp.AVG, chunk_bytes)
        if not in_place:
            output.copy_(result.view(output.shape))
        return [output]  # what the futures of torch's collectives hold

    handle = launch(job, group, output, input)
    if async_op:
        return handle
    handle.wait()
    return None


def sum_shards(
    result: Tensor, shards: Tensor, exchange: Exchange, average: bool, chunk_bytes: int | None
) -> None:
    """Send row r of `shards` [N, S] to rank r, and sum the rows that arrive into `result` [S]."""
    ranks, length = shards.shape
    if length == 0:
        return
    chunk_bytes = chunk_bytes or (CUDA_CHUNK_BYTES if shards.is_cuda else CPU_CHUNK_BYTES)
    # Whole vectors: `torch.sum` adds the columns that are left over in another order.
    width = min(length, max(chunk_bytes // (ranks * shards.itemsize) // 128, 1) * 128)
    inboxes = shards.new_empty(2, ranks, width)  # one fills while the other is summed
    wide = torch.promote_types(shards.dtype, torch.float32)
    # A CPU sum widens its input first. Doing that here saves it an allocation for each chunk.
    needs_widening = shards.dtype != wide and not shards.is_cuda
    widened = shards.new_empty(ranks, width, dtype=wide) if needs_widening else None
    totals = shards.new_empty(width, dtype=wide)

    def fetch(start: int) -> tuple[Tensor, Callable[[], object]]:
        outgoing = shards[:, start : start + width]  # [N, C]
        incoming = inboxes[start // width % 2, :, : outgoing.shape[1]]  # [N, C]
        return incoming, exchange(incoming.unbind(), outgoing.unbind())

    ahead = fetch(0)
    for start in range(0, length, width):
        rows, wait = ahead
        if start + width < length:
            ahead = fetch(start + width)
        wait()
        count = rows.shape[1]
        if widened is not None:
            rows = widened[:, :count].copy_(rows)
        total = torch.sum(rows, 0, dtype=wide, out=totals[:count])  # [C]
        if average:
            total /= ranks
        result[start : start + count] = total  # the only rounding to 16 bits


def member_group(group: dist.ProcessGroup | None) -> dist.ProcessGroup:
    """The given group or the default one, which this rank must belong to."""
    if dist.get_rank(group) < 0:
        raise ValueError(f"rank {dist.get_rank()} is not in the group: call on its members only")
    return group or dist.distributed_c10d._get_default_group()


def _can_write_early(output: Tensor, shards: Tensor, rank: int) -> bool:
    """Whether a chunk of the output can be written while later chunks are still to be sent."""
    start, first = output.data_ptr(), shards.data_ptr()
    is_apart = start + output.nbytes <= first or first + shards.nbytes <= start
    return output.is_contiguous() and (is_apart or start == shards[rank].data_ptr())


def _check(output: Tensor, input: Tensor, ranks: int, op: object, chunk_bytes: object) -> None:
    for name, tensor in (("output", output), ("input", input)):
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
            kind = getattr(tensor, "layout", type(tensor).__name__)
            raise TypeError(f"{name} is a {kind}: give one dense tensor")
    if input.dtype not in DTYPES:
        raise TypeError(f"input has dtype {input.dtype}: give bf16, fp16, fp32 or fp64")
    if output.dtype != input.dtype:
        raise TypeError(f"output has dtype {output.dtype}: give it the input's, {input.dtype}")
    if output.device != input.device or input.device.type not in ("cpu", "cuda"):
        raise ValueError(
            f"output is on {output.device} and input on {input.device}: "
            "put both on the CPU or on one CUDA device"
        )
    if input.numel() != ranks * output.numel():
        raise ValueError(
            f"input has {input.numel()} elements, but {ranks} ranks with an output of size "
            f"{output.numel()} need {ranks * output.numel()}: pad the input to a multiple of "
            f"{ranks}, and give an output of one shard"
        )
    if not any(op == known for known in (dist.ReduceOp.SUM, dist.ReduceOp.AVG)):
        raise ValueError(f"op is {getattr(op, 'op', op)!r}: give ReduceOp.SUM or ReduceOp.AVG")
    if chunk_bytes is not None and not (isinstance(chunk_bytes, int) and chunk_bytes > 0):
        raise ValueError(f"chunk_bytes is {chunk_bytes!r}: give a positive integer, or None")

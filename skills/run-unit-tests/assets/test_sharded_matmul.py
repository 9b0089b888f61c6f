"""A distributed test to copy into tests/unit_tests/. Every rank runs the whole file.

With GPUs it takes its group from Megatron-LM, on NCCL. Without, it needs only torch and uses gloo.
"""

import os
from collections.abc import Iterator

import pytest
import torch
import torch.distributed as dist

TP = 2
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# Every rank gets the same answer here. A skip on one rank would leave the others waiting for it.
pytestmark = pytest.mark.skipif(
    int(os.environ.get("WORLD_SIZE", "1")) % TP != 0, reason=f"needs a multiple of {TP} ranks"
)


@pytest.fixture(scope="module")
def group() -> Iterator[dist.ProcessGroup]:
    """This rank's tensor-parallel group."""
    if DEVICE == "cuda":
        from megatron.core import parallel_state
        from tests.unit_tests.test_utilities import Utils  # type: ignore[import-not-found]

        Utils.initialize_model_parallel(tensor_model_parallel_size=TP)
        yield parallel_state.get_tensor_model_parallel_group()
        # This keeps the default group, which the session's later tests share.
        Utils.destroy_model_parallel()
    else:
        dist.init_process_group("gloo")
        yield dist.new_subgroups(TP)[0]  # type: ignore[no-untyped-call]
        dist.barrier()  # or a fast rank closes its sockets under a slow one
        dist.destroy_process_group()


def sharded_matmul(x: torch.Tensor, weight: torch.Tensor, group: dist.ProcessGroup) -> torch.Tensor:
    """The code under test: x[B, H/TP] and weight[H/TP, O] on each rank give the whole [B, O]."""
    result = x @ weight
    dist.all_reduce(result, group=group)
    return result


@pytest.mark.parametrize("batch", [1, 5])
def test_shards_add_up_to_the_whole_product(group: dist.ProcessGroup, batch: int) -> None:
    # One seed gives every rank the same whole tensors, so each can compute the reference alone.
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(batch, 8, generator=generator, dtype=torch.float64).to(DEVICE)
    weight = torch.randn(8, 3, generator=generator, dtype=torch.float64).to(DEVICE)
    mine = dist.get_rank(group)

    result = sharded_matmul(x.chunk(TP, dim=1)[mine], weight.chunk(TP, dim=0)[mine], group)

    # Assert after the last collective: a rank that fails before it leaves the others waiting.
    torch.testing.assert_close(result, x @ weight)

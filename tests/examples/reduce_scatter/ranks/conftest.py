from collections import defaultdict
from dataclasses import dataclass

import pytest
import torch
import torch.distributed as dist
from megatron_examples import ranks


@dataclass
class Case:
    input: torch.Tensor
    output: torch.Tensor
    expected: torch.Tensor

    def is_done(self):
        return self.output.equal(self.expected)


@pytest.fixture(scope="session")
def groups(process_group):
    """By size. The smaller ones leave out rank 0, so their ranks differ from the world's."""
    assert dist.get_world_size() == 4
    return {4: None, **{size: dist.new_group(list(range(4 - size, 4))) for size in (1, 2, 3)}}


@pytest.fixture(scope="session")
def gloo(process_group):
    return dist.new_group(backend="gloo")


@pytest.fixture
def make_case(process_group):
    """Each rank makes all ranks' inputs, and so knows the sum without a collective."""
    generators = defaultdict(lambda: torch.Generator().manual_seed(0))  # one for each group

    def make(length=1000, group=None, dtype=torch.bfloat16, divisor=1):
        size, rank = dist.get_world_size(group), dist.get_rank(group)
        device = "cpu" if dist.get_backend(group) == "gloo" else ranks.device()
        inputs = torch.randn(size, size, length, generator=generators[group], dtype=torch.float64)
        inputs = inputs.to(device, dtype)
        total = sum(inputs[:, rank].to(torch.promote_types(dtype, torch.float32)))
        expected = (total / divisor).to(dtype)
        return Case(inputs[rank].flatten(), torch.full_like(expected, 99), expected)

    return make

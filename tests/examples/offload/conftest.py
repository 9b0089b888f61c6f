import pytest
import torch
from megatron_examples.offload import FileTier, Offload, PinnedTier

ON_GPU = [pytest.param(("cuda", tier), marks=pytest.mark.gpu) for tier in (FileTier, PinnedTier)]


@pytest.fixture(params=[("cpu", FileTier), *ON_GPU], ids=lambda p: f"{p[0]}-{p[1].__name__}")
def offload(request):
    device, tier = request.param
    torch.manual_seed(0)
    with torch.device(device):
        yield Offload(tier(), min_bytes=64)


class Save(torch.autograd.Function):
    @staticmethod
    def forward(ctx, anchor, *tensors):
        ctx.save_for_backward(*tensors)
        return anchor.clone()


@pytest.fixture
def save():
    """Makes an output whose `grad_fn.saved_tensors` unpacks the given tensors."""
    return lambda *tensors: Save.apply(torch.zeros((), requires_grad=True), *tensors)


@pytest.fixture
def round_trip(save):
    def round_trip(offload, *tensors):
        with offload:
            output = save(*tensors)
        return output.grad_fn.saved_tensors

    return round_trip

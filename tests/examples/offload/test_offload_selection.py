"""What stays on its device."""

import pytest
import torch
from megatron_examples.offload import Offload

EDITED = "modified by an inplace operation"


class Subclass(torch.Tensor):
    pass


def weight():
    return torch.nn.Parameter(torch.ones(8, 8))


STAYING = {
    "parameter": weight,
    "transposed parameter": lambda: weight().t(),
    "view of a frozen parameter": lambda: weight().requires_grad_(False)[1:],
    "view of a cast parameter": lambda: weight().bfloat16().t(),
    "cast of a view of a parameter": lambda: weight()[1:].t().double(),
    "small": lambda: torch.ones(15),
    "small slice": lambda: torch.ones(8, 8)[0],
    "expanded scalar": lambda: torch.ones(()).expand(64),
    "empty": lambda: torch.ones(0, 64),
    "meta": lambda: torch.ones(64, device="meta"),
    "subclass": lambda: torch.ones(64).as_subclass(Subclass),
    "sparse": lambda: torch.ones(8, 8).to_sparse(),
    "csr": lambda: torch.ones(8, 8).to_sparse_csr(),
    "jagged": lambda: torch.nested.nested_tensor([torch.ones(64)], layout=torch.jagged),
}


@pytest.mark.filterwarnings("ignore:.*(beta|prototype)")
@pytest.mark.parametrize("kind", STAYING)
def test_what_stays_is_still_checked_for_edits(offload, save, kind):
    tensor = STAYING[kind]()
    with offload:
        output = save(tensor)
    (got,) = output.grad_fn.saved_tensors
    assert (offload.stored_bytes, got.layout, got.numel()) == (0, tensor.layout, tensor.numel())
    with torch.no_grad():
        tensor.zero_()
    with pytest.raises(RuntimeError, match=EDITED):
        _ = output.grad_fn.saved_tensors


@pytest.mark.filterwarnings("ignore:.*prototype")
def test_a_nested_tensor_with_no_shape_stays_and_is_checked_too(offload):
    with offload:
        output = torch.nested.as_nested_tensor([weight(), weight()[1:]]).relu()
    assert output.grad_fn._saved_result.is_nested
    output.detach().mul_(2)
    with pytest.raises(RuntimeError, match=EDITED):
        _ = output.grad_fn._saved_result


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantized_and_symbolic_zero_tensors_stay(offload, round_trip):
    quantized = torch.quantize_per_tensor(torch.ones(64), 0.5, 0, torch.qint8)
    got, zeros = round_trip(offload, quantized, torch._efficientzerotensor(64))
    assert (offload.stored_bytes, got.q_scale(), zeros.sum()) == (0, 0.5, 0)


def test_an_activation_computed_from_a_parameter_alone_is_offloaded(offload, round_trip):
    round_trip(offload, torch.nn.functional.embedding(torch.arange(4), weight()))
    assert offload.stored_bytes == 4 * 8 * 4


def test_keep_covers_every_alias_of_a_storage(offload, round_trip):
    table = weight()
    keeping = Offload(offload.tier, min_bytes=64, keep=[table])
    round_trip(keeping, table.data, table.detach().t(), torch.ones(16))
    assert keeping.stored_bytes == 64


def test_a_parameter_whose_data_is_swapped_before_backward_is_read_anew(offload, save):
    parameter = weight()
    with offload:
        output = save(parameter)
    parameter.data = torch.zeros(8, 8)  # as sharded optimizers do
    assert output.grad_fn.saved_tensors[0].sum() == 0

"""Autograd cannot tell that a tensor was offloaded, on any tier."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from megatron_examples.offload import FileTier, Offload
from torch.utils.checkpoint import checkpoint

EDITED = "modified by an inplace operation"


def leaf():
    return torch.randn(8, 8, requires_grad=True)


def assert_same_gradients(offload, loss_of, inputs):
    results = []
    for context in (nullcontext(), offload):
        torch.manual_seed(1)
        with context:
            loss = loss_of()
        results.append(torch.autograd.grad(loss, inputs))
    assert offload.stored_bytes > 0
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("autocast", [False, True])
def test_a_transformer_layer_has_bit_equal_gradients(offload, autocast):
    layer, x = torch.nn.TransformerEncoderLayer(16, 2, 32), torch.randn(8, 4, 16)

    def loss():
        with torch.autocast(x.device.type, enabled=autocast):
            return layer(x).sin().sum()

    assert_same_gradients(offload, loss, list(layer.parameters()))


def test_an_lstm_cell_that_edits_parts_of_one_storage_has_bit_equal_gradients(offload):
    cell, x = torch.nn.LSTMCell(8, 8), leaf()
    assert_same_gradients(offload, lambda: cell(x)[0].sum(), [x, *cell.parameters()])


def test_views_of_one_storage_are_stored_once_and_keep_their_geometry(offload, round_trip):
    x = torch.randn(8, 8)
    views = [x, x.t(), x[2:, 1::2], x[3].expand(5, 8), x.flatten().unfold(0, 6, 2)]
    views += [x.view(torch.int16)[1:], x.detach()]
    restored = round_trip(offload, *views)
    assert offload.stored_bytes == x.nbytes
    assert len({tensor.untyped_storage().data_ptr() for tensor in [x, *restored]}) == 2
    for got, view in zip(restored, views, strict=True):
        assert (got.stride(), got.storage_offset()) == (view.stride(), view.storage_offset())
        assert torch.equal(got, view)


def test_an_output_that_the_next_operation_also_saves_is_stored_once(offload):
    x = leaf()
    with offload:
        x.exp().t().sin()
    assert offload.stored_bytes == x.nbytes


@pytest.mark.parametrize(
    "name", ["bool", "int64", "float8_e4m3fn", "float16", "bfloat16", "float64", "complex64"]
)
def test_every_dtype_comes_back_bit_for_bit(offload, round_trip, name):
    dtype = getattr(torch, name)
    bits = torch.randint(2 if dtype is torch.bool else 256, (128,), dtype=torch.uint8)
    (got,) = round_trip(offload, bits.view(dtype))
    assert (got.dtype, offload.stored_bytes) == (dtype, 128)
    assert torch.equal(got.view(torch.uint8), bits)


def test_lazy_conjugation_and_negation_come_back(offload, round_trip):
    z = torch.randn(32, dtype=torch.complex64)
    conjugate, negative = round_trip(offload, z.conj(), z.conj().imag)
    assert offload.stored_bytes > 0
    assert torch.equal(conjugate, z.conj())
    assert torch.equal(negative, -z.imag)


def test_a_new_tensor_at_an_old_address_is_stored_anew(offload, save):
    memory = bytearray(64)
    with offload:
        outputs = [save(torch.frombuffer(memory, dtype=torch.uint8).fill_(n)) for n in range(3)]
    assert [int(output.grad_fn.saved_tensors[0][0]) for output in outputs] == [0, 1, 2]


@pytest.mark.parametrize("edit", [torch.Tensor.neg_, lambda x: setattr(x, "data", -x)])
def test_a_tensor_that_changed_is_stored_anew(offload, save, edit):
    x = torch.ones(32)
    with offload:
        outputs = [save(x)]
        edit(x)
        outputs.append(save(x))
    assert outputs[1].grad_fn.saved_tensors[0].sum() == -32


def test_a_buffer_refilled_behind_autograd_is_stored_anew_in_the_next_block(
    offload, save, round_trip
):
    x = torch.ones(32)
    with offload:
        first = save(x)
    x.data.zero_()
    assert round_trip(offload, x)[0].sum() == 0
    assert first.grad_fn.saved_tensors[0].sum() == 32


@pytest.mark.parametrize("alias", [lambda x: x, lambda x: x[0], torch.Tensor.detach])
def test_an_in_place_edit_raises_even_after_the_memory_is_freed(offload, alias):
    hidden = leaf() * 2
    memory = weakref.ref(hidden.untyped_storage())
    with offload:
        loss = hidden.t().sin().sum()
    other = alias(hidden)
    del hidden
    other.add_(1)
    del other
    assert memory() is None
    with pytest.raises(RuntimeError, match=rf"shape \[8, 8\].*{EDITED}.*Edit a clone"):
        loss.backward()


STEPS = [
    *(torch.sin, torch.exp, torch.t, torch.clone, torch.Tensor.detach),
    *(torch.Tensor.exp_, torch.Tensor.sin_, torch.Tensor.neg_),
    *(lambda x: x[1:], lambda x: x * x, lambda x: x[:1].expand_as(x) * x),
]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=2, max_size=7),
    st.sampled_from([1, 200, 1000]),
)
def test_any_program_gives_the_gradient_or_the_error_that_it_gives_without_hooks(steps, min_bytes):
    def outcome(context):
        x = torch.linspace(-2, 0, 64).view(8, 8).requires_grad_()
        values = [x.clone()]
        with context:
            for step, index in steps:
                values.append(step(values[index % len(values)]))
        try:
            sum(value.sum() for value in values).backward()
        except RuntimeError as error:
            return EDITED if EDITED in str(error) else str(error)
        return x.grad.view(torch.int32).tolist()

    assert outcome(Offload(FileTier(), min_bytes=min_bytes)) == outcome(nullcontext())


def test_a_retained_graph_runs_again_and_on_another_thread(offload):
    x = leaf()
    with offload:
        loss = (x * 2).sin().sum()
    (first,) = torch.autograd.grad(loss, x, retain_graph=True)
    with ThreadPoolExecutor() as pool:
        (second,) = pool.submit(torch.autograd.grad, loss, x).result()
    assert torch.equal(first, second)
    assert torch.equal(first, (x * 2).cos() * 2)


def test_double_backward_has_bit_equal_gradients(offload):
    x = leaf()

    def penalty():
        (gradient,) = torch.autograd.grad((x @ x).tanh().sum(), x, create_graph=True)
        return gradient.square().sum()

    assert_same_gradients(offload, penalty, [x])


def test_an_edit_between_backward_and_double_backward_raises(offload):
    x = leaf()
    hidden = x * 2
    with offload:
        loss = hidden.sin().sum()
    (gradient,) = torch.autograd.grad(loss, x, create_graph=True)
    hidden.add_(1)
    with pytest.raises(RuntimeError, match=EDITED):
        gradient.sum().backward()


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("inside", [False, True])
def test_it_nests_with_checkpoint_either_way(offload, reentrant, inside):
    x = leaf()

    def block(hidden):
        with offload if inside else nullcontext():
            return (hidden @ hidden).sin()

    with nullcontext() if inside else offload:
        loss = checkpoint(block, x * 2, use_reentrant=reentrant).sum()
    loss.backward()
    hidden = x * 2
    assert offload.stored_bytes > 0
    assert torch.equal(x.grad, torch.autograd.grad((hidden @ hidden).sin().sum(), x)[0])


def test_a_graph_that_never_runs_backward_is_freed_without_the_garbage_collector(offload):
    gc.disable()
    try:
        with offload:
            small = leaf()[0].exp()  # it stays, and its own node saves it
        memory = weakref.ref(small.untyped_storage())
        del small
        assert memory() is None
    finally:
        gc.enable()


def test_an_exception_takes_the_hooks_off(offload):
    with suppress(KeyError), offload:
        raise KeyError
    leaf().sin()
    assert offload.stored_bytes == 0


def test_bad_options_name_the_next_step():
    with pytest.raises(TypeError, match=r"Pass FileTier\(folder\)"):
        Offload("scratch")
    with pytest.raises(ValueError, match="Pass 1"):
        Offload(min_bytes=0)

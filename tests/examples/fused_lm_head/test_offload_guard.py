"""The output layer must stay on the device, by whatever name this megatron-core has for that.

No stub here is written by hand: it would repeat the code's own mistake, and pass.
"""

from unittest import mock

import pytest
import torch
from megatron_examples.ranks import device

pytestmark = pytest.mark.megatron


@pytest.fixture
def helper(cpu_megatron):
    """`cpu_megatron` skips only if `megatron` is absent. A module that moved fails here."""
    from megatron_examples.fused_lm_head import megatron_model

    return megatron_model


@pytest.fixture
def would_offload(helper):
    """Megatron's own decision about a tensor, whichever attribute it goes by."""
    from megatron.core.pipeline_parallel import fine_grained_activation_offload as offload

    handler = mock.create_autospec(offload.ChunkOffloadHandler, instance=True)
    handler.min_offloaded_tensor_size = 0

    def decide(tensor):
        # What the tensor is and where it lies may be grounds too; only its marks should count here.
        probe = torch.empty(1, device="meta")
        vars(probe).update(vars(tensor))
        return offload.ChunkOffloadHandler.tensor_need_offloading_checker(handler, probe)

    yield decide
    offload.PipelineOffloadManager.OFFLOAD_MGR = None


@pytest.mark.parametrize("tied", [False, True], ids=["untied", "tied"])
def test_the_output_weight_is_kept_from_megatrons_offload(
    cpu_megatron, helper, would_offload, tied
):
    model = cpu_megatron.tiny_model(tied=tied)
    weight = model.shared_embedding_or_output_weight() if tied else model.output_layer.weight
    tokens = torch.zeros(1, 4, dtype=torch.long, device=device())
    helper.model_logprobs(model, *cpu_megatron.model_inputs(tokens), targets=tokens)
    assert would_offload(weight)
    model.config.fine_grained_activation_offloading = True
    helper.model_logprobs(model, *cpu_megatron.model_inputs(tokens), targets=tokens)
    assert not would_offload(weight)


def test_a_stub_of_the_real_class_refuses_the_other_releases_name(helper):
    stub = mock.create_autospec(helper.FineGrainedActivationOffloadingInterface)
    tensor = torch.zeros(1)
    helper.keep_on_device(tensor, stub)
    [(right, arguments, _)] = stub.method_calls
    [wrong] = set(helper.OPT_OUT_METHODS) - {right}
    assert arguments == (tensor,)
    with pytest.raises(AttributeError):
        getattr(stub, wrong)(tensor)


def test_knowing_only_the_wrong_name_is_an_error(helper, monkeypatch):
    real = helper.FineGrainedActivationOffloadingInterface
    [wrong] = (name for name in helper.OPT_OUT_METHODS if not hasattr(real, name))
    monkeypatch.setattr(helper, "OPT_OUT_METHODS", (wrong,))
    with pytest.raises(AttributeError, match=f"has none of {wrong}"):
        helper.keep_on_device(torch.zeros(1))

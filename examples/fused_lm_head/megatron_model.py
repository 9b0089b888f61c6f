"""Megatron-core's GPT and hybrid models, with the fused head in place of their own."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from megatron.core import tensor_parallel
from megatron.core.pipeline_parallel.fine_grained_activation_offload import (
    FineGrainedActivationOffloadingInterface,
)
from megatron.core.utils import unwrap_model
from torch import Tensor

from .head import Options
from .logprobs import token_logprobs

# Megatron-core has the first from 0.19, and the second before. No release has both.
OPT_OUT_METHODS = ("mark_not_offload", "mark_not_offloadable")


def model_logprobs(
    model: Any,
    *inputs: Any,
    targets: Tensor,
    head: Callable[..., Any] = token_logprobs,
    return_entropy: bool = False,
    **keywords: Any,
) -> Any:
    """Run `model(*inputs)`, and return the log-probabilities of `targets`. Both are [B, S].

    A keyword is the head's if `Options` has it, and otherwise the model's. `head` may be any
    function with the first arguments of `token_logprobs`, such as `summed_loss`. A pipeline stage
    that has no output layer returns its hidden states, as it always does.
    """
    options = {name: keywords.pop(name) for name in Options.__annotations__ if name in keywords}
    if return_entropy:
        options["return_entropy"] = True
    core = unwrap_model(model)
    if not core.post_process:
        return model(*inputs, **keywords)
    _check_support(core)
    layer = core.output_layer
    tied = (
        core.shared_embedding_or_output_weight()
        if core.share_embeddings_and_output_weights
        else None
    )
    if getattr(core.config, "fine_grained_activation_offloading", False):
        # Megatron marks these only while it does the post-processing itself.
        for parameter in (*layer.parameters(), *([] if tied is None else [tied])):
            keep_on_device(parameter)

    def fused(hidden: Tensor) -> Any:
        weight = layer.weight if tied is None else tied
        if layer.sequence_parallel:
            # The head already sums the gradient over the group, so this only has to split it.
            hidden = tensor_parallel.gather_from_sequence_parallel_region(
                hidden, tensor_parallel_output_grad=False, group=layer.tp_group
            )
        return head(hidden.transpose(0, 1), weight, targets, group=layer.tp_group, **options)

    def finish(
        hidden_states: Tensor, scale_logits: Callable[[Tensor], Tensor] | None = None, **_: Any
    ) -> Any:
        """`hidden_states` is [S, B, H]. MuP scales the logits, which is the same as scaling it."""
        # Through the layer, whose hooks wait for the distributed optimizer to gather its weight.
        with _replaced(layer, "forward", fused):
            return layer(scale_logits(hidden_states) if scale_logits else hidden_states)

    if "output_processor" in inspect.signature(core.forward).parameters:
        return model(*inputs, output_processor=finish, **keywords)
    with _replaced(core, "post_process", False):
        hidden = model(*inputs, **keywords)
    # A mixed-precision wrapper widens what the model returns.
    return finish(hidden.to(core.config.params_dtype), getattr(core, "_scale_logits", None))


def keep_on_device(
    tensor: Tensor, interface: type = FineGrainedActivationOffloadingInterface
) -> None:
    """Tell Megatron's fine-grained offload to leave a tensor alone."""
    for name in OPT_OUT_METHODS:
        if hasattr(interface, name):
            getattr(interface, name)(tensor)
            return
    raise AttributeError(
        f"{interface.__name__} has none of {', '.join(OPT_OUT_METHODS)}. Find what this "
        "megatron-core calls it, and add that name to OPT_OUT_METHODS."
    )


def _check_support(core: Any) -> None:
    unsupported = {
        "multi-token prediction": core.config.mtp_num_layers,
        "a deferred weight gradient": core.config.defer_embedding_wgrad_compute,
        "a bias in the output layer": core.output_layer.bias is not None,
        "an output weight that is sharded beyond TP": getattr(
            core.output_layer, "gtp_remat_size", 1
        )
        > 1,
    }
    for feature, is_on in unsupported.items():
        if is_on:
            raise ValueError(
                f"the fused head cannot do {feature}: turn it off, or use Megatron's loss"
            )


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    attributes = vars(owner)
    before = {name: attributes[name]} if name in attributes else {}
    attributes[name] = value
    try:
        yield
    finally:
        del attributes[name]
        attributes.update(before)

"""Every rank runs these, with the vocabulary sharded over all of them."""

from functools import partial

import pytest
import torch
import torch.distributed as dist
from megatron_examples.fused_lm_head import summed_loss, token_logprobs
from megatron_examples.ranks import device


@pytest.mark.parametrize("first_rows", [26, 7, 50], ids=["even", "uneven", "only padding"])
@pytest.mark.parametrize("kept", [0.0, 0.6, 1.0])
def test_shards_give_the_whole_vocabularys_result(process_group, make_case, first_rows, kept):
    case = make_case(vocab=52, below=45, device=device())
    mask = torch.rand(3, 7, generator=torch.manual_seed(0)).to(device()) < kept
    options = {"mask": mask, "temperature": 0.7, "softcap": 9.0, "vocab_size": 45}
    mine = slice(first_rows, None) if dist.get_rank() else slice(first_rows)
    *outputs, grad_hidden, grad_weight = case.reference(**options)
    case.weight = case.weight[mine]
    options |= {"group": dist.group.WORLD, "tile": (8, 10)}

    leaves = case.leaves()
    results = case.results(
        token_logprobs(*leaves, case.targets, return_entropy=True, **options), *leaves
    )
    case.check(results, [*outputs, grad_hidden, grad_weight[mine]])
    loss = summed_loss(
        *leaves,
        case.targets,
        lambda p, h, a, b: p * a + h * b,
        *case.upstream,
        with_entropy=True,
        **options,
    )
    case.check(torch.autograd.grad(loss, leaves), [grad_hidden, grad_weight[mine]])

    on_first = results[0].clone()
    dist.broadcast(on_first, 0)
    assert torch.equal(results[0], on_first)


def test_a_bad_target_fails_on_every_rank_and_hangs_none(process_group, make_case):
    case = make_case(vocab=10, device=device())
    call = partial(token_logprobs, case.hidden, case.weight, group=dist.group.WORLD)
    with pytest.raises(ValueError, match="vocabulary of 20"):
        call(case.targets + 20)
    assert call(case.targets + 10).isfinite().all()

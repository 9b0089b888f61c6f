"""Runs each scenario on three ranks of its own, and prints their exit statuses as JSON.

The ranks are forked, which saves importing torch in each. They exit as any interpreter does.
"""

import gc
import json
import os
import signal
import sys

import pytest
import torch
import torch._dynamo  # or DDP imports it in each rank
import torch.distributed as dist
from megatron_examples.reduce_scatter import hooks, reduce_scatter_fp32, transport


def start(**options):
    input = torch.ones(3 * 4096, dtype=torch.bfloat16)
    return reduce_scatter_fp32(input.new_zeros(4096), input, chunk_bytes=1, **options)


def ddp_averages_uneven_buckets(rank, store):
    weights = torch.nn.ParameterList(torch.zeros(size).bfloat16() for size in (7, 11, 9, 1))
    module = torch.nn.Sequential(weights)
    module.forward = lambda factors: torch.cat(list(weights)) @ factors
    model = torch.nn.parallel.DistributedDataParallel(module, bucket_cap_mb=1e-6)
    model.register_comm_hook(model.process_group, hooks.ddp_hook)
    torch.manual_seed(0)
    for _ in range(3):  # DDP makes its small buckets after the first step
        factors = torch.randn(3, 28).bfloat16()
        model.zero_grad()
        model(factors[rank]).backward()
        gradient = torch.cat([weight.grad for weight in weights])
        assert gradient.equal((sum(factors.float()) / 3).bfloat16())
    dist.destroy_process_group()


def peer_dies(rank, store):
    """Rank 2 dies after three chunks for rank 0 and one for rank 1. Neither may be stranded."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    model.register_comm_hook(None, hooks.ddp_hook)
    loss = model(torch.ones(2)).sum()
    if rank == 2:
        row = [torch.ones(128, dtype=torch.bfloat16)]
        world, tag = dist.group.WORLD, transport.FIRST_TAG
        for peer in (1, 0, 0, 0):
            world.send(row, peer, tag).wait()
            world.recv(row, peer, tag).wait()
        os.kill(os.getpid(), signal.SIGKILL)
    first, second = start(async_op=True), start(async_op=True)
    chained = first.get_future().then(lambda future: future.value())
    for call in (first.wait, first.wait, chained.wait, second.wait, start, loss.backward):
        with pytest.raises(RuntimeError, match="lost rank 2"):
            call()
    assert first.is_completed()
    store.set(f"told {rank}", "")
    store.wait(["told 0", "told 1"])  # neither learns of the death from the other's exit
    dist.destroy_process_group()


def exit_with_open_handles(rank, store, destroy=False):
    """Rank 0 leaves before the others have called, and they still get its part."""
    if rank:
        store.wait(["leaving"])
    handles = [start(async_op=True) for _ in range(3)]
    if destroy:
        dist.destroy_process_group()
    if rank == 0:
        store.set("leaving", "")
    else:
        assert all((handle.get_future().wait()[0] == 3).all() for handle in handles)


def destroy_with_open_handles(rank, store):
    exit_with_open_handles(rank, store, destroy=True)


def fork_rank(scenario, rank):
    if pid := os.fork():
        return pid
    signal.alarm(90)  # only keeps a broken test from hanging
    store = dist.FileStore(os.path.join(sys.argv[1], scenario.__name__))
    dist.init_process_group("gloo", store=store, rank=rank, world_size=3)
    scenario(rank, store)
    sys.exit()


if __name__ == "__main__":
    gc.freeze()  # or each rank's exit spends a second on torch's modules
    statuses = {}
    for scenario in (
        ddp_averages_uneven_buckets,
        peer_dies,
        exit_with_open_handles,
        destroy_with_open_handles,
    ):
        pids = [fork_rank(scenario, rank) for rank in range(3)]
        statuses[scenario.__name__] = [os.waitstatus_to_exitcode(os.waitpid(p, 0)[1]) for p in pids]
    print(json.dumps(statuses))

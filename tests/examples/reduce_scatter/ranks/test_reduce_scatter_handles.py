import random
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from megatron_examples.reduce_scatter import reduce_scatter_fp32


def start(case, group=None):
    return reduce_scatter_fp32(case.output, case.input, group=group, async_op=True, chunk_bytes=1)


def test_the_work_proceeds_while_the_caller_calls_nothing(make_case):
    case = make_case(5000)
    handle = start(case)
    deadline = time.monotonic() + 60  # only keeps a broken test from hanging
    while not case.is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert handle.wait()


def test_a_handle_stays_open_until_the_last_rank_calls_and_outlives_a_timeout(make_case, gloo):
    case = make_case(group=gloo)
    if dist.get_rank() == 3:
        dist.barrier(gloo)
        handle = start(case, gloo)
    else:
        handle = start(case, gloo)
        for timeout in (timedelta(milliseconds=10), 0.01):
            with pytest.raises(RuntimeError, match="timed out"):
                handle.wait(timeout)
        assert not handle.is_completed()
        assert not handle.get_future().done()
        dist.barrier(gloo)
    assert handle.wait(timedelta(0))  # torch's "no limit"
    assert handle.is_completed()
    assert case.is_done()


def test_a_second_wait_leaves_the_output_alone(make_case):
    case = make_case()
    handle = start(case)
    handle.wait()
    case.output.zero_()
    assert handle.wait(timeout=60)
    assert not case.output.any()


def test_open_handles_mix_with_the_callers_own_collectives(make_case, groups):
    rank, opened = dist.get_rank(), []
    order = random.Random(rank)
    for index in range(6):
        for group in (None, groups[3]) if rank else (None,):
            case, blocking = make_case(2000 + index, group), make_case(300, group)
            opened.append((case, start(case, group)))
            time.sleep(order.random() / 200)  # the ranks are at different chunks
            count = case.input.new_ones(1)
            dist.all_reduce(count, group=group)
            assert count == dist.get_world_size(group)
            dist.barrier(group)
            if index % 3 == 2:
                reduce_scatter_fp32(blocking.output, blocking.input, group=group)
                assert blocking.is_done()
    order.shuffle(opened)
    for case, handle in opened:
        handle.wait()
        assert case.is_done()


def test_the_callers_own_messages_are_not_taken_for_chunks(make_case, gloo):
    case, rank = make_case(5000, gloo), dist.get_rank()
    handle = start(case, gloo)
    received = torch.zeros(1)
    sending = dist.isend(torch.tensor([rank + 1.0]), rank ^ 1, gloo)
    dist.recv(received, rank ^ 1, gloo)
    sending.wait()
    handle.wait()
    assert received == (rank ^ 1) + 1
    assert case.is_done()


def test_a_call_sees_the_output_of_the_call_before(make_case):
    first = make_case(4000)
    early, late = first.output.new_empty(2, 1000)
    handle = start(first)
    reduce_scatter_fp32(early, first.output)
    handle.wait()
    reduce_scatter_fp32(late, first.expected)
    assert early.equal(late)


def test_a_callback_gets_the_output_and_may_wait_for_later_handles(make_case, gloo):
    first, second = make_case(group=gloo), make_case(group=gloo)
    if dist.get_rank() == 3:
        dist.barrier(gloo)  # so the others add their callbacks to open handles
    handles = [start(first, gloo), start(second, gloo)]

    def callback(future):
        assert all(handle.wait(60) for handle in handles)
        return future.value()[0] + second.output

    chained = handles[0].get_future().then(callback)
    if dist.get_rank() != 3:
        dist.barrier(gloo)
    assert chained.wait().equal(first.expected + second.expected)


def test_a_refused_call_sends_nothing(make_case):
    case = make_case()
    if dist.get_rank() == 1:
        with pytest.raises(ValueError, match="pad the input to a multiple of 4"):
            reduce_scatter_fp32(case.output, case.input[1:], async_op=True)
    start(case).wait(60)
    assert case.is_done()

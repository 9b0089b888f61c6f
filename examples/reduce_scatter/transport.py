"""Runs a job of many exchanges behind the caller, without disturbing its own collectives.

Collectives are matched by the order in which each rank issues them, so a thread must never issue
one on the caller's group. On CUDA no thread is needed: the call itself queues the whole job on a
side stream. On the CPU a thread runs the job with sends and receives, which gloo matches by tag.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache, partial
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

# exchange(incoming, outgoing) starts to swap one contiguous tensor with each rank, this one
# included. It returns a function that waits for the swap.
Exchange = Callable[[Sequence[Tensor], Sequence[Tensor]], Callable[[], object]]
Job = Callable[[Exchange], object]

FIRST_TAG, TAGS = 0x7F00_0000, 2**20  # far from the small tags that callers and torch use

# Each group's one worker, which runs its jobs in order and ends with it, and a job counter.
_workers: WeakKeyDictionary[dist.ProcessGroup, tuple[ThreadPoolExecutor, Iterator[int]]]
_workers = WeakKeyDictionary()


class Handle:
    """A job in progress, with the methods of `torch.distributed.Work`."""

    def __init__(self, future: Future[Any], finished: threading.Event | torch.cuda.Event) -> None:
        self._future, self._finished = future, finished

    def wait(self, timeout: timedelta | float | None = None) -> bool:
        """Wait for the result, or raise the job's error. After a timeout the job goes on.

        As in torch, a timeout of zero is no limit, and with no limit on CUDA only the current
        stream waits.
        """
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        if isinstance(self._finished, threading.Event):
            self._finished.wait(seconds or None)  # unlike the future's wait, Ctrl-C ends this one
        elif seconds:
            deadline = time.monotonic() + seconds
            while not self.is_completed() and time.monotonic() < deadline:
                time.sleep(0.001)
        if seconds and not self.is_completed():
            raise dist.DistError(
                f"reduce_scatter_fp32 timed out after {seconds} s, and is still running: "
                "check that every rank of the group made the call, or wait again"
            )
        self._future.wait()
        return True

    def is_completed(self) -> bool:
        """Whether the job has ended, well or badly. It never blocks."""
        if isinstance(self._finished, threading.Event):
            return self._future.done()
        return bool(self._finished.query())  # type: ignore[no-untyped-call]

    def get_future(self) -> Future[Any]:
        """A future of the job's result or error."""
        return self._future


def launch(job: Job, group: dist.ProcessGroup, *tensors: Tensor) -> Handle:
    """Start `job`, which works on `tensors`, after the group's earlier jobs."""
    job = torch.inference_mode()(job)  # it may then write to parameters and to inference tensors
    if tensors[0].is_cuda:
        return _on_stream(job, group, tensors)
    return _on_thread(job, group)


def _on_stream(job: Job, group: dist.ProcessGroup, tensors: Sequence[Tensor]) -> Handle:
    device = tensors[0].device
    stream = _side_stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))  # the input may still be in the making
    future: Future[Any] = Future(devices=[device])
    with torch.cuda.stream(stream):
        for tensor in tensors:
            tensor.record_stream(stream)  # or memory that the caller frees is reused too early
        future.set_result(job(partial(_all_to_all, group)))  # its users wait for this stream
        return Handle(future, stream.record_event())


@cache
def _side_stream(device: torch.device) -> Any:
    """One for all jobs, so that each reuses the scratch memory of the one before."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _all_to_all(
    group: dist.ProcessGroup, incoming: Sequence[Tensor], outgoing: Sequence[Tensor]
) -> Callable[[], object]:
    work: dist.Work = dist.all_to_all(list(incoming), list(outgoing), group, async_op=True)
    return work.wait


def _on_thread(job: Job, group: dist.ProcessGroup) -> Handle:
    if group not in _workers:
        _workers[group] = ThreadPoolExecutor(1, "reduce_scatter_fp32"), count()
    worker, numbers = _workers[group]
    # A tag for each job: what a failed one leaves behind is never taken for the next one's.
    messages = _Messages(group, FIRST_TAG + next(numbers) % TAGS)
    task = worker.submit(messages.run, job)  # Python finishes it before it exits: peers need it
    # `then` fails the future in a way that DDP's C++ sees. `set_exception` does not.
    trigger: Future[None] = Future()
    future, finished = trigger.then(lambda _: task.result()), threading.Event()
    future.add_done_callback(lambda _: finished.set())
    # The caller's callbacks get a thread of their own, so that they may wait for later jobs.
    threading.Thread(target=trigger.set_result, args=(None,), daemon=False).start()
    return Handle(future, finished)


class _Messages:
    """One job's sends and receives. After a loss it still serves the other peers, or they hang."""

    def __init__(self, group: dist.ProcessGroup, tag: int) -> None:
        self.group, self.tag = group, tag
        self.lost: dict[int, str] = {}

    def run(self, job: Job) -> object:
        result = job(self._exchange)
        if self.lost:
            peer, cause = next(iter(self.lost.items()))
            raise dist.DistError(
                f"reduce_scatter_fp32 lost rank {peer} of its group, and the output is undefined. "
                f"See that rank's log: it died, or never made the call. {cause}"
            )
        return result

    def _exchange(
        self, incoming: Sequence[Tensor], outgoing: Sequence[Tensor]
    ) -> Callable[[], object]:
        rank, size = self.group.rank(), self.group.size()
        # The group's own methods, unlike `dist.isend`, outlive `destroy_process_group`.
        works = [
            (peer, self._attempt(peer, post, [tensors[peer]], peer, self.tag))
            for post, tensors in ((self.group.recv, incoming), (self.group.send, outgoing))
            for peer in (*range(rank + 1, size), *range(rank))
        ]
        incoming[rank].copy_(outgoing[rank])
        return lambda: [self._attempt(peer, work.wait) for peer, work in works if work]

    def _attempt(self, peer: int, call: Callable[..., Any], *arguments: object) -> Any:
        if peer not in self.lost:
            try:
                return call(*arguments)
            except RuntimeError as error:
                self.lost[peer] = str(error)
        return None

"""A few gloo all-reduces that go wrong on request: failing_trainer.py FAULT RANK."""

import ctypes
import logging
import os
import signal
import sys
import time
import warnings
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.elastic.multiprocessing.errors import record

STEPS = 6


def strike(fault):
    if fault == "raise":
        raise ValueError("the batch holds a token outside the vocabulary")
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "exit":
        sys.exit(3)
    if fault in ("hang", "deaf"):
        time.sleep(600)


def log_a_caught_error():
    try:
        raise OSError("the metrics server did not answer")
    except OSError:
        logging.exception("going on without metrics")


def main(fault, culprit):
    rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if os.environ.get("SLURM_RESTART_COUNT") or os.environ.get("TORCHELASTIC_RESTART_COUNT") == "1":
        fault, culprit = os.environ["SECOND_FAULT"], 1
    if rank == 0:
        print(f"using world size: {world}, data-parallel size: {world}")
        print("  distributed_timeout_minutes ..................... 10")
        print("  error_injection_type ............................ transient_error", flush=True)
    assert fault != "assert", "the heads do not split over the tensor-parallel ranks"
    if fault == "early" and rank == culprit:
        time.sleep(2)
        raise FileNotFoundError("no tokenizer at /data/tokenizer.model")
    if fault == "deaf" and rank == culprit:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    dist.init_process_group("gloo", timeout=timedelta(seconds=30))
    group = dist.new_group(timeout=timedelta(seconds=5))
    warnings.warn("a timeout here is no error, and is retried", stacklevel=1)
    for step in range(1, 3000 if fault == "forever" else STEPS + 1):
        if step == 2 and rank == 2 and os.environ.get("CAUGHT"):
            log_a_caught_error()
        if step == 4:
            Path("training").touch()
            if rank == culprit:
                strike(fault)
        loss = torch.ones(8) / step
        dist.all_reduce(loss, group=group)
        if rank == world - 1:
            print(f" iteration {step:8}/{STEPS:8} | lm loss: {loss[0]:E} |", flush=True)
        time.sleep(3 if fault == "forever" and step > 3 else 0.2)
    dist.destroy_process_group()
    if rank == 0:
        print("[after training is done]")


if __name__ == "__main__":
    (record(main) if os.environ.get("RECORD") else main)(sys.argv[1], int(sys.argv[2]))

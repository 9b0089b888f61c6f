"""A `torch.profiler` trace for each rank."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch.distributed as dist
from torch.profiler import profile, record_function

from . import files
from .errors import RunError, on_every_rank


@contextmanager
def traced(name: str, folder: Path) -> Iterator[None]:
    """Trace the block as a span called `name`. All ranks' files exist before any rank goes on."""
    with profile() as profiler, record_function(name):
        yield
    path = folder / f"trace-rank{dist.get_rank()}.json"
    on_every_rank(lambda: files.write(path, _exported(profiler)))


def _exported(profiler: profile) -> bytes:
    """The profiler writes only to a path, so the trace is read back and checked."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "trace.json")
            profiler.export_chrome_trace(str(draft))
            trace = draft.read_bytes()
        json.loads(trace)
    except (OSError, ValueError) as error:
        raise RunError(
            f"the profiler gave no whole trace ({error}). Point TMPDIR at a folder with room."
        ) from error
    return trace

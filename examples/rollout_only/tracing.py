"""A `torch.profiler` trace for each rank."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch.distributed as dist
from torch.profiler import profile, record_function

from . import files
from .errors import on_every_rank


@contextmanager
def traced(name: str, folder: Path) -> Iterator[None]:
    """Trace the block as a span called `name`. All ranks' files exist before any rank goes on."""
    with profile(acc_events=True) as profiler, record_function(name):
        yield
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "trace.json")
        profiler.export_chrome_trace(str(draft))  # it neither syncs nor raises on a full disk
        trace = draft.read_bytes()
    on_every_rank(lambda: files.write(folder / f"trace-rank{dist.get_rank()}.json", trace))

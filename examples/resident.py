"""This process's resident memory, for the benchmarks. Linux only."""

import re
from pathlib import Path


def resident_mib(*, peak: bool = False) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", status)[0]) / 2**10


def reset_resident_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")

"""What `Offload` asks of a place that holds bytes. Bytes are a flat uint8 tensor."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

Arrival = Callable[[], Tensor]
"""Gives fetched bytes, ready to use on the device that they came from."""


class Copy(Protocol):
    """Stored bytes. Their space is given back when the last reference to this goes."""

    def fetch(self) -> Arrival:
        """Start to bring the bytes back. The result must not refer to this copy."""


class Tier(Protocol):
    device_types: tuple[str, ...]
    prefetch: int  # how many saved tensors to fetch ahead of backward

    def store(self, data: Tensor) -> Copy: ...

"""Activation offload: what autograd saves waits in pinned host memory or in a file."""

from .file_tier import FileTier
from .hooks import Offload
from .pinned_tier import PinnedTier
from .te_adapter import TEOffload, te_offload_context

__all__ = ["FileTier", "Offload", "PinnedTier", "TEOffload", "te_offload_context"]

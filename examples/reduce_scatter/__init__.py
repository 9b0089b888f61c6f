"""A reduce-scatter that sends 16-bit numbers and sums them in fp32."""

from .collective import reduce_scatter_fp32
from .transport import Handle

__all__ = ["Handle", "reduce_scatter_fp32"]

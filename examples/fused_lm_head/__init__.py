"""An LM head that gives log-probabilities without ever holding the logits whole."""

from .head import Options
from .logprobs import token_logprobs
from .summed import summed_loss

__all__ = ["Options", "summed_loss", "token_logprobs"]

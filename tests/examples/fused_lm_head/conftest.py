from dataclasses import dataclass

import pytest
import torch


@dataclass
class Case:
    """Random inputs, and what plain PyTorch makes of them in fp64."""

    hidden: torch.Tensor
    weight: torch.Tensor
    targets: torch.Tensor
    upstream: torch.Tensor  # one gradient for each token's log-probability, and one for its entropy

    def leaves(self, dtype=None):
        return [t.detach().to(dtype).requires_grad_() for t in (self.hidden, self.weight)]

    def reference(self, mask=None, temperature=1.0, softcap=None, vocab_size=None, entropy=True):
        hidden, weight = self.leaves(torch.float64)
        logits = hidden @ weight[:vocab_size].T
        if softcap:
            logits = softcap * torch.tanh(logits / softcap)
        log_p = (logits / temperature).log_softmax(-1)
        outputs = [
            log_p.gather(-1, self.targets[..., None])[..., 0],
            -(log_p.exp() * log_p).sum(-1),
        ]
        return self.results(
            [o if mask is None else o * mask for o in outputs[: 1 + entropy]], hidden, weight
        )

    def results(self, outputs, *leaves):
        loss = sum(
            (output * grad).sum() for output, grad in zip(outputs, self.upstream, strict=False)
        )
        return [*(output.detach() for output in outputs), *torch.autograd.grad(loss, leaves)]

    @staticmethod
    def check(actual, expected, tolerance=2e-5):
        """Relative to each tensor's largest value. A 16-bit result may be rounded once more."""
        for got, wanted in zip(actual, expected, strict=True):
            scale = max(1.0, wanted.abs().max().item()) if wanted.numel() else 1.0
            rounding = torch.finfo(got.dtype).eps / 2
            torch.testing.assert_close(got.double(), wanted, rtol=rounding, atol=tolerance * scale)


@pytest.fixture(scope="session")
def make_case():
    def make(
        tokens=(3, 7), size=16, vocab=53, dtype=torch.float32, device="cpu", scale=1.0, below=None
    ):
        generator = torch.Generator().manual_seed(vocab)
        hidden = (torch.randn(*tokens, size, generator=generator) * scale).to(device, dtype)
        weight = torch.randn(vocab, size, generator=generator).to(device, dtype)
        targets = torch.randint(below or vocab, tokens, generator=generator).to(device)
        return Case(
            hidden, weight, targets, torch.randn(2, *tokens, generator=generator).to(device)
        )

    return make

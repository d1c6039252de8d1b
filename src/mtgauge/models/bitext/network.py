"""The network in PyTorch, for fitting and export. Scoring runs the exported graph."""

import torch
from torch import Tensor, nn

from mtgauge.models.bitext.features import FEATURE_COUNT

_TOKEN_WIDTH = 32
_TEXT_WIDTH = 64


class Network(nn.Module):
    """Gives the log-odds that two texts translate each other. It is symmetric in the texts."""

    def __init__(self) -> None:
        super().__init__()
        self.token = nn.Linear(FEATURE_COUNT, _TOKEN_WIDTH)
        self.context = nn.Linear(3 * _TOKEN_WIDTH, _TOKEN_WIDTH)
        self.length = nn.Linear(_TOKEN_WIDTH, 2)
        self.head = nn.Sequential(
            nn.Linear(2 * (3 * _TOKEN_WIDTH + 3) + 4, _TEXT_WIDTH),
            nn.ReLU(),
            nn.Linear(_TEXT_WIDTH, _TEXT_WIDTH),
            nn.ReLU(),
            nn.Linear(_TEXT_WIDTH, 1),
        )

    def forward(self, first: Tensor, second: Tensor, is_known: Tensor) -> Tensor:
        """The texts are (batch, tokens, FEATURE_COUNT), padded with zeros. `is_known` is (batch, 1)."""
        first, second = self._pool_tokens(first), self._pool_tokens(second)
        log_ratios = 8 * (first[:, -3:] - second[:, -3:])
        forward = self.head(torch.cat([first, second, log_ratios, is_known], 1))
        return (forward + self.head(torch.cat([second, first, -log_ratios, is_known], 1)))[:, 0]

    def _pool_tokens(self, features: Tensor) -> Tensor:
        """Return the tokens' mean, maximum and last states, and three logarithmic measures of length."""
        mask = (features.abs().sum(2, keepdim=True) > 0).float()  # (batch, tokens, 1)
        states = self.token(features).relu() * mask
        padded = nn.functional.pad(states, (0, 0, 1, 1))
        states = (states + self.context(torch.cat([padded[:, :-2], states, padded[:, 2:]], 2)).relu()) * mask
        is_last = mask - nn.functional.pad(mask, (0, 0, 0, 1))[:, 1:]
        token_count = mask.sum(1)
        lengths = torch.cat([token_count, (self.length(states).sigmoid() * mask).sum(1)], 1)
        pooled = [states.sum(1) / token_count, states.amax(1), (states * is_last).sum(1)]
        return torch.cat([*pooled, (lengths + 1).log() / 2], 1)

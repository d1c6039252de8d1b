"""The head's fixed first stage, in PyTorch: views of each token, and its match in another text."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.encoders.labse import SHAPE
from mtgauge.models.aligned.examples import CONTENT

MEANING = 256
WIDTHS = [SHAPE.width, SHAPE.width, MEANING, CONTENT]
_INVERSE_TEMPERATURE = 25.0


class Views(nn.Module):
    """Fitted once, in closed form, by `training.aligned.views`."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2, SHAPE.width))
        self.register_buffer("spread", torch.ones(2, SHAPE.width))
        self.register_buffer("meaning", torch.zeros(SHAPE.width, MEANING))
        self.register_buffer("components", torch.zeros(2 * SHAPE.width, CONTENT))

    def forward(self, states: Tensor) -> Tensor:
        """From (tokens, 2, width) states of a shallow and a deep layer: three unit vectors side by side
        (each layer, and the deep one's language-independent projection), then the principal components."""
        standard = (states - self.mean) / self.spread
        layers = functional.normalize(standard, dim=-1).flatten(1)
        meaning = functional.normalize(standard[:, 1] @ self.meaning, dim=-1)
        return torch.cat([layers, meaning, standard.flatten(1) @ self.components], 1)


class Aligner(nn.Module):
    """Compares two texts that each have a token at least."""

    def forward(
        self, views: Tensor, symbols: Tensor, other_views: Tensor, other_symbols: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return each text's (tokens, features), and for each token of the first its nearest in the other."""
        pairs = zip(views.split(WIDTHS, 1)[:3], other_views.split(WIDTHS, 1)[:3], strict=True)
        equal = (symbols[:, None] == other_symbols[None]).float()
        # The encoder gives all unknown tokens one vector, which would match any two of them.
        is_comparable = ((symbols >= 0)[:, None] & (other_symbols >= 0)[None]).float().maximum(equal)
        similarity = (
            torch.stack([left @ right.T for left, right in pairs]) * is_comparable
        )  # (3, left, right)
        distance = (
            _compute_relative_positions(symbols)[:, None] - _compute_relative_positions(other_symbols)[None]
        ).abs()
        features, partners = _compute_features(similarity, equal, distance, symbols)
        return (
            features,
            _compute_features(similarity.transpose(1, 2), equal.T, distance.T, other_symbols)[0],
            partners,
        )


def _compute_relative_positions(symbols: Tensor) -> Tensor:
    """Return each token's position in its text, from 0 to 1."""
    ones = torch.ones_like(symbols, dtype=torch.float32)
    return (ones.cumsum(0) - 0.5) / ones.sum()


def _compute_features(
    similarity: Tensor, equal: Tensor, distance: Tensor, symbols: Tensor
) -> tuple[Tensor, Tensor]:
    # Between the tokens of a repeated sentence, the nearer position is chosen.
    joint = (similarity[1] + similarity[2]) / 2 - 0.02 * distance
    best, partner = joint.max(1)
    attention = (joint * _INVERSE_TEMPERATURE).softmax(0)  # Each column sums to 1.
    other_counts, self_counts = equal.sum(1), (symbols[:, None] == symbols[None]).float().sum(1)
    bigrams = functional.pad(equal, (1, 0, 1, 0)) * functional.pad(equal, (0, 1, 0, 1))
    bigram = bigrams.amax(1)  # One longer: index i is for tokens i - 1 and i.
    partner_positions = torch.cat(
        [best.new_full((1,), -1), partner.float(), torch.ones_like(joint[0]).sum()[None]]
    )
    jump = torch.tanh((partner_positions[1:] - partner_positions[:-1] - 1).abs() / 3)
    columns = [
        *similarity.amax(2).unbind(),
        (best - joint.amax(0)[partner]) * 3,
        attention.gather(1, partner[:, None])[:, 0],
        attention.sum(1).clamp(max=3) / 2,
        (other_counts / self_counts).clamp(max=1),
        other_counts.clamp(max=1),
        bigram[:-1],
        bigram[1:],
        jump[:-1],
        jump[1:],
        distance.gather(1, partner[:, None])[:, 0] * 2,
        similarity[0].gather(1, partner[:, None])[:, 0],
    ]
    return torch.stack(columns, 1), partner

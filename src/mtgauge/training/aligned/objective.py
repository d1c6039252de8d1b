"""The aligned head's losses: regression, ranking, token attribution and synthetic failures."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_RANKING_SCALE = 4.0


class Labels(NamedTuple):
    """One entry per judged row of a batch."""

    penalty: Tensor
    """log(1 + MQM points), or another scale mapped to that range."""
    weight: Tensor
    group: Tensor
    set: Tensor
    log_length: Tensor


class Calibration(nn.Module):
    """A learned scale and offset per set, so that the head does not learn the raters' strictness."""

    def __init__(self, set_count: int) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.zeros(set_count))
        self.offset = nn.Parameter(torch.zeros(set_count))
        self.per_length = nn.Parameter(torch.zeros(set_count))
        self.register_buffer("is_mqm", torch.zeros(set_count))
        self.register_buffer("is_per_word", torch.zeros(set_count))

    def forward(self, predicted: Tensor, labels: Labels) -> Tensor:
        sets = labels.set
        length = (self.per_length * self.is_per_word)[sets] * (labels.log_length - 3.4)
        return self.log_scale[sets].exp() * predicted + self.offset[sets] + length

    def compute_regularisation(self) -> Tensor:
        """Penalise the MQM sets' mean deviation from the identity, which keeps the masses in MQM points."""
        set_weights = self.is_mqm / self.is_mqm.sum().clamp(min=1)
        return (set_weights @ self.log_scale).square() + (set_weights @ self.offset).square()


def compute_regression_loss(calibrated: Tensor, labels: Labels) -> Tensor:
    return (labels.weight * (calibrated - labels.penalty).square()).mean()


def compute_ranking_loss(predicted: Tensor, labels: Labels) -> Tensor:
    """A logistic loss on pairs of translations of one source, weighted by their penalty difference."""
    gaps = (labels.penalty[:, None] - labels.penalty[None]).clamp(0, 1).sqrt()
    is_same_group = labels.group[:, None] == labels.group[None]
    weights = gaps * is_same_group * (labels.weight / is_same_group.sum(1))[:, None]
    losses = functional.softplus(_RANKING_SCALE * (predicted[None] - predicted[:, None]))
    return (weights * losses).sum() / len(gaps)


def compute_attribution_loss(masses: Tensor, row_indices: Tensor, attributions: Tensor) -> Tensor:
    """The cross-entropy of each translation's normalised token masses against `attributions`."""
    masses = masses + 1e-3
    totals = torch.zeros_like(masses).index_add(0, row_indices, masses)
    return -(attributions * (masses / totals[row_indices]).log()).sum()


def compute_failure_loss(penalties: Tensor, min_penalties: Tensor) -> Tensor:
    """A squared hinge loss that is 0 if `penalties >= min_penalties`, both in MQM points."""
    return functional.relu(min_penalties.log1p() - penalties.log1p()).square().sum()

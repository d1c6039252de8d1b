"""The cross-encoder's losses. Each takes log(1 + penalty) for each example of a batch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.training.cross.examples import TargetKind

_BOUNDED_KINDS = TargetKind.LOWER_BOUND, TargetKind.VERIFIED
_TYPICAL_LOG_LENGTH = 4.5
_RANKING_TEMPERATURE = 0.3
_MIN_LABELLED_TOKENS = 500
"""So that a batch with few labelled tokens has a lower weight than a full one."""


class Targets(NamedTuple):
    """One entry for each example."""

    values: Tensor
    kinds: Tensor
    set_indices: Tensor
    group_indices: Tensor
    weights: Tensor

    def is_kind(self, *kinds: TargetKind) -> Tensor:
        return torch.stack([self.kinds == kind for kind in kinds]).any(0)

    def is_same_group(self) -> Tensor:
        return self.group_indices[:, None] == self.group_indices


class Outputs(NamedTuple):
    log_penalties: Tensor
    """(examples,)"""
    masses: Tensor
    """(tokens,)"""
    log_probabilities: Tensor
    """(tokens, 3)"""


class Calibration(nn.Module):
    """Each set's map from log(1 + penalty) to its targets, since raters differ in strictness."""

    def __init__(self, set_count: int) -> None:
        super().__init__()
        self.log_scale, self.offset, self.length_slope = (
            nn.Parameter(torch.zeros(set_count)) for _ in range(3)
        )

    def compute_loss(self, log_penalties: Tensor, log_lengths: Tensor, targets: Targets) -> Tensor:
        log_scale, offset = self.log_scale[targets.set_indices], self.offset[targets.set_indices]
        is_mqm, is_standardised = targets.is_kind(TargetKind.MQM), targets.is_kind(TargetKind.STANDARDISED)
        # A penalty grows with length, and a rating on a fixed scale does not.
        length_term = self.length_slope[targets.set_indices] * (log_lengths - _TYPICAL_LOG_LENGTH)
        predicted = log_scale.exp() * log_penalties + offset + is_standardised * length_term
        errors = functional.huber_loss(predicted, targets.values, reduction="none", delta=1.5)
        # MQM sets are regularised towards the identity, which keeps the masses in MQM points.
        regularisation = (log_scale.square() + offset.square()) * is_mqm
        return (2 * errors * (is_mqm | is_standardised) * targets.weights + 0.15 * regularisation).mean()


def compute_bound_loss(log_penalties: Tensor, targets: Targets) -> Tensor:
    deficit = functional.relu(targets.values.clamp(min=0).log1p() - log_penalties)
    is_bounded = targets.is_kind(*_BOUNDED_KINDS)
    is_correct = targets.is_kind(TargetKind.VERIFIED) & (targets.values == 0)
    return (0.5 * deficit.square() * is_bounded + 0.25 * log_penalties.square() * is_correct).mean()


def compute_ranking_loss(log_penalties: Tensor, targets: Targets) -> Tensor:
    """A logistic loss on the pairs of a group. `weights[i, j]` is the confidence that i is worse."""
    values = targets.values
    judged = (values[:, None] - values).clamp(0, 1) * targets.is_kind(TargetKind.MQM, TargetKind.STANDARDISED)
    perturbed = (values[:, None] > 0) & (values == 0) & targets.is_kind(*_BOUNDED_KINDS)
    weights = (judged * targets.weights + 0.7 * perturbed) * targets.is_same_group()
    margins = (log_penalties - log_penalties[:, None]) / _RANKING_TEMPERATURE
    return (functional.softplus(margins) * weights).sum() / len(values)


def compute_severity_loss(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    return -(labels * log_probabilities).sum() / labels.sum().clamp(min=_MIN_LABELLED_TOKENS)


def compute_distillation_loss(student: Outputs, teacher: Outputs, targets: Targets) -> Tensor:
    errors = student.log_penalties - teacher.log_penalties
    same_group = targets.is_same_group().float()
    # Differences within a group determine the ranking, so they have an additional term.
    centred = errors - errors @ same_group / same_group.sum(0)
    severity = functional.kl_div(
        student.log_probabilities, teacher.log_probabilities, reduction="batchmean", log_target=True
    )
    masses = functional.mse_loss((student.masses + 0.01).sqrt(), (teacher.masses + 0.01).sqrt())
    return errors.square().mean() + 2 * centred.square().mean() + 5 * severity + 10 * masses

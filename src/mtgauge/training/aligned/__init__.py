"""Trains the aligned architecture: a small head on LaBSE's frozen, cached states."""

from mtgauge.training.aligned.learner import Learner, Settings

FINE_TUNING = {
    "architecture": "aligned",
    "model": {},
    "data": {"development": 0.15},
    "training": {"epochs": 6, "batch_size": 32, "rate": 3e-4, "rate_factors": {"calibration": 10}},
}
"""The default recipe when `model.start` is an ensemble or an aligned model."""

__all__ = ["FINE_TUNING", "Learner", "Settings"]

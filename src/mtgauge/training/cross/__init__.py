"""Trains and fine-tunes the cross-encoder."""

from mtgauge.training.cross.learner import Learner
from mtgauge.training.cross.settings import Settings

FINE_TUNING = {
    "architecture": "cross",
    "model": {"trained_layers": 4},
    "data": {"development": 0.15},
    "training": {
        "epochs": 2,
        "batch_size": 16,
        "rate": 1e-4,
        "rate_factors": {"calibration": 30},
        "weight_decay": 0,
        "evaluations": 1,
    },
}
"""The default recipe when `model.start` is a cross-encoder."""

__all__ = ["FINE_TUNING", "Learner", "Settings"]

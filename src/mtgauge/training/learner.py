"""The interface between an architecture and the training loop."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import polars as pl
import torch

from mtgauge.data.arrays import FloatArray
from mtgauge.training.data import Split
from mtgauge.training.recipe import Recipe


class Learner[Batch](Protocol):
    """A network and its training data. Each `training.<architecture>.Learner` implements it."""

    network: torch.nn.Module
    """Holds every parameter, including those that only the loss uses. The loop moves it to the device."""
    start_model: str | None
    """The model that is fine-tuned, if any. Its weights are kept unless training improves on them."""

    def __init__(self, recipe: Recipe[Any], split: Split, device: torch.device, cache: Path) -> None:
        """Called with PyTorch seeded, and first in rank 0, so that other ranks reuse its `cache`."""

    def build_batches(self, seed: int) -> Sequence[Batch]:
        """Return one epoch's batches as a function of `seed`. Every process builds all of them and uses a
        subset, so a batch should be lightweight, such as row indices."""

    def compute_loss(self, batch: Batch) -> torch.Tensor:
        """Return the batch's mean loss. Use only PyTorch's random generator, which is seeded per batch."""

    def predict_scores(self, rows: pl.DataFrame) -> FloatArray:
        """Score this process's shard of the development rows, which is the same in each call."""

    def export_model(self, directory: Path) -> Mapping[str, Any]:
        """Write the model's files into the empty `directory`, and return the manifest's settings."""

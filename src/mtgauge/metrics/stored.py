"""Scores that were computed elsewhere, as a metric."""

import math
from collections.abc import Mapping

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.base import MeanMetric, NoOptions
from mtgauge.metrics.registry import MetricSpec


class StoredMetric(MeanMetric):
    signature_fields = ("name", "better")
    required_inputs = ()
    description = "The mean of segment scores that were given with the input, not computed by mtgauge."
    can_run_on_cluster = False
    failure_cause = "a system has no score"

    def __init__(self, name: str, higher_is_better: bool) -> None:
        super().__init__(NoOptions())
        self._name = name
        vars(self).update(higher_is_better=higher_is_better)

    def __reduce__(self) -> tuple[type[StoredMetric], tuple[str, bool]]:  # type: ignore[override]
        return type(self), (self._name, self.higher_is_better)

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        return {"name": self._name, "better": "higher" if self.higher_is_better else "lower"}

    def compute_scores(self, segments: Segments) -> FloatArray:
        rows = segments.stored_scores or [None] * len(segments)
        return np.array([row.get(self._name) if row else math.nan for row in rows], np.float64)


def wrap_stored_scores(key: str, name: str, *, higher_is_better: bool) -> MetricSpec:
    """Return the metric that reads `name` from each row's stored scores."""
    return MetricSpec(key, "stored", StoredMetric(name, higher_is_better), {})

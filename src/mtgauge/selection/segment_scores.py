"""Segment scores for rows that do not form a test set, such as pairs of candidates."""

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import Segments
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.rows import compute_statistics, execute_locally


def score_segments(metric_spec: MetricSpec, segments: Segments, checkpoints: Checkpoints) -> FloatArray:
    """Return each row's score, or NaN if the metric cannot use its references or source."""
    metric, scores = metric_spec.metric, np.full(len(segments), np.nan)
    causes = metric.find_unscorable_rows(segments)
    if indices := [index for index in range(len(segments)) if index not in causes]:
        rows = compute_statistics(metric_spec, segments.select_rows(indices), execute_locally, checkpoints)
        scores[indices] = metric.compute_segment_scores(rows)
    return scores

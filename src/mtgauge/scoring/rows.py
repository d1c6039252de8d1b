"""Statistics rows and explanations, computed in blocks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise, starmap
from typing import Any, cast

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.marks import Explanation, Mark
from mtgauge.data.segments import Segments, Side
from mtgauge.metrics.base import ExplainingMetric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring.checkpoints import Checkpoints

Executor = Callable[[MetricSpec, Sequence[Segments]], Iterator[FloatArray]]
"""Yields each block's statistics in the blocks' order, as soon as they are ready."""

# Neural metrics batch texts of equal token length, which needs many rows; a killed run loses one block.
NEURAL_BLOCK_ROWS = 3000
BLOCK_ROWS = 24_000


def execute_locally(metric_spec: MetricSpec, blocks: Sequence[Segments]) -> Iterator[FloatArray]:
    return map(metric_spec.metric.compute_statistics, blocks)


def compute_statistics(
    metric_spec: MetricSpec, segments: Segments, executor: Executor, checkpoints: Checkpoints
) -> FloatArray:
    blocks = _split_into_blocks(metric_spec, segments)
    return np.concatenate(checkpoints.compute_blocks(metric_spec, blocks, executor, np.array))


def compute_explanations(
    metric_spec: MetricSpec, segments: Segments, checkpoints: Checkpoints
) -> list[Explanation]:
    blocks = _split_into_blocks(metric_spec, segments)
    results = checkpoints.compute_blocks(metric_spec, blocks, _explain_blocks, _decode_explanations)
    return list(chain.from_iterable(results))


def _explain_blocks(metric_spec: MetricSpec, blocks: Sequence[Segments]) -> Iterator[list[Explanation]]:
    return map(cast(ExplainingMetric, metric_spec.metric).explain_segments, blocks)


def _decode_explanations(entries: list[Any]) -> list[Explanation]:
    def decode_mark(side: Side, start: int, end: int, label: str, partner: Any, value: float | None) -> Mark:
        return Mark(side, start, end, label, partner and tuple(partner), value)

    return [Explanation(score, index, tuple(starmap(decode_mark, marks))) for score, index, marks in entries]


def _split_into_blocks(metric_spec: MetricSpec, segments: Segments) -> list[Segments]:
    """Return blocks of equal size, since a short last one would batch badly."""
    block_count = -(-len(segments) // (NEURAL_BLOCK_ROWS if metric_spec.metric.is_neural else BLOCK_ROWS))
    if block_count == 1:
        return [segments]
    bounds = (len(segments) * index // block_count for index in range(block_count + 1))
    return [segments.select_rows(range(start, end)) for start, end in pairwise(bounds)]

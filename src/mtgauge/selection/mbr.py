"""Minimum Bayes risk (MBR) decoding: each candidate's mean score with all candidates as pseudo-references."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.base import PairwiseMetric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.parallel import map_in_parallel
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.rows import BLOCK_ROWS
from mtgauge.selection.segment_scores import score_segments

Pairs = tuple[IndexArray, IndexArray]
"""The index of each pair's hypothesis, and that of its pseudo-reference."""
Search = Generator[Pairs, FloatArray, FloatArray]
"""Yields the pairs to score next and is sent their scores. It returns each candidate's expected score."""


@dataclass(frozen=True, slots=True)
class DistinctCandidates:
    """The sound candidates of one source."""

    source: str
    counts: Mapping[str, int]
    """How often each text occurs."""

    @property
    def weights(self) -> FloatArray:
        counts = np.fromiter(self.counts.values(), np.float64)
        return counts / counts.sum()


def compute_from_encodings(
    metric: PairwiseMetric[object], pools: Sequence[DistinctCandidates], config: ScoringConfig
) -> list[FloatArray]:
    """Return each pool's expected scores, with each text encoded once."""

    def compute_pool(pool: DistinctCandidates) -> FloatArray:
        encoding, weights = metric.encode_texts(list(pool.counts), pool.source, config), pool.weights
        blocks = _split_hypotheses(len(weights))
        return np.concatenate([_average_rows(metric.score_pairs(encoding, rows), weights) for rows in blocks])

    # A neural encoder already uses every core.
    return list((map if metric.is_neural else map_in_parallel)(compute_pool, pools))


def search_exhaustively(pool: DistinctCandidates) -> Search:
    weights, expected_scores = pool.weights, []
    references = np.arange(len(weights))
    for hypotheses in _split_hypotheses(len(weights)):
        scores = yield np.repeat(hypotheses, len(references)), np.tile(references, len(hypotheses))
        expected_scores.append(_average_rows(scores.reshape(len(hypotheses), -1), weights))
    return np.concatenate(expected_scores)


def run_searches(
    metric_spec: MetricSpec,
    pools: Sequence[DistinctCandidates],
    searches: Sequence[Search],
    config: ScoringConfig,
    checkpoints: Checkpoints,
) -> list[FloatArray]:
    """Return the result of each pool's search. All pools' pairs of one round are scored together."""
    requests = {index: next(search) for index, search in enumerate(searches)}
    results: dict[int, FloatArray] = {}
    while requests:
        hypotheses, references, sources = [], [], []
        for index, (hypothesis_indices, reference_indices) in requests.items():
            texts = list(pools[index].counts)
            hypotheses += [texts[i] for i in hypothesis_indices.tolist()]
            references += [(texts[i],) for i in reference_indices.tolist()]
            sources += [pools[index].source] * len(hypothesis_indices)
        scores = score_segments(metric_spec, Segments(hypotheses, references, sources, config), checkpoints)
        ends = np.cumsum([len(indices) for indices, _ in requests.values()])
        for index, pool_scores in zip(list(requests), np.split(scores, ends[:-1]), strict=True):
            try:
                requests[index] = searches[index].send(pool_scores)
            except StopIteration as stop:
                results[index] = stop.value
                del requests[index]
    return [results[index] for index in range(len(pools))]


def _split_hypotheses(text_count: int) -> list[IndexArray]:
    step = max(1, BLOCK_ROWS // text_count)
    return np.split(np.arange(text_count), range(step, text_count, step))


def _average_rows(scores: FloatArray, weights: FloatArray) -> FloatArray:
    # In a matrix product, rounding would depend on the row's index, and equal rows would not tie.
    return (scores * weights).sum(axis=1)

import random
from collections import Counter

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.base import MeanMetric, NoOptions
from mtgauge.metrics.registry import MetricSpec


class MatrixMetric(MeanMetric):
    """Looks up the score of texts that are indices, and counts the pairs of different texts."""

    is_neural = True

    def __init__(self, matrix):
        super().__init__(NoOptions())
        self.matrix, self.pairs = matrix, Counter()

    def compute_scores(self, segments):
        pairs = [
            (int(text), int(other))
            for text, (other,) in zip(segments.hypotheses, segments.references, strict=True)
        ]
        self.pairs.update(pair for pair in pairs if pair[0] != pair[1])
        return np.array([self.matrix[pair] for pair in pairs])


class LossMetric(MatrixMetric):
    higher_is_better = False


@pytest.fixture(autouse=True)
def _use_private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))


def generate_matrix(size, noise, seed=0):
    """Return the sum of a hypothesis's quality, a reference's leniency and noise."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(0.5, 0.05, (size, 1)) + rng.normal(0, 0.05, size) + rng.normal(0, noise, (size, size))
    np.fill_diagonal(matrix, 1)
    return matrix


def rerank_indices(metric, pool, **options):
    return mtgauge.rerank(
        [map(str, pool)], metric=MetricSpec("matrix", "matrix", metric, {}), mbr=True, **options
    )


@pytest.mark.parametrize(("size", "max_pairs"), [(19, 306), (33, 306), (64, 320), (65, 325), (500, 2500)])
def test_pruning_keeps_to_its_budget_and_scores_no_pair_twice(size, max_pairs):
    metric = MatrixMetric(generate_matrix(size, 0.01))
    result = rerank_indices(metric, range(size))
    assert metric.pairs.total() == len(metric.pairs) <= max_pairs
    assert result.indices == [metric.matrix.mean(axis=1).argmax()]
    assert result.scores[0] == pytest.approx(metric.matrix.mean(axis=1), abs=0.06)
    assert [notice.kind for notice in result.notices] == ["pruned"]


@pytest.mark.parametrize(("size", "exact"), [(18, False), (40, True)])
def test_few_candidates_or_exact_give_the_exhaustive_scores(size, exact):
    metric, pool = MatrixMetric(generate_matrix(size, 0.1)), [*range(size), 3, 3, 5]
    result = rerank_indices(metric, pool, exact=exact)
    assert result.scores[0] == pytest.approx(metric.matrix[np.ix_(pool, pool)].mean(axis=1))
    assert (metric.pairs.total(), result.notices) == (size * (size - 1), [])


def test_any_candidate_can_win_including_the_first_pseudo_reference():
    for winner in range(24):
        matrix = generate_matrix(24, 0.01)
        matrix[winner] = np.maximum(matrix[winner], matrix.max(axis=0, where=matrix < 1, initial=0) + 0.05)
        assert rerank_indices(MatrixMetric(matrix), range(24)).indices == [winner]


def test_duplicates_count_as_in_exhaustive_mbr():
    matrix = generate_matrix(40, 0.01)
    runner_up = np.argsort(matrix.mean(axis=1))[-8]
    pool = [*range(40), *[runner_up] * 24]
    assert matrix[np.ix_(pool, pool)].mean(axis=1).argmax() == runner_up
    assert rerank_indices(MatrixMetric(matrix), pool).indices == [runner_up]


def test_the_result_depends_on_neither_order_nor_direction():
    matrix, pool = generate_matrix(64, 0.2), random.Random(0).sample(range(64), 64)
    expected, shuffled = (rerank_indices(MatrixMetric(matrix), texts) for texts in (range(64), pool))
    assert shuffled.hypotheses == expected.hypotheses
    assert shuffled.scores[0] == [expected.scores[0][index] for index in pool]
    losses = rerank_indices(LossMetric(-matrix), range(64))
    assert (losses.indices, losses.scores[0]) == (expected.indices, [-score for score in expected.scores[0]])

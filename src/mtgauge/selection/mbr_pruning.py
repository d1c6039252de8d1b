"""Approximate MBR by correlated sequential halving, for metrics that run a network on every pair.

Each round scores the remaining candidates against the same further pseudo-references and eliminates the worse
half, so most of the budget of pairs goes to the best candidates.
"""

import math
import zlib

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.selection.mbr import DistinctCandidates, Search

MAX_EXHAUSTIVE_CANDIDATES = 18
_MIN_PAIR_BUDGET = MAX_EXHAUSTIVE_CANDIDATES * (MAX_EXHAUSTIVE_CANDIDATES - 1)
_PAIRS_PER_CANDIDATE = 5


def search_with_pruning(pool: DistinctCandidates, higher_is_better: bool) -> Search:
    """Return estimates of which the last remaining candidate's is the best.

    The budget counts pairs of different texts. The result depends only on the pool's texts and counts.
    """
    texts, weights, sign = list(pool.counts), pool.weights, 1 if higher_is_better else -1
    # A frequent text has a large weight in every mean. A hash orders the rest at random, but reproducibly.
    keys = [(-pool.counts[text], zlib.crc32(text.encode()), text) for text in texts]
    order = remaining = np.array(sorted(range(len(texts)), key=keys.__getitem__))
    self_scores = sign * (yield np.arange(len(texts)), np.arange(len(texts)))
    budget = max(_MIN_PAIR_BUDGET, _PAIRS_PER_CANDIDATE * len(texts))
    scores = np.empty((len(texts), 0))  # (remaining, pseudo-references), NaN for a text with itself
    round_estimates = []
    for rounds_left in range(math.ceil(math.log2(len(texts))) - 1, 0, -1):
        reference_count = scores.shape[1] + max(1, budget // rounds_left // len(remaining))
        hypotheses, references = np.meshgrid(
            remaining, order[scores.shape[1] : reference_count], indexing="ij"
        )
        is_needed = hypotheses != references
        new_scores = np.full(is_needed.shape, np.nan)
        new_scores[is_needed] = sign * (yield hypotheses[is_needed], references[is_needed])
        budget -= int(is_needed.sum())
        scores = np.hstack([scores, new_scores])
        estimates = _estimate_utilities(scores, remaining, order[:reference_count], weights, self_scores)
        round_estimates.append(dict(zip(remaining.tolist(), estimates.tolist(), strict=True)))
        # A candidate that has been the only pseudo-reference has no score yet, and stays.
        priorities = np.where(np.isnan(scores).all(axis=1), np.inf, estimates)
        survivors = np.argsort(-priorities, stable=True)[: math.ceil(len(remaining) / 2)]
        remaining, scores = remaining[survivors], scores[survivors]
    return sign * _merge_estimates(round_estimates, int(remaining[0]))


def _estimate_utilities(
    scores: FloatArray,
    hypotheses: IndexArray,
    references: IndexArray,
    weights: FloatArray,
    self_scores: FloatArray,
) -> FloatArray:
    """Return each row's weighted mean over all pseudo-references, with the unscored ones imputed."""
    is_scored = ~np.isnan(scores)
    column_means = np.nansum(scores, axis=0) / is_scored.sum(axis=0)
    # Relative to the column means, since a row that lacks its own column would otherwise be biased.
    offsets = np.nansum(scores - column_means, axis=1) / np.maximum(is_scored.sum(axis=1), 1)
    unscored_weights = 1 - weights[hypotheses] - (is_scored * weights[references]).sum(axis=1)
    known_sums = weights[hypotheses] * self_scores[hypotheses] + np.nansum(
        scores * weights[references], axis=1
    )
    return known_sums + unscored_weights * (column_means.mean() + offsets)


def _merge_estimates(round_estimates: list[dict[int, float]], winner: int) -> FloatArray:
    """Put each candidate below the winner's final estimate by their difference in its last round.

    Rounds use different pseudo-references, so only estimates of one round are comparable.
    """
    best = round_estimates[-1][winner]
    merged = np.empty(len(round_estimates[0]))
    for estimates in round_estimates:
        merged[list(estimates)] = best + np.array(list(estimates.values())) - estimates[winner]
    merged = np.minimum(merged, np.nextafter(best, -np.inf))
    merged[winner] = best
    return merged

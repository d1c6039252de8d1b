"""Rank clusters from pairwise tests. Ranks start at 1 for the best, and are 0 where `quality` is NaN.

`is_significant` has one entry per pair, in `triu_indices` order.
"""

import numpy as np

from mtgauge.data.arrays import BoolArray, FloatArray, IndexArray


def assign_separated_ranks(quality: FloatArray, is_significant: BoolArray) -> IndexArray:
    """A rank ends where every entry so far is significantly better than every later one."""
    order, differs = _sort_pairs(quality, is_significant)
    ranks = np.zeros(len(quality), dtype=np.intp)
    ranks[order] = np.cumsum([differs[:index, index:].all() for index in range(len(order))])
    return ranks


def assign_greedy_ranks(quality: FloatArray, is_significant: BoolArray) -> IndexArray:
    """A rank ends before the first entry that is significantly worse than one of its members.

    This is the rule of mt-metrics-eval's `AssignRanks`, by which WMT ranks metrics.
    """
    order, differs = _sort_pairs(quality, is_significant)
    ranks = np.zeros(len(quality), dtype=np.intp)
    cluster_starts = [0]
    for index, entry in enumerate(order):
        if differs[cluster_starts[-1] : index, index].any():
            cluster_starts.append(index)
        ranks[entry] = len(cluster_starts)
    return ranks


def _sort_pairs(quality: FloatArray, is_significant: BoolArray) -> tuple[IndexArray, BoolArray]:
    """Return the entries that have a score, best first, and the symmetric matrix of their tests."""
    differs = np.zeros((len(quality), len(quality)), dtype=bool)
    differs[np.triu_indices(len(quality), 1)] = is_significant
    order = np.argsort(-quality, kind="stable")[: np.isfinite(quality).sum()]
    return order, (differs | differs.T)[np.ix_(order, order)]

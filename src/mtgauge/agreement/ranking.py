"""WMT's overall score of a metric: a weighted mean of statistics over test sets.

The tasks and weights are those of `WMT23` and `WMT24` in mt-metrics-eval's tasks.py.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from mtgauge.agreement.results import Group
from mtgauge.data.arrays import FloatArray
from mtgauge.data.notices import Notice

Ranking = Literal["wmt24", "wmt23"]

RANKING_STATISTICS: dict[str, tuple[str, ...]] = {
    "wmt24": ("spa", "acc_eq"),
    "wmt23": ("system_accuracy", "system_pearson", "pearson", "acc_eq"),
}


def compute_weights(ranking: str, groups: Sequence[Group]) -> tuple[FloatArray, float]:
    """Return the weights, (groups, `RANKING_STATISTICS[ranking]`), and the constant to add to their sum."""
    names = RANKING_STATISTICS[ranking]
    weights, constant = np.full((len(groups), len(names)), 1 / len(groups) / len(names)), 0.0
    for index, name in enumerate(names):
        if name == "system_accuracy":  # One task pools the system pairs of all test sets.
            pair_counts = np.array([math.comb(group.count_systems(), 2) for group in groups])
            weights[:, index] = pair_counts / max(1, int(pair_counts.sum())) / len(names)
        elif name.endswith("pearson"):  # Rescaled from -1..1 to 0..1.
            weights[:, index] /= 2
            constant += 0.5 / len(names)
    return weights, constant


def find_unranked_metrics(ranking: str, groups: Sequence[Group]) -> Iterator[Notice]:
    for agreements in zip(*(group.agreements for group in groups), strict=True):
        undefined = [
            f"{name} is undefined on {group.title}"
            for group, agreement in zip(groups, agreements, strict=True)
            for name in RANKING_STATISTICS[ranking]
            if math.isnan(agreement.values[name])
        ]
        if undefined:
            yield Notice("unranked", f"{agreements[0].metric} has no overall rank, since its {undefined[0]}")

"""Intervals for agreement, and paired bootstrap tests between metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.ranking import RANKING_STATISTICS, compute_weights
from mtgauge.agreement.results import Difference, Group, average_groups
from mtgauge.agreement.row_scores import RowScores, find_common_rows
from mtgauge.agreement.statistics import Statistics
from mtgauge.data.arrays import FloatArray
from mtgauge.progress import track_progress
from mtgauge.stats.ranks import assign_greedy_ranks
from mtgauge.stats.resampling import Resampling, draw_bootstrap_counts
from mtgauge.stats.significance import compute_bootstrap_errors, compute_intervals, compute_p_values


class _Draws(NamedTuple):
    """`observed` is (statistics, metrics); `values` and `errors` have a first axis of resamples."""

    observed: FloatArray
    values: FloatArray
    errors: FloatArray
    unit_count: int


class Inference:
    """Draws the resamples of `groups` once, for them and for every combination of them."""

    def __init__(self, groups: Sequence[Group], statistics: Sequence[str], resampling: Resampling) -> None:
        self._groups, self._statistics, self._alpha = groups, statistics, resampling.alpha
        self._draws = [_draw_group(group, statistics, resampling) for group in groups]

    def annotate_groups(self) -> list[Group]:
        """Return the groups with intervals, ranks and differences."""
        return [
            _annotate_group(group, *pair, self._statistics, self._alpha)
            for group, pair in zip(self._groups, self._draws, strict=True)
        ]

    def annotate_mean(self, mean: Group) -> Group:
        separate, paired = map(_average_draws, self._select_draws(mean.labels))
        return _annotate_group(mean, separate, paired, self._statistics, self._alpha)

    def rank_overall(self, ranking: str) -> Group:
        """Return a group whose only statistic is the overall score called `ranking`."""
        groups = [group for group in self._groups if not group.labels]
        indices = [self._statistics.index(name) for name in RANKING_STATISTICS[ranking]]
        weights, constant = compute_weights(ranking, groups)
        separate, paired = (
            _weight_draws(members, indices, weights, constant) for members in self._select_draws(())
        )
        overall = average_groups(groups)
        agreements = tuple(
            replace(agreement, values={ranking: value})
            for agreement, value in zip(overall.agreements, separate.observed[0].tolist(), strict=True)
        )
        overall = replace(overall, dataset="overall", agreements=agreements)
        return _annotate_group(overall, separate, paired, [ranking], self._alpha)

    def _select_draws(self, labels: tuple[str, ...]) -> Iterator[Sequence[_Draws]]:
        """Yield the separate draws of the groups with `labels`, then their paired draws."""
        pairs = zip(self._draws, self._groups, strict=True)
        return zip(*(draws for draws, group in pairs if group.labels == labels), strict=True)


def _draw_group(group: Group, statistics: Sequence[str], resampling: Resampling) -> tuple[_Draws, _Draws]:
    """Return the draws of each metric on its own rows, and on the rows that all scored, for paired tests."""
    assert group.judged
    separate = _draw_statistics(group.judged, group.columns, statistics, resampling)
    is_common = find_common_rows(group.columns)
    if not any((column.is_scored & ~is_common).any() for column in group.columns):
        return separate, separate
    columns = [column.restrict_to(is_common) for column in group.columns]
    return separate, _draw_statistics(group.judged, columns, statistics, resampling)


def _draw_statistics(
    rows: JudgementSet, columns: Sequence[RowScores], statistics: Sequence[str], resampling: Resampling
) -> _Draws:
    units = resampling.assign_units(rows.segment_documents)
    unit_count, resamples, seed = int(units.max()) + 1, resampling.resamples, resampling.seed
    observed = np.empty((len(statistics), len(columns)))
    values = np.empty((resamples, *observed.shape))
    with track_progress("Resampling", observed.size) as advance:
        for column_index, column in enumerate(columns):
            estimators = Statistics(rows, column)
            for index, name in enumerate(statistics):
                estimator = estimators.build_estimator(name)
                observed[index, column_index] = estimators.compute_value(name)
                batches = draw_bootstrap_counts(unit_count, resamples, seed, width=len(units))
                draws = [estimator(counts[:, units]) for counts in batches]
                values[:, index, column_index] = np.concatenate(draws)
                advance(1)
    errors = compute_bootstrap_errors(values.reshape(resamples, -1), observed.ravel(), unit_count, seed)
    return _Draws(observed, values, errors.reshape(values.shape), unit_count)


def _average_draws(members: Sequence[_Draws]) -> _Draws:
    observed, values, errors, unit_counts = zip(*members, strict=True)
    return _Draws(np.mean(observed, 0), np.mean(values, 0), np.mean(errors, 0), sum(unit_counts))


def _weight_draws(
    members: Sequence[_Draws], indices: list[int], weights: FloatArray, constant: float
) -> _Draws:
    """Return `constant` plus the sum of the statistics at `indices` times `weights`, (members, indices)."""

    def compute_sum(arrays: Sequence[FloatArray]) -> FloatArray:
        return np.einsum("gs,g...sm->...m", weights, np.take(arrays, indices, axis=-2))[..., None, :]

    observed, values, errors, unit_counts = zip(*members, strict=True)
    return _Draws(
        constant + compute_sum(observed),
        constant + compute_sum(values),
        compute_sum(errors),
        sum(unit_counts),
    )


def _annotate_group(
    group: Group, separate: _Draws, paired: _Draws, statistics: Sequence[str], alpha: float
) -> Group:
    keys = [agreement.metric for agreement in group.agreements]
    first, second = np.triu_indices(len(keys), 1)
    bounds, ranks, differences = {}, {}, []
    for index, name in enumerate(statistics):
        observed, errors = separate.observed[index], separate.errors[:, index]
        bounds[name] = compute_intervals(separate.values[:, index], errors, observed, alpha)
        observed, errors = paired.observed[index], paired.errors[:, index]
        deltas, null = observed[second] - observed[first], errors[:, second] - errors[:, first]
        uncorrected, corrected = compute_p_values(deltas, null, paired.unit_count, 1)
        ranks[name] = assign_greedy_ranks(observed, corrected <= alpha)
        delta_draws = paired.values[:, index, second] - paired.values[:, index, first]
        numbers = np.column_stack(
            [deltas, corrected, uncorrected, compute_intervals(delta_draws, null, deltas, alpha)]
        )
        differences += [
            Difference(name, keys[a], keys[b], delta, p_value, p_uncorrected, (low, high))
            for a, b, (delta, p_value, p_uncorrected, low, high) in zip(
                first, second, numbers.tolist(), strict=True
            )
        ]
    agreements = tuple(
        replace(
            agreement,
            intervals={name: tuple(bounds[name][index].tolist()) for name in statistics},
            ranks={name: int(ranks[name][index]) for name in statistics if ranks[name][index]},
        )
        for index, agreement in enumerate(group.agreements)
    )
    return replace(group, agreements=agreements, differences=tuple(differences))

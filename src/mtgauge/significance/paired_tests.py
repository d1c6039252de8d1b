"""Intervals, paired tests and ranks, from each metric's resampled statistics rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.notices import Notice
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.registry import MetricSpec
from mtgauge.progress import track_progress
from mtgauge.scoring import Evaluation, MetricResult
from mtgauge.significance import verdict
from mtgauge.significance.results import Comparison, Difference, Standing, Test
from mtgauge.stats.arrays import sum_by_unit
from mtgauge.stats.ranks import assign_separated_ranks
from mtgauge.stats.resampling import Resampling, Unit
from mtgauge.stats.significance import (
    compute_bootstrap_errors,
    compute_intervals,
    compute_minimum_p_value,
    compute_p_values,
    draw_bootstrap_scores,
    draw_permuted_differences,
)

MAX_DRAWS = 25_000_000
"""Pairs of systems times resamples: 224 systems at the default of 1,000."""


def check_systems(
    test_sets: Iterable[TestSet], baseline: str | None, all_pairs: bool, resampling: Resampling
) -> str | None:
    """Validate a comparison before any scoring, and return the baseline, or None for all pairs."""
    system_lists = [test_set.systems for test_set in test_sets]
    names = list(dict.fromkeys(chain.from_iterable(system_lists)))
    if not (pair_count := sum(math.comb(len(systems), 2) for systems in system_lists)):
        raise InputError(
            "comparing needs two systems or more on one test set. Give the baseline first, then the others."
        )
    if pair_count * resampling.resamples > MAX_DRAWS:
        raise InputError(
            f"{pair_count:,} pairs of systems with {resampling.resamples:,} resamples exceed the limit of "
            f"{MAX_DRAWS:,} pairs times resamples. Compare fewer systems, or use fewer resamples."
        )
    if baseline is not None and all_pairs:
        raise OptionError("a comparison of all pairs has no baseline. Ask for one or the other.")
    if baseline is not None and baseline not in names:
        raise OptionError(f"the baseline {baseline!r} is not a system. Choose from {', '.join(names)}.")
    return None if all_pairs else baseline or names[0]


def compare_evaluation(
    evaluation: Evaluation, resampling: Resampling, baseline: str | None = None, test: Test = "randomisation"
) -> Comparison:
    """Compare systems already scored, with `keep="rows"`. With no baseline, all pairs are compared."""
    documents = list_documents(evaluation)
    units = resampling.assign_units(documents)
    unit_count = int(units.max()) + 1
    unit: Unit = resampling.choose_unit(documents) if unit_count < evaluation.line_count else "segment"
    standings, differences, scored_unit_count = {}, [], unit_count
    with track_progress("Resampling", len(evaluation.metrics)) as advance:
        for metric_spec in evaluation.metrics:
            _, totals = sum_scored_units(evaluation.list_results(metric_spec), units)
            scored_unit_count = min(scored_unit_count, len(totals))
            standings[metric_spec.key], metric_differences = _compare_on_metric(
                metric_spec, evaluation, totals, resampling, baseline, test
            )
            differences += metric_differences
            advance(1)
    notices = evaluation.notices
    if differences and compute_minimum_p_value(scored_unit_count) > resampling.alpha:
        remedy = "Add more, or resample segments with --unit segment" if unit != "segment" else "Add more"
        message = (
            f"there are too few {unit}s ({scored_unit_count}) to show that any difference is real. {remedy}."
        )
        notices += (Notice("few-units", message),)
    if differences and not evaluation.config.references:
        message = "with no references, a real difference in score may not be one in quality. Add references."
        notices += (Notice("reference-free", message),)
    return Comparison(
        "\n".join(verdict.describe_outcomes(standings, differences, baseline)),
        tuple(differences),
        standings,
        evaluation,
        baseline,
        test,
        resampling,
        unit,
        unit_count,
        notices,
    )


def list_documents(evaluation: Evaluation) -> Sequence[str]:
    """Return each line's document, or "" where it is unknown."""
    labels = evaluation.test_set.labels if evaluation.test_set else {}
    return labels.get("doc") or [""] * evaluation.line_count


def sum_scored_units(results: Sequence[MetricResult], units: IndexArray) -> tuple[IndexArray, FloatArray]:
    """Return the units that have a scored line, and their summed statistics: (units, systems, k).

    Any other unit is no evidence, and must not count towards the smallest p-value.
    """
    is_scored = np.isfinite(results[0].segment_scores)
    scored_units, indices = np.unique(units[is_scored], return_inverse=True)
    totals = [sum_by_unit(result.rows[is_scored], indices, len(scored_units)) for result in results]
    return scored_units, np.stack(totals, axis=1)


def _compare_on_metric(
    metric_spec: MetricSpec,
    evaluation: Evaluation,
    totals: FloatArray,
    resampling: Resampling,
    baseline: str | None,
    test: Test,
) -> tuple[tuple[Standing, ...], list[Difference]]:
    arguments = totals, metric_spec.metric.aggregate_statistics, resampling.resamples, resampling.seed
    scores = {system.name: system[metric_spec.key].score for system in evaluation.systems}
    null = draw_permuted_differences(*arguments) if test == "randomisation" and len(scores) > 1 else None
    draws = draw_bootstrap_scores(*arguments)
    return summarise_draws(metric_spec, scores, draws, null, len(totals), resampling, baseline)


def summarise_draws(
    metric_spec: MetricSpec,
    scores_by_system: Mapping[str, float],
    draws: FloatArray,
    null: FloatArray | None,
    unit_count: int,
    resampling: Resampling,
    baseline: str | None,
) -> tuple[tuple[Standing, ...], list[Difference]]:
    """Return the ranking and the differences from bootstrap `draws`, (resamples, systems).

    `null` has the permuted differences of all system pairs in `triu_indices` order, or is None to test by
    the bootstrap.
    """
    names, scores, alpha = list(scores_by_system), np.array(list(scores_by_system.values())), resampling.alpha
    errors = compute_bootstrap_errors(draws, scores, unit_count, resampling.seed)
    first, second = np.triu_indices(len(names), 1)
    if null is None:
        null = errors[:, second] - errors[:, first]
    magnitude, sign = float(np.abs(scores).max()), 1 if metric_spec.metric.higher_is_better else -1
    uncorrected, corrected = compute_p_values(scores[second] - scores[first], null, unit_count, magnitude)
    ranks = assign_separated_ranks(sign * scores, corrected <= alpha)
    bounds = compute_intervals(draws, errors, scores, alpha).tolist()
    standings = tuple(
        Standing(names[index], float(scores[index]), tuple(bounds[index]), int(ranks[index]))
        for index in np.argsort(-sign * scores, kind="stable")
    )

    if baseline is not None:
        baseline_index = names.index(baseline)
        null = null[:, (first == baseline_index) | (second == baseline_index)]
        second = np.delete(np.arange(len(names)), baseline_index)
        first = np.full_like(second, baseline_index)
        uncorrected, corrected = compute_p_values(scores[second] - scores[first], null, unit_count, magnitude)
    deltas = scores[second] - scores[first]
    delta_draws, delta_errors = draws[:, second] - draws[:, first], errors[:, second] - errors[:, first]
    intervals = map(tuple, compute_intervals(delta_draws, delta_errors, deltas, alpha).tolist())
    outcomes = np.where(corrected <= alpha, np.where(sign * deltas > 0, "better", "worse"), "unclear")
    fields = deltas.tolist(), intervals, corrected.tolist(), uncorrected.tolist(), outcomes.tolist()
    rows = zip(first, second, *fields, strict=True)
    return standings, [Difference(metric_spec.key, names[a], names[b], *row) for a, b, *row in rows]

"""The release gate: whether any system is significantly worse than the baseline anywhere."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.significance.results import Comparison, Difference, Gate, MultiComparison, Regression
from mtgauge.significance.shared_units import SharedUnits

# Rounding errors between identical systems must not be scaled up to a difference.
_MIN_RELATIVE_DEVIATION = 1e-9
_MAX_SQUARED_RATIO = 0.95
_TIE_TOLERANCE = 1e-8


def apply_gate(comparison: MultiComparison, baseline: str) -> MultiComparison:
    """Return `comparison` with its `gate`.

    A difference is a regression if it is "worse" in its own pair, and stays significant in a one-sided
    randomisation test against the largest loss of any pair, metric and system. So systems that are no worse
    than the baseline fail with a probability of at most alpha, however many tests there are.
    """
    missing_pairs: dict[str, tuple[str, ...]] = {}
    for name, (pair, systems) in product(comparison.evaluation.system_names, comparison.evaluation.items()):
        if baseline in systems and name not in systems:
            missing_pairs[name] = (*missing_pairs.get(name, ()), pair)
    regressions: list[Regression] = []
    within_chance: list[Regression] = []
    untestable_pairs: dict[str, None] = {}
    units = SharedUnits(comparison.evaluation, comparison.resampling)
    if tests := list(_iterate_tests(comparison, baseline, units)):
        losses = np.column_stack([losses for _, _, losses in tests])
        # The observed losses count as one more resample, here and in their scale, which makes the test exact.
        p_values = (losses.max(axis=1, keepdims=True) >= losses[0] - _TIE_TOLERANCE).mean(axis=0)
        for (lp, difference, _), loss, p_value in zip(tests, losses[0], p_values.tolist(), strict=True):
            if difference.outcome == "worse":
                regression = Regression(lp, difference.metric, difference.system, difference.delta, p_value)
                (regressions if p_value <= comparison.resampling.alpha else within_chance).append(regression)
            elif lp is not None and loss > 0 and _has_few_documents(comparison[lp]):
                untestable_pairs[lp] = None
    gate = Gate(tuple(regressions), tuple(within_chance), missing_pairs, tuple(untestable_pairs), len(tests))
    return replace(comparison, gate=gate)


def _has_few_documents(comparison: Comparison) -> bool:
    return comparison.unit == "document" and any(notice.kind == "few-units" for notice in comparison.notices)


def _standardise_losses(losses: FloatArray, unit_count: int, score_scale: float) -> FloatArray:
    """Return the observed loss and the resampled ones as normal deviates, with 0 for a gain.

    With n units no swap gives more than sqrt(n) standard deviations, so among larger pairs even a total
    failure in a small one would pass as chance. The bounded ratio is therefore converted to Student's t, and
    that to the normal scale by a logarithmic approximation. Any increasing function leaves the test valid.
    """
    variance = max(float(np.mean(losses**2)), (_MIN_RELATIVE_DEVIATION * score_scale) ** 2)
    squared_ratios = np.minimum(np.maximum(losses, 0) ** 2 / (variance * unit_count), _MAX_SQUARED_RATIO)
    return np.sqrt(-max(unit_count - 1.5, 0.5) * np.log1p(-squared_ratios))


def _iterate_tests(
    comparison: MultiComparison, baseline: str, units: SharedUnits
) -> Iterator[tuple[str | None, Difference, FloatArray]]:
    """Yield each difference with its pair and the system's loss: as observed, then in each resample."""
    differences: dict[tuple[str, str], dict[str | None, Difference]] = {}
    sections = [(lp, pair.comparisons) for lp, pair in comparison.items()]
    for lp, section in (*sections, (None, comparison.average_comparisons)):
        for difference in section:
            differences.setdefault((difference.system, difference.metric), {})[lp] = difference
    evaluations = comparison.evaluation
    for name, metric_spec in product(evaluations.system_names, evaluations.metrics):
        if not (differences_by_pair := differences.get((name, metric_spec.key))):
            continue
        lps = [lp for lp in differences_by_pair if lp is not None]
        draws = units.draw_pair_differences(metric_spec, lps, baseline, name).T
        nulls, sign = dict(zip(lps, draws, strict=True)), -1 if metric_spec.metric.higher_is_better else 1
        for lp, difference in differences_by_pair.items():
            members = evaluations.list_averaged_pairs(metric_spec) if lp is None else [lp]
            null = np.mean([nulls[member] for member in members], axis=0)
            losses, unit_count = (
                sign * np.append(difference.delta, null),
                units.count_scored_units(metric_spec, members),
            )
            yield lp, difference, _standardise_losses(losses, unit_count, metric_spec.metric.score_scale)

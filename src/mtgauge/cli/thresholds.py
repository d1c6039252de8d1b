"""`--fail-under` and `--fail-if-worse`: the results that fail a pipeline."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.terminal import print_message
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.registry import DEFAULT_METRICS, split_metrics
from mtgauge.report.comparison import format_p_value
from mtgauge.scoring import MultiEvaluation
from mtgauge.significance.results import MultiComparison, Regression

_FAILED = 1

FailUnder = Annotated[
    tuple[str, ...],
    Parameter(
        help="METRIC=VALUE: exit with status 1 if any system scores worse (higher, for an error rate)."
    ),
]


def parse_thresholds(entries: Sequence[str], metrics: Sequence[str] | None) -> list[tuple[str, float]]:
    """Return (metric key, threshold) pairs. A bare name matches the metric with any options."""
    keys, thresholds = split_metrics(metrics or DEFAULT_METRICS), []
    for entry in split_metrics(entries):
        name, _, value = entry.rpartition("=")
        try:
            threshold = float(value)
        except ValueError:
            threshold = math.nan
        if not name or not math.isfinite(threshold):
            raise OptionError(f"--fail-under {entry}: write METRIC=VALUE, where VALUE is a number.")
        matches = [key for key in keys if key == name] or [
            key for key in keys if key.partition(":")[0].lower() == name.lower()
        ]
        if not matches:
            raise OptionError(f"--fail-under {entry}: {name} is not among the metrics. Add it to -m.")
        thresholds += [(key, threshold) for key in matches]
    return thresholds


def report_failures(evaluations: MultiEvaluation, thresholds: Sequence[tuple[str, float]]) -> int:
    """Return the exit status. A threshold applies to each language pair."""
    exit_status = 0
    for (key, threshold), (lp, evaluation) in product(thresholds, evaluations.items()):
        metrics = {metric_spec.key: metric_spec.metric for metric_spec in evaluation.metrics}
        if key not in metrics:
            inputs = lp if len(evaluations) > 1 else "these inputs"
            raise OptionError(f"--fail-under names {key}, which could not score {inputs}. Use another.")
        location = f" in {lp}" if len(evaluations) > 1 else ""
        for system in evaluation.systems:
            value = system[key].score
            if not (value >= threshold if metrics[key].higher_is_better else value <= threshold):
                print_message(
                    f"failed: {system.name} has {key} {value:.6g}{location}, worse than {threshold:g}"
                )
                exit_status = _FAILED
    return exit_status


def report_gate(comparison: MultiComparison) -> int:
    """Return the exit status of `--fail-if-worse`, which is 0 if `comparison` has no gate."""
    if not (gate := comparison.gate):
        return 0
    decimals = {metric_spec.key: metric_spec.metric.decimals for metric_spec in comparison.evaluation.metrics}

    def describe_regression(entry: Regression) -> str:
        location = "" if len(comparison) == 1 else f" in {entry.lp}" if entry.lp else " on average"
        return (
            f"{entry.system} is worse than {comparison.baseline}{location} on {entry.metric}: "
            f"{entry.delta:+.{decimals[entry.metric]}f}, p = {format_p_value(entry.p_value)}"
        )

    tests = f"{gate.test_count:,} test{'s' * (gate.test_count != 1)}"
    for regression in gate.within_chance:
        print_message(f"could be chance among {tests}: {describe_regression(regression)}")
    for regression in gate.regressions:
        print_message(f"failed: {describe_regression(regression)}")
    for name, lps in gate.missing_pairs.items():
        print_message(
            f"failed: {name} has no translations for {', '.join(lps)}, which {comparison.baseline} has"
        )
    if gate.regressions or gate.missing_pairs:
        return _FAILED
    if gate.untestable_pairs:
        location = f" in {', '.join(gate.untestable_pairs)}" if len(comparison) > 1 else ""
        raise InputError(
            f"--fail-if-worse cannot decide: a system scores worse than {comparison.baseline}{location}, but "
            "there are too few documents to test that. Add documents, or resample with --unit block."
        )
    print_message(f"passed: no system is significantly worse than {comparison.baseline} in {tests}")
    return 0

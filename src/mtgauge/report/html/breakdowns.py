"""Each system's score within groups of segments: by length, label, document or language pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import Evaluation, MultiEvaluation
from mtgauge.text.scripts import UNSPACED_SCRIPTS

_LENGTH_GROUP_COUNT = 5
_MAX_GROUPS = 300


@dataclass(frozen=True, slots=True)
class Grouping:
    title: str
    names: Sequence[str]
    group_indices: IndexArray
    """One per line."""
    is_ordered: bool
    """Whether the groups have a natural order. Otherwise they are listed worst first."""


@dataclass(frozen=True, slots=True)
class Breakdown:
    title: str
    group_count: int
    systems: list[str]
    """Best first."""
    rows: list[tuple[str, int, list[tuple[float, float]]]]
    """A group's name and scored line count, and each system's score with its shade, from -1 (worse) to 1."""


def iterate_groupings(evaluation: Evaluation) -> Iterator[Grouping]:
    test_set = evaluation.test_set
    assert test_set
    side = "reference" if test_set.references else "source"
    texts = [line[0] for line in test_set.references] if test_set.references else test_set.sources or ()
    counts_words = side == "reference" and evaluation.config.script not in UNSPACED_SCRIPTS
    if texts:
        lengths = np.array([len(text.split()) if counts_words else len(text) for text in texts])
        quantiles = np.linspace(0, 1, _LENGTH_GROUP_COUNT + 1)[1:]
        upper_bounds = np.unique(np.quantile(lengths, quantiles, method="lower"))
        groups = np.searchsorted(upper_bounds, lengths)
        spans = ((lengths[groups == group].min(), high) for group, high in enumerate(upper_bounds))
        names = [f"{low}–{high}" if low < high else f"{low}" for low, high in spans]
        yield Grouping(f"{side} length in {'words' if counts_words else 'characters'}", names, groups, True)
    for label in sorted(test_set.labels, key="doc".__eq__):
        values = [value or "(unknown)" for value in test_set.labels[label]]
        indices = {value: index for index, value in enumerate(dict.fromkeys(values))}
        # A column with a distinct value on every line is an identifier or a comment, not a label.
        if len(indices) < len(values) or len(values) <= 20:
            groups = np.array([indices[value] for value in values])
            yield Grouping("document" if label == "doc" else label, list(indices), groups, False)


def build_breakdown(evaluation: Evaluation, metric_spec: MetricSpec, grouping: Grouping) -> Breakdown:
    groups, group_count = grouping.group_indices, len(grouping.names)
    sign = 1 if metric_spec.metric.higher_is_better else -1
    results = evaluation.list_results(metric_spec)
    columns = np.argsort([-sign * result.score for result in results], kind="stable")
    scores = evaluation.score_groups(metric_spec, groups, group_count)[:, columns]
    # All systems have the same unscored lines.
    line_counts = np.bincount(groups[np.isfinite(results[0].segment_scores)], minlength=group_count)
    shades = _compute_shades(
        sign * (scores - (scores.mean(1, keepdims=True) if len(results) > 1 else results[0].score))
    )
    order = range(group_count) if grouping.is_ordered else np.argsort(sign * scores.mean(1), kind="stable")
    rows = [
        (grouping.names[group], int(line_counts[group]), list(zip(scores[group], shades[group], strict=True)))
        for group in order[:_MAX_GROUPS]
    ]
    return Breakdown(
        grouping.title, group_count, [evaluation.systems[column].name for column in columns], rows
    )


def build_overview(evaluations: MultiEvaluation, metric_spec: MetricSpec) -> Breakdown:
    """Return a row per language pair that the metric scored, then the average if there is one."""
    key, sign = metric_spec.key, 1 if metric_spec.metric.higher_is_better else -1
    scores_by_row = {
        lp: {system.name: system[key].score for system in evaluation.systems}
        for lp, evaluation in evaluations.items()
        if key in evaluation.systems[0]
    }
    line_counts = [
        round(evaluations[lp].line_count * evaluations[lp].systems[0][key].coverage) for lp in scores_by_row
    ]
    if averages := {name: means[key].score for name, means in evaluations.averages.items() if key in means}:
        lps = evaluations.list_averaged_pairs(metric_spec)
        line_counts.append(
            sum(count for lp, count in zip(scores_by_row, line_counts, strict=True) if lp in lps)
        )
        scores_by_row["Average" if len(lps) == len(evaluations) else f"Average of {', '.join(lps)}"] = (
            averages
        )
    names = sorted(evaluations.system_names, key=lambda name: -sign * averages.get(name, -sign * np.inf))
    scores = np.array([[row.get(name, np.nan) for name in names] for row in scores_by_row.values()])
    shades = _compute_shades(sign * (scores - np.nanmean(scores, 1, keepdims=True)))
    rows = [
        (name, line_counts[index], list(zip(scores[index].tolist(), shades[index], strict=True)))
        for index, name in enumerate(scores_by_row)
    ]
    return Breakdown("language pair", len(rows), names, rows)


def _compute_shades(gains: FloatArray) -> FloatArray:
    return np.nan_to_num(np.clip(gains / (np.nanquantile(np.abs(gains), 0.98) or 1), -1, 1))

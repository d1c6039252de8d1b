"""Scores by document, domain or another label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.io.columns import format_names, get_standard_role, normalise_column_name
from mtgauge.scoring.results import Evaluation


@dataclass(frozen=True, slots=True)
class Group:
    """The lines of one language pair that have one value of a label."""

    lp: str | None
    """None for the average, which is given for the values that all averaged pairs have."""
    label: str
    """The value, or "" where it is unknown."""
    line_count: int
    scores: Mapping[str, Mapping[str, float]]
    """By system and metric: the score of these lines alone, or NaN if the metric scored none of them."""


@dataclass(frozen=True, slots=True)
class Breakdown:
    by: str
    groups: tuple[Group, ...]
    """By pair, then in order of first occurrence. Those of the average are last."""


def find_label_values(test_sets: Mapping[str, TestSet], label: str) -> dict[str, Sequence[str]]:
    """Return each line's value of `label` by pair. Raise if no pair has the label."""

    def normalise_name(name: str) -> str:
        return get_standard_role(name) or normalise_column_name(name)

    values, key = {}, normalise_name(label)
    for lp, test_set in test_sets.items():
        labels = {"lp": [lp] * test_set.size} if key == "lp" else test_set.labels
        names = [name for name in labels if normalise_name(name) == key]
        values[lp] = labels[label if label in names else names[0]] if names else [""] * test_set.size
    if not any(map(any, values.values())):
        names = list(dict.fromkeys(name for test_set in test_sets.values() for name in test_set.labels))
        raise InputError(
            f"cannot break the scores down by {label!r}: no input gives it for any segment. "
            + (f"Choose from {format_names(names)}, or name" if names else "Name")
            + " a table's column. For plain text, give documents and domains with --docs."
        )
    return values


def build_breakdown(
    evaluations: Mapping[str, Evaluation],
    label: str,
    averaged_systems: Sequence[str],
    averaged_pairs: Mapping[str, Sequence[str]],
) -> Breakdown:
    """`averaged_pairs` is by metric. The evaluations must have their test sets and rows."""
    test_sets = {lp: evaluation.test_set for lp, evaluation in evaluations.items() if evaluation.test_set}
    groups = {
        lp: {group.label: group for group in _score_pair(lp, evaluations[lp], values)}
        for lp, values in find_label_values(test_sets, label).items()
    }
    lps = list(dict.fromkeys(chain.from_iterable(averaged_pairs.values()))) if averaged_systems else []
    shared_values = (
        [value for value in groups[lps[0]] if all(value in groups[lp] for lp in lps)] if lps else []
    )
    averages = [
        Group(
            None,
            value,
            sum(groups[lp][value].line_count for lp in lps),
            {
                name: {
                    key: fmean(groups[lp][value].scores[name][key] for lp in metric_lps)
                    for key, metric_lps in averaged_pairs.items()
                    if metric_lps
                }
                for name in averaged_systems
            },
        )
        for value in shared_values
    ]
    return Breakdown(label, (*chain.from_iterable(map(dict.values, groups.values())), *averages))


def _score_pair(lp: str, evaluation: Evaluation, values: Sequence[str]) -> Iterator[Group]:
    indices = {value: index for index, value in enumerate(dict.fromkeys(values))}
    line_groups = np.array([indices[value] for value in values])
    scores = {
        metric_spec.key: evaluation.score_groups(metric_spec, line_groups, len(indices)).tolist()
        for metric_spec in evaluation.metrics
    }
    for (value, index), line_count in zip(indices.items(), np.bincount(line_groups).tolist(), strict=True):
        scores_by_system = {
            name: {key: rows[index][system_index] for key, rows in scores.items()}
            for system_index, name in enumerate(evaluation)
        }
        yield Group(lp, value, line_count, scores_by_system)

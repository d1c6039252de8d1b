"""A meta-evaluation as a paper prints it, with a column per language pair."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mtgauge.agreement.results import Group, MetaEvaluation
from mtgauge.report.agreement import (
    ALL_ROWS,
    PAPER_DECIMALS,
    choose_decimals,
    format_statistic,
    list_defined_statistics,
    list_footnotes,
    list_significance_notes,
)
from mtgauge.report.table import Cell, Number, Table

_Row = tuple[list[str], list[Number]]
"""The headings (statistic, labels, metric) and a value per column."""
_Groups = dict[tuple[str, ...], list[Group | None]]
"""By labels, the group of each column."""


def build_wide_table(meta: MetaEvaluation, *, repeat_headings: bool) -> Table:
    """A row per statistic, label and metric. With `meta.by`, the human and the metrics' scores come first."""
    datasets = [group for group in meta.groups if not group.labels]
    keys = [(group.dataset, group.lp) for group in datasets]
    groups: _Groups = {}
    for group in meta.groups:
        groups.setdefault(group.labels, [None] * len(keys))[keys.index((group.dataset, group.lp))] = group
    headings = [group.lp or group.dataset for group in datasets]
    if len(set(headings)) < len(headings):
        headings = [group.title for group in datasets]
    if meta.means:
        headings.append("mean")
        means = {mean.labels: mean for mean in meta.means}
        for labels, members in groups.items():
            members.append(means[labels] if all(members) else None)
    rows = list(_list_score_rows(meta, groups)) if meta.by and not meta.is_challenge else []
    rows += _list_statistic_rows(meta, groups)
    notes = [*list_significance_notes(meta), *list_footnotes(meta)]
    cells: list[list[Cell]] = [
        [*names, *values] for names, values in (rows if repeat_headings else _blank_repeats(rows))
    ]
    return Table(["statistic", *meta.by, "metric", *headings], cells, notes)


def _list_statistic_rows(meta: MetaEvaluation, groups: _Groups) -> Iterator[_Row]:
    for name in list_defined_statistics(meta):
        for labels, members in groups.items():
            for index, scorer in enumerate(meta.scorers):
                values = [
                    format_statistic(meta, group, group.agreements[index], name, PAPER_DECIMALS)
                    if group
                    else Number(math.nan)
                    for group in members
                ]
                if not all(math.isnan(number.value) for number in values):
                    yield [name, *(labels or [ALL_ROWS] * len(meta.by)), scorer.key], values


def _list_score_rows(meta: MetaEvaluation, groups: _Groups) -> Iterator[_Row]:
    """Where systems are compared, the best under each scorer is in bold."""
    human_sign = meta.groups[0].judged.human_scores.sign if meta.groups[0].judged else 1
    names = ["human", *(scorer.key for scorer in meta.scorers)]
    signs, decimals = np.array([human_sign, *(scorer.sign for scorer in meta.scorers)]), choose_decimals(meta)
    scores = {  # (columns, names)
        labels: np.array([_list_scores(group, len(names)) for group in members])
        for labels, members in groups.items()
        if labels
    }

    def remove_system(labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(label for name, label in zip(meta.by, labels, strict=True) if name != "system")

    system_scores = defaultdict(list)
    for labels, values in scores.items():
        system_scores[remove_system(labels)].append(signs * values)
    best_scores = {
        key: np.where(np.isfinite(np.array(systems)).sum(0) > 1, np.fmax.reduce(systems), np.nan)
        for key, systems in system_scores.items()
    }
    for labels, values in scores.items():
        is_best = signs * values == best_scores[remove_system(labels)]
        for index, name in enumerate(names):
            cells = zip(values[:, index].tolist(), is_best[:, index].tolist(), strict=True)
            yield ["score", *labels, name], [Number(value, decimals[index], best) for value, best in cells]


def _list_scores(group: Group | None, score_count: int) -> list[float]:
    """Return the human score, on the rows of the metric that scored most, then each metric's score."""
    if group is None:
        return [math.nan] * score_count
    human_score = max(group.agreements, key=lambda agreement: agreement.rows).human_score
    return [human_score, *(agreement.metric_score for agreement in group.agreements)]


def _blank_repeats(rows: Sequence[_Row]) -> Iterator[_Row]:
    """Blank each heading that, like all those to its left, repeats the row above."""
    previous: list[str] = []
    for names, values in rows:
        blanked = [
            "" if names[: index + 1] == previous[: index + 1] else name for index, name in enumerate(names)
        ]
        yield blanked, values
        previous = names

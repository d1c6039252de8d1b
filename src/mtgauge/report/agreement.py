"""A meta-evaluation as tables and as JSON."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from mtgauge.agreement.judgement_set import LEVEL_COLUMNS, Level
from mtgauge.agreement.levels import list_level_scores
from mtgauge.agreement.ranking import RANKING_STATISTICS
from mtgauge.agreement.results import Agreement, Group, MetaEvaluation
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.comparison import format_p_value
from mtgauge.report.json_output import build_notices_document
from mtgauge.report.table import Cell, Number, Table

ALL_ROWS = "(all)"
PAPER_DECIMALS = 3
_WORSE_MARK = "†"


def build_agreement_document(meta: MetaEvaluation, level: Level | None = None) -> dict[str, Any]:
    def describe_group(group: Group) -> dict[str, Any]:
        labels = dict(zip(meta.by, group.labels, strict=False)) or None
        return {"dataset": group.dataset, "lp": group.lp} | (
            {"label": group.label, "labels": labels} if meta.by else {}
        )

    def list_results(groups: Sequence[Group]) -> list[dict[str, Any]]:
        return [
            describe_group(group)
            | {"metric": agreement.metric, **agreement.values, "rows": agreement.rows}
            | {"human_score": agreement.human_score, "metric_score": agreement.metric_score}
            | {"signature": agreement.signature}
            | ({"intervals": agreement.intervals, "ranks": agreement.ranks} if meta.resampling else {})
            for group in groups
            for agreement in group.agreements
        ]

    document: dict[str, Any] = {"results": list_results(meta.groups), "means": list_results(meta.means)}
    document["aggregate"] = meta.aggregate
    if meta.by:
        document["by"] = ",".join(meta.by)
    if meta.ranking and meta.overall:
        document["ranking"] = [
            {"metric": agreement.metric, "rank": agreement.ranks.get(meta.ranking)}
            | {"score": agreement.values[meta.ranking], "interval": agreement.intervals[meta.ranking]}
            for agreement in list_overall_agreements(meta)
        ]
    if meta.resampling:
        document["resampling"] = asdict(meta.resampling)
        document["comparisons"] = [
            describe_group(group) | asdict(difference)
            for group in (*meta.groups, *meta.means, *filter(None, [meta.overall]))
            for difference in group.differences
        ]
    if level:
        keys = [scorer.key for scorer in meta.scorers]
        document["scores"] = [
            describe_group(group) | item | {"human": human, "metrics": dict(zip(keys, scores, strict=True))}
            for group in meta.groups
            for item, (human, *scores) in iterate_level_scores(group, level)
        ]
    return document | {"notices": build_notices_document(meta.notices)}


def iterate_level_scores(group: Group, level: Level) -> Iterator[tuple[dict[str, Any], list[float]]]:
    """Yield each sentence, document or system's keys and row count, and its human and metric scores."""
    assert group.judged
    items, scores = list_level_scores(group.judged, group.columns, level)
    return zip(items.to_dicts(), scores.tolist(), strict=True)


def build_agreement_table(meta: MetaEvaluation, *, all_statistics: bool = False, decimals: int = 4) -> Table:
    """One row per group and metric. A statistic undefined in every row needs `all_statistics`."""
    names = meta.statistics if all_statistics else list_defined_statistics(meta)
    score_headings = ["human", "score"] if meta.by and not meta.is_challenge else []
    human_decimals, *score_decimals = choose_decimals(meta)
    rows: list[list[Cell]] = []
    for group in (*meta.groups, *meta.means):
        for agreement, metric_decimals in zip(group.agreements, score_decimals, strict=True):
            scores = [
                Number(agreement.human_score, human_decimals),
                Number(agreement.metric_score, metric_decimals),
            ]
            values = [format_statistic(meta, group, agreement, name, decimals) for name in names]
            numbers = [*scores, *values] if score_headings else values
            rows.append([*_list_group_cells(meta, group), agreement.metric, agreement.rows, *numbers])
    header = [*_list_group_headings(meta), "metric", "rows", *score_headings, *names]
    return Table(header, rows, [*list_significance_notes(meta), *list_footnotes(meta)])


def build_ranking_table(meta: MetaEvaluation, decimals: int = 4) -> Table:
    """One row per metric, best first: its overall rank and score, then each statistic that went into it."""
    assert meta.ranking and meta.overall
    groups = [group for group in meta.groups if not group.labels]
    are_pairs_unique = len({group.lp for group in groups} - {None}) == len(groups)
    tasks = [(group, name) for group in groups for name in RANKING_STATISTICS[meta.ranking]]
    keys = [scorer.key for scorer in meta.scorers]
    rows: list[list[Cell]] = []
    for overall in list_overall_agreements(meta):
        index = keys.index(overall.metric)
        score = format_statistic(meta, meta.overall, overall, meta.ranking, decimals)
        bounds = (Number(bound, decimals) for bound in overall.intervals[meta.ranking])
        values = (
            format_statistic(meta, group, group.agreements[index], name, decimals) for group, name in tasks
        )
        rows.append([overall.ranks.get(meta.ranking), overall.metric, score, *bounds, *values])
    headings = (f"{group.lp if are_pairs_unique else group.title} {name}" for group, name in tasks)
    notes = [*list_significance_notes(meta), *list_footnotes(meta)]
    return Table(["rank", "metric", meta.ranking, "low", "high", *headings], rows, notes)


def list_overall_agreements(meta: MetaEvaluation) -> list[Agreement]:
    """Return the metrics by rank and then by overall score, with the unranked ones last."""
    assert meta.ranking and meta.overall
    name = meta.ranking
    return sorted(
        meta.overall.agreements, key=lambda entry: (entry.ranks.get(name, math.inf), -entry.values[name])
    )


def format_statistic(
    meta: MetaEvaluation, group: Group, agreement: Agreement, name: str, decimals: int
) -> Number:
    """The best metric is in bold, and one that is significantly worse is marked."""
    delta, p_value = group.get_tests_against_best(name).get(agreement.metric, (0, 1))
    is_worse = meta.resampling and delta < 0 and p_value <= meta.resampling.alpha
    suffix = _WORSE_MARK if is_worse else ""
    return Number(agreement.values[name], decimals, best=group.is_best(agreement, name), suffix=suffix)


def choose_decimals(meta: MetaEvaluation) -> list[int]:
    """Return the decimal places of the human scores, then of each scorer's. A column's suit its magnitude."""

    def fit_magnitude(scores: Iterable[float]) -> int:
        magnitude = max(map(abs, filter(math.isfinite, scores)), default=0)
        return 4 - (magnitude > 1) - (magnitude >= 10)

    return [
        fit_magnitude(agreement.human_score for group in meta.groups for agreement in group.agreements),
        *(
            scorer.source.metric.decimals
            if isinstance(scorer.source, MetricSpec)
            else fit_magnitude(group.agreements[index].metric_score for group in meta.groups)
            for index, scorer in enumerate(meta.scorers)
        ),
    ]


def build_intervals_table(meta: MetaEvaluation) -> Table:
    """One row per group, statistic and metric, best first, with the test against the best."""
    assert meta.resampling
    rows: list[list[Cell]] = []
    for group in (*meta.groups, *meta.means):
        for name in meta.statistics:
            tests = group.get_tests_against_best(name)
            for agreement in group.list_ranked(name):
                delta, p_value = tests.get(agreement.metric, (math.nan, math.nan))
                numbers = map(Number, (agreement.values[name], *agreement.intervals[name]))
                test = [agreement.ranks.get(name), Number(delta, signed=True), format_p_value(p_value)]
                rows.append([*_list_group_cells(meta, group), name, agreement.metric, *numbers, *test])
    header = ["statistic", "metric", "value", "low", "high", "rank", "vs_best", "p_value"]
    return Table(_list_group_headings(meta) + header, rows, [format_resampling_note(meta)])


def build_level_scores_table(meta: MetaEvaluation, level: Level) -> Table:
    rows: list[list[Cell]] = [
        [*_list_group_cells(meta, group), *item.values(), *map(Number, scores)]
        for group in meta.groups
        for item, scores in iterate_level_scores(group, level)
    ]
    keys = [scorer.key for scorer in meta.scorers]
    return Table([*_list_group_headings(meta), *LEVEL_COLUMNS[level], "rows", "human", *keys], rows)


def format_resampling_note(meta: MetaEvaluation) -> str:
    assert meta.resampling
    resampling = meta.resampling
    units = "documents where known, else blocks" if resampling.unit == "document" else f"{resampling.unit}s"
    return (
        f"{resampling.confidence} intervals and paired tests from {resampling.resamples:,} resamples of "
        f"{units} (seed {resampling.seed}). p is against the best metric, corrected for all pairs of metrics."
    )


def list_significance_notes(meta: MetaEvaluation) -> list[str]:
    if not meta.resampling or len(meta.scorers) < 2:
        return []
    legend = f"{_WORSE_MARK} Significantly worse than the best metric (p at most {meta.resampling.alpha:g})."
    return [f"{legend} {format_resampling_note(meta)}"]


def list_defined_statistics(meta: MetaEvaluation) -> list[str]:
    defined = [name for name in meta.statistics if any(group.list_ranked(name) for group in meta.groups)]
    return defined or list(meta.statistics)


def list_footnotes(meta: MetaEvaluation) -> list[str]:
    signatures = (agreement.signature for group in meta.groups for agreement in group.agreements)
    notes = ["Documents and systems have the mean of their segment scores."] * (meta.aggregate == "mean")
    return [*dict.fromkeys(filter(None, signatures)), *notes]


def _list_group_headings(meta: MetaEvaluation) -> list[str]:
    return list(dict.fromkeys(["dataset", "lp", *meta.by]))


def _list_group_cells(meta: MetaEvaluation, group: Group) -> list[Cell]:
    cells: dict[str, Cell] = {"dataset": group.dataset, "lp": group.lp}
    labels = group.labels or [cells.get(name) or ALL_ROWS for name in meta.by]
    return list((cells | dict(zip(meta.by, labels, strict=True))).values())

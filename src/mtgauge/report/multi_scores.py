"""The evaluations of a run as tables and as JSON. With one test set they have no `lp` and no average."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from mtgauge.metrics.registry import MetricSpec
from mtgauge.report import scores
from mtgauge.report.json_output import build_notices_document
from mtgauge.report.table import Cell, Number, Table
from mtgauge.scoring import MultiEvaluation
from mtgauge.scoring.breakdown import Breakdown
from mtgauge.scoring.results import SystemResult

AVERAGE = "average"
"""The `lp` cell of the average's rows."""


def build_scores_document(evaluations: MultiEvaluation, *, segments: bool = False) -> dict[str, Any]:
    documents = {lp: scores.build_scores_document(evaluations[lp], segments=segments) for lp in evaluations}
    if len(documents) == 1:
        return documents.popitem()[1]
    return {
        "systems": [{"lp": lp} | system for lp in documents for system in documents[lp]["systems"]],
        "averages": [
            {"name": name, "metrics": {key: asdict(average) for key, average in averages.items()}}
            for name, averages in evaluations.averages.items()
        ],
        "notices": build_notices_document(evaluations.notices),
    }


def build_breakdown_document(evaluations: MultiEvaluation, breakdown: Breakdown) -> dict[str, Any]:
    groups = [
        ({"lp": group.lp} if len(evaluations) > 1 else {})
        | {"label": group.label, "name": name, "line_count": group.line_count}
        | {"metrics": {key: {"score": score} for key, score in system_scores.items()}}
        for group in breakdown.groups
        for name, system_scores in group.scores.items()
    ]
    return {"by": breakdown.by, "groups": groups}


def build_systems_table(evaluations: MultiEvaluation, *, signature_columns: bool = False) -> Table:
    if len(evaluations) == 1:
        return scores.build_systems_table(*evaluations.values(), signature_columns=signature_columns)
    metric_specs, headings = evaluations.metrics, list(scores.index_by_heading(evaluations.metrics))
    signed_specs = metric_specs if signature_columns else ()
    rows: list[list[Cell]] = []
    for lp, evaluation in evaluations.items():
        values = {
            name: {key: result.score for key, result in evaluation[name].items()} for name in evaluation
        }
        results = evaluation.systems[0]
        signatures = [results[spec.key].signature if spec.key in results else None for spec in signed_specs]
        rows += ([lp, name, *cells, *signatures] for name, cells in _format_scores(values, metric_specs))
    averages = evaluations.averages
    values = {name: {key: average.score for key, average in averages[name].items()} for name in averages}
    blanks = [None] * len(signed_specs)
    rows += ([AVERAGE, name, *cells, *blanks] for name, cells in _format_scores(values, metric_specs))
    header = [
        "lp",
        "system",
        *headings,
        *(f"{heading} signature" for heading in headings if signature_columns),
    ]
    return Table(header, rows, format_notes(evaluations))


def build_breakdown_table(
    evaluations: MultiEvaluation, breakdown: Breakdown, notes: Sequence[str] = ()
) -> Table:
    headings = list(scores.index_by_heading(evaluations.metrics))
    label = f"{breakdown.by} label" if breakdown.by in ("lp", "system", "lines", *headings) else breakdown.by
    start = 0 if len(evaluations) > 1 else 1
    rows: list[list[Cell]] = []
    for group in breakdown.groups:
        for name, cells in _format_scores(group.scores, evaluations.metrics):
            row: list[Cell] = [group.lp or AVERAGE, group.label or None, name, group.line_count, *cells]
            rows.append(row[start:])
    return Table(["lp", label, "system", "lines", *headings][start:], rows, notes, text_columns=[label])


def build_segments_tables(evaluations: MultiEvaluation) -> list[Table]:
    tables = {lp: scores.build_segments_table(evaluation) for lp, evaluation in evaluations.items()}
    if len(tables) == 1:
        return list(tables.values())
    return [Table(["lp", *table.header], [[lp, *row] for row in table.rows]) for lp, table in tables.items()]


def format_notes(evaluations: MultiEvaluation) -> list[str]:
    """Return what the average covers, then each distinct signature after the pairs that have it."""
    if len(evaluations) == 1:
        return scores.format_signature_notes(*evaluations.values())
    notes = [f"Note: {notice.message}." for notice in evaluations.list_average_notices()]
    if evaluations.averages:
        notes.insert(0, "The average is the unweighted mean over language pairs.")
    for metric_spec in evaluations.metrics:
        lps_by_notes: dict[tuple[str, ...], list[str]] = {}
        for lp, evaluation in evaluations.items():
            if result := evaluation.systems[0].get(metric_spec.key):
                system = SystemResult("", {metric_spec.key: result})
                lines = tuple(scores.format_signature_notes(replace(evaluation, systems=(system,))))
                lps_by_notes.setdefault(lines, []).append(lp)
        for (signature, *details), lps in lps_by_notes.items():
            notes += [
                f"{'all pairs' if len(lps) == len(evaluations) else ', '.join(lps)}: {signature}",
                *details,
            ]
    return notes


def _format_scores(
    values: Mapping[str, Mapping[str, float]], metric_specs: Sequence[MetricSpec]
) -> Iterator[tuple[str, list[Cell]]]:
    """Yield each system with a cell per metric. `values` is by system and metric."""
    rows: dict[str, list[Cell]] = {name: [] for name in values}
    for metric_spec in metric_specs if values else ():
        column = [system_scores.get(metric_spec.key, math.nan) for system_scores in values.values()]
        best = max(column) if metric_spec.metric.higher_is_better else min(column)
        for row, score in zip(rows.values(), column, strict=True):
            row.append(Number(score, metric_spec.metric.decimals, best=score == best and len(column) > 1))
    yield from rows.items()

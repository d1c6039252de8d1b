"""An evaluation as tables and as JSON."""

from collections.abc import Sequence
from typing import Any

from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.json_output import build_notices_document
from mtgauge.report.table import Cell, Number, Table
from mtgauge.scoring import Evaluation


def build_scores_document(evaluation: Evaluation, *, segments: bool = False) -> dict[str, Any]:
    systems = []
    for system in evaluation.systems:
        metrics: dict[str, dict[str, Any]] = {}
        for key, result in system.items():
            metrics[key] = {"score": result.score, "signature": result.signature, "coverage": result.coverage}
            if result.equivalent:
                metrics[key]["equivalent"] = result.equivalent
            if segments:
                metrics[key]["segments"] = result.segments
        systems.append({"name": system.name, "metrics": metrics})
    return {"systems": systems, "notices": build_notices_document(evaluation.notices)}


def format_signature_notes(evaluation: Evaluation) -> list[str]:
    notes = []
    for result in evaluation.systems[0].values():
        notes.append(result.signature)
        if result.coverage < 1:
            scored_count = round(result.coverage * evaluation.line_count)
            notes.append(f"  covers {scored_count:,} of {evaluation.line_count:,} lines")
        if result.equivalent:
            notes.append(f"  same as sacreBLEU's {result.equivalent}")
    return notes


def index_by_heading(metric_specs: Sequence[MetricSpec]) -> dict[str, MetricSpec]:
    """A heading is the metric's key, or its name if the key is a signature, too long for a column."""
    names = [metric_spec.name for metric_spec in metric_specs]
    return {
        spec.name if spec.expected and names.count(spec.name) == 1 else spec.key: spec
        for spec in metric_specs
    }


def build_systems_table(evaluation: Evaluation, *, signature_columns: bool = False) -> Table:
    header = ["system", *index_by_heading(evaluation.metrics)]
    rows: list[list[Cell]] = [[system.name] for system in evaluation.systems]
    for metric_spec in evaluation.metrics:
        scores = [result.score for result in evaluation.list_results(metric_spec)]
        best = max(scores) if metric_spec.metric.higher_is_better else min(scores)
        for row, score in zip(rows, scores, strict=True):
            row.append(Number(score, metric_spec.metric.decimals, best=score == best and len(scores) > 1))
    if signature_columns:
        header += [f"{heading} signature" for heading in index_by_heading(evaluation.metrics)]
        for row, system in zip(rows, evaluation.systems, strict=True):
            row += [result.signature for result in system.values()]
    return Table(header, rows, format_signature_notes(evaluation))


def build_segments_table(evaluation: Evaluation) -> Table:
    return Table(["system", "line", *index_by_heading(evaluation.metrics)], _SegmentRows(evaluation))


class _SegmentRows(Sequence[Sequence[Cell]]):
    """Built on demand, because there may be millions."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation

    def __len__(self) -> int:
        return self._evaluation.line_count * len(self._evaluation.systems)

    def __getitem__(self, row: Any) -> Any:
        index, line = divmod(row, self._evaluation.line_count)
        system = self._evaluation.systems[index]
        scores = (
            Number(system[metric_spec.key].segment_scores[line], metric_spec.metric.decimals)
            for metric_spec in self._evaluation.metrics
        )
        return [system.name, line + 1, *scores]

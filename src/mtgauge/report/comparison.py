"""A comparison as tables and as JSON. With one test set they have no `lp` and no average."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from mtgauge.report.json_output import build_notices_document
from mtgauge.report.multi_scores import AVERAGE, build_scores_document, format_notes
from mtgauge.report.scores import index_by_heading
from mtgauge.report.table import Cell, Number, Table
from mtgauge.scoring import MetricResult
from mtgauge.significance.results import Comparison, Difference, MultiComparison, Standing

_RANK_NOTE = "A rank ends only where every system above is significantly better than every system below."
_TEST_NAMES = {"randomisation": "approximate randomisation", "bootstrap": "paired bootstrap"}


class _Section(NamedTuple):
    """The results of one language pair, or of the average."""

    lp: list[str]
    """The cell that starts each row, or none in a run of one test set."""
    system_names: Sequence[str]
    standings: Mapping[str, Sequence[Standing]]
    differences: Sequence[Difference]
    results: Mapping[str, MetricResult]
    """One system's, for the signatures."""


def _list_sections(comparison: MultiComparison) -> list[_Section]:
    is_multiple = len(comparison) > 1
    sections = [
        _Section(
            [lp] * is_multiple,
            list(pair.evaluation),
            pair.standings,
            pair.comparisons,
            pair.evaluation.systems[0],
        )
        for lp, pair in comparison.items()
    ]
    if standings := comparison.average_standings:
        names = list(comparison.evaluation.averages)
        sections.append(_Section([AVERAGE], names, standings, comparison.average_comparisons, {}))
    return sections


def _get_lp_heading(comparison: MultiComparison) -> list[str]:
    return ["lp"] if len(comparison) > 1 else []


def build_comparison_document(comparison: MultiComparison, *, segments: bool = False) -> dict[str, Any]:
    document = build_scores_document(comparison.evaluation, segments=segments)
    systems = iter([*document["systems"], *document.get("averages", ())])
    for section in _list_sections(comparison):
        metrics = {name: next(systems)["metrics"] for name in section.system_names}
        for key, standings in section.standings.items():
            for standing in standings:
                metrics[standing.system][key] |= {"interval": standing.interval, "rank": standing.rank}
    document["comparisons"] = [
        dict.fromkeys(_get_lp_heading(comparison), lp) | asdict(difference)
        for lp, pair in comparison.items()
        for difference in pair.comparisons
    ]
    units = {lp: {"unit": pair.unit, "units": pair.unit_count} for lp, pair in comparison.items()}
    if len(comparison) > 1:
        document["average_comparisons"] = list(map(asdict, comparison.average_comparisons))
    method = {"test": comparison.test} | ({"lps": units} if len(units) > 1 else units.popitem()[1])
    if gate := comparison.gate:
        document["gate"] = {"has_passed": gate.has_passed} | asdict(gate)
    return document | {
        "resampling": asdict(comparison.resampling) | method,
        "verdict": comparison.verdict,
        "notices": build_notices_document(comparison.notices),
    }


def build_terminal_tables(comparison: MultiComparison) -> list[Table]:
    """A ranking for each metric, and its pairs if there is no baseline. The last ends with the verdict."""
    tables, sections, lp_heading = [], _list_sections(comparison), _get_lp_heading(comparison)
    interval_heading = f"{comparison.resampling.confidence} interval"
    test_header = ["delta", interval_heading, "p", ""]
    for heading, metric_spec in index_by_heading(comparison.evaluation.metrics).items():
        decimals = metric_spec.metric.decimals
        rows: list[list[Cell]] = []
        pairs: list[list[Cell]] = []
        for section in sections:
            differences = [entry for entry in section.differences if entry.metric == metric_spec.key]
            tests = {entry.system: _list_test_cells(entry, decimals) for entry in differences}
            pairs += (
                [*section.lp, test.system, test.baseline, *_list_test_cells(test, decimals)]
                for test in differences
            )
            for entry in section.standings.get(metric_spec.key, ()):
                score: list[Cell] = [Number(entry.score, decimals), format_interval(entry.interval, decimals)]
                rows.append([*section.lp, entry.rank, entry.system, *score])
                if comparison.baseline is not None:
                    role = "baseline" if entry.system == comparison.baseline else ""
                    rows[-1] += tests.get(entry.system, ["", "", "", role])
        header = [*lp_heading, "rank", "system", heading, interval_heading]
        if comparison.baseline is None:
            tables += [Table(header, rows), Table([*lp_heading, "system", "against", *test_header], pairs)]
        else:
            tables.append(Table([*header, *test_header], rows))
    return [*tables[:-1], Table(tables[-1].header, tables[-1].rows, list_notes(comparison))]


def build_latex_table(comparison: MultiComparison) -> Table:
    """A system per row, and for each metric its score, the interval's half-width and the test's result."""
    metric_specs, rows = comparison.evaluation.metrics, []
    for section in _list_sections(comparison):
        outcomes = {(test.metric, test.system): test.outcome for test in section.differences}
        cells: dict[str, dict[str, Cell]] = {name: {} for name in section.system_names}
        for metric_spec in metric_specs:
            key, decimals = metric_spec.key, metric_spec.metric.decimals
            for standing in (standings := section.standings.get(key, ())):
                low, high = standing.interval
                suffix = "" if math.isnan(low) else f" ± {(high - low) / 2:.{decimals}f}"
                if comparison.baseline is None:
                    suffix += f" ({standing.rank})"
                elif outcomes.get((key, standing.system)) in ("better", "worse"):
                    suffix += "*"
                best = standing.score == standings[0].score
                cells[standing.system][key] = Number(standing.score, decimals, best=best, suffix=suffix)
        rows += [[*section.lp, name, *(cells[name].get(spec.key) for spec in metric_specs)] for name in cells]
    legend = f"* differs from {comparison.baseline}." if comparison.baseline else "Ranks are in brackets."
    header = [*_get_lp_heading(comparison), "system", *index_by_heading(metric_specs)]
    return Table(header, rows, [legend, *list_notes(comparison)])


def build_data_table(comparison: MultiComparison) -> Table:
    """One row per comparison, with both systems' standings and the signature."""
    rows: list[list[Any]] = []
    for section in _list_sections(comparison):
        standings = {
            (key, entry.system): [Number(entry.score), *map(Number, entry.interval), entry.rank]
            for key, ranking in section.standings.items()
            for entry in ranking
        }
        rows += (
            [
                *(*section.lp, entry.metric, entry.baseline, entry.system),
                *map(Number, (entry.delta, *entry.interval, entry.p_value, entry.p_uncorrected)),
                entry.outcome,
                *standings[entry.metric, entry.system],
                *standings[entry.metric, entry.baseline],
                section.results[entry.metric].signature if section.results else None,
            ]
            for entry in section.differences
        )
    keys = [*_get_lp_heading(comparison), "metric", "baseline", "system"]
    test = ["delta", "delta_low", "delta_high", "p_value", "p_uncorrected", "outcome"]
    standing = ["score", "low", "high", "rank"]
    baseline = [f"baseline_{name}" for name in standing]
    return Table([*keys, *test, *standing, *baseline, "signature"], rows, list_notes(comparison))


def format_method_note(comparison: Comparison) -> str:
    resampling = comparison.resampling
    units = f"{comparison.unit_count:,} {comparison.unit}s"
    note = f"{resampling.resamples:,} resamples of {units}, seed {resampling.seed}."
    if comparison_count := len(comparison.comparisons) // len(comparison.standings):
        corrected = f", corrected for {comparison_count} comparisons" if comparison_count > 1 else ""
        note += f" Two-sided {_TEST_NAMES[comparison.test]} at the {resampling.alpha:g} level{corrected}."
    return note


def format_interval(interval: tuple[float, float], decimals: int, *, signed: bool = False) -> str:
    low, high = (Number(end, decimals, signed=signed) for end in interval)
    return "-" if math.isnan(low.value) else f"[{low}, {high}]"


def format_p_value(p_value: float) -> Number:
    return Number(p_value, 5 if p_value < 0.0005 else 3)


def _list_test_cells(difference: Difference, decimals: int) -> list[Cell]:
    return [
        Number(difference.delta, decimals, signed=True),
        format_interval(difference.interval, decimals, signed=True),
        format_p_value(difference.p_value),
        difference.outcome,
    ]


def list_notes(comparison: MultiComparison) -> list[str]:
    verdict = f"Verdict: {comparison.verdict}".split("\n")
    ranks = [_RANK_NOTE] if len(comparison.evaluation.system_names) > 2 else []
    if len(comparison) == 1:
        method = format_method_note(*comparison.values())
    else:
        resampling = comparison.resampling
        units = " or ".join(dict.fromkeys(f"{pair.unit}s" for pair in comparison.values()))
        method = (
            f"{resampling.resamples:,} resamples of {units}, seed {resampling.seed}. Two-sided "
            f"{_TEST_NAMES[comparison.test]} at the {resampling.alpha:g} level, each language pair by itself."
        )
    return [*format_notes(comparison.evaluation), method, *ranks, "", *verdict]

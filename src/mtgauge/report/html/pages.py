"""Renders the templates. Jinja escapes every value."""

import base64
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mtgauge.checks import list_findings
from mtgauge.data.findings import SEVERITIES
from mtgauge.data.notices import Notice
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report import multi_scores, scores
from mtgauge.report.comparison import format_interval, format_method_note, format_p_value
from mtgauge.report.escape import escape_for_terminal
from mtgauge.report.html.breakdowns import build_breakdown, build_overview, iterate_groupings
from mtgauge.report.html.ranking import build_ranking
from mtgauge.report.html.segment_browser import (
    BrowserPair,
    encode_browser_data,
    format_stated_languages,
    list_legends,
)
from mtgauge.report.html.system_names import abbreviate_names
from mtgauge.report.table import Number
from mtgauge.scoring import Evaluation, MultiEvaluation
from mtgauge.significance.paired_tests import compare_evaluation
from mtgauge.significance.results import Comparison, MultiComparison, Standing
from mtgauge.stats.resampling import Resampling

MAX_TRANSLATIONS = 300_000
MAX_SYSTEMS = 200

_TEMPLATES = Path(__file__).with_name("templates")


def check_report_size(*test_sets: TestSet) -> None:
    """Refuse, before any scoring, a page too large for a browser."""
    system_count = len({name for test_set in test_sets for name in test_set.systems})
    translation_count = sum(len(test_set.systems) * test_set.size for test_set in test_sets)
    if system_count > MAX_SYSTEMS or translation_count > MAX_TRANSLATIONS:
        raise InputError(
            f"a report holds at most {MAX_TRANSLATIONS:,} translations from {MAX_SYSTEMS} systems, and these "
            f"are {translation_count:,} from {system_count}. Give a sample, or omit --html."
        )


def render_report_page(evaluation: Evaluation, comparison: Comparison | None = None) -> str:
    """Render the page of `score` and `compare`. `evaluation` must have its test set and rows."""
    comparison = comparison or compare_evaluation(evaluation, Resampling())
    return _render_comparisons({format_stated_languages(evaluation.config): comparison}, comparison)


def render_multi_report_page(comparison: MultiComparison) -> str:
    """Render one page for several language pairs: an overview, and each pair's details."""
    return _render_comparisons(comparison, comparison)


def _render_comparisons(comparisons: Mapping[str, Comparison], whole: Comparison | MultiComparison) -> str:
    metric_specs = scores.index_by_heading(whole.evaluation.metrics)
    tabs = [{"heading": heading, "metric_spec": metric_spec} for heading, metric_spec in metric_specs.items()]
    pairs, details = [], []
    for lp, comparison in comparisons.items():
        evaluation = comparison.evaluation
        assert evaluation.test_set
        findings = list_findings(evaluation.test_set, evaluation.config)
        initial_systems = _select_initial_systems(comparison.standings, comparison.baseline)
        pairs.append(BrowserPair(lp, evaluation, findings, initial_systems))
        details.append(
            {
                "lp": lp,
                **_describe_details(comparison, metric_specs.values()),
                "findings": _count_findings(pairs[-1:]),
            }
        )
    overview, initial_systems = None, pairs[0].initial_systems
    if isinstance(whole, MultiComparison):
        initial_systems = _select_initial_systems(whole.average_standings, whole.baseline)
        overview = [
            (build_overview(whole.evaluation, spec), build_ranking(whole, spec))
            for spec in metric_specs.values()
        ]
    evaluations = [pair.evaluation for pair in pairs]
    short_names = abbreviate_names(list(dict.fromkeys(chain(*evaluations))))
    data = encode_browser_data(
        pairs, metric_specs, shortNames=list(short_names.items()), initialSystems=initial_systems
    )
    return render_page(
        "report.html",
        ["tabs.js", "marks.js", "search.js", "rows.js", "cards.js", "export.js", "view.js"],
        whole.notices,
        whole=whole,
        tabs=tabs,
        overview=overview,
        details=details,
        short_names=short_names,
        line_count=sum(evaluation.line_count for evaluation in evaluations),
        findings=_count_findings(pairs),
        legends=list_legends(evaluations, list(metric_specs.values())),
        signatures=multi_scores.format_notes(MultiEvaluation({pair.lp: pair.evaluation for pair in pairs})),
        data={name: Markup(text) for name, text in data.items()},
    )


def _describe_details(comparison: Comparison, metric_specs: Iterable[MetricSpec]) -> dict[str, Any]:
    evaluation = comparison.evaluation
    groupings = [grouping for grouping in iterate_groupings(evaluation) if len(grouping.names) > 1]
    panels = []
    for metric_spec in metric_specs:
        ranking = build_ranking(comparison, metric_spec)
        breakdowns = [build_breakdown(evaluation, metric_spec, grouping) for grouping in groupings if ranking]
        panels.append({"ranking": ranking, "breakdowns": breakdowns})
    method = format_method_note(comparison) if comparison.standings else ""
    return {"comparison": comparison, "panels": panels, "method": method}


def _count_findings(pairs: Sequence[BrowserPair]) -> dict[str, Any]:
    """Return the severities and the kinds that occur, and each system's count of each."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        for name, lines in pair.findings.items():
            counts[name].update(
                word for finding in chain.from_iterable(lines) for word in (finding.severity, finding.kind)
            )
    totals = sum(counts.values(), Counter[str]())
    kinds = [kind for kind, _ in totals.most_common() if kind not in SEVERITIES]
    return {"severities": SEVERITIES[::-1], "kinds": kinds, "counts": dict(counts)}


def _select_initial_systems(standings: Mapping[str, Sequence[Standing]], baseline: str | None) -> list[str]:
    """Return the segment browser's initial systems: the best, and the baseline or the second best."""
    ranked = [standing.system for standing in next(iter(standings.values()), ())]
    if baseline in ranked:
        return [*[name for name in ranked if name != baseline][:1], baseline]
    return ranked[:2]


def render_page(template: str, scripts: list[str], notices: Sequence[Notice], **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_for_terminal(value) if type(value) is str else value,
    )
    environment.filters.update(
        format_number=_format_number, format_interval=format_interval, format_p_value=format_p_value
    )
    # A page is passed on, and a layout notice names the input's path and its unscored columns.
    values["notices"] = [notice for notice in notices if notice.kind != "layout"]
    script = "\n".join((_TEMPLATES / name).read_text("utf-8") for name in ["print.js", *scripts])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(script=Markup(script), script_digest=digest, **values)
    # A file's name may hold bytes that are not UTF-8.
    return page.encode(errors="replace").decode()


def _format_number(value: float, decimals: int = 4, signed: bool = False) -> str:
    return "–" if math.isnan(value) else str(Number(value, decimals, signed=signed))

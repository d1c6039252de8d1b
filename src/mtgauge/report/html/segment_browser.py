"""The segment browser's data, as `rows.js` reads it."""

import base64
import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

from mtgauge.data.findings import SEVERITIES, Finding
from mtgauge.data.marks import Explanation
from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.html.directions import infer_source_direction, infer_target_direction
from mtgauge.report.segment_export import ExportColumns
from mtgauge.scoring import Evaluation
from mtgauge.text.cell_escapes import CONVERTIBLE, CSV_CODEC, CSV_NEEDS_QUOTES
from mtgauge.text.scripts import get_default_script

_SIDES = ("hypothesis", "reference", "source")
_STAGES = ("exact", "stem", "embedding", "paraphrase")
_ERRORS = ("minor", "major", "untranslated")

MarkKinds = dict[tuple[str, str], int]
"""An index for each side and label, in order of first occurrence."""


@dataclass(frozen=True, slots=True)
class BrowserPair:
    """One language pair's part of the browser."""

    lp: str
    evaluation: Evaluation
    findings: Mapping[str, Sequence[Sequence[Finding]]]
    """By system and line index."""
    initial_systems: list[str]


def format_stated_languages(config: ScoringConfig) -> str:
    """Return the value of `-l` that gives `config`, or "" if none was stated."""
    if not (config.is_target_stated and config.target):
        return ""
    script = None if get_default_script(config.target) in (config.script, None) else config.script
    return "-".join(filter(None, (config.source, config.target, script)))


def encode_browser_data(
    pairs: Sequence[BrowserPair], metric_specs: Mapping[str, MetricSpec], **values: Any
) -> dict[str, str]:
    """Return gzipped JSON in Base64, which a browser decodes faster than it parses the text as HTML.

    The marks are one line of JSON per segment, so that the page parses only those that it shows.
    `metric_specs` are by heading, and `values` are further fields of the data.
    """
    kinds: MarkKinds = {}
    specs = list(metric_specs.values())
    marks = "\n".join(line for pair in pairs for line in _encode_marks(pair.evaluation, specs, kinds))
    test_sets = [pair.evaluation.test_set for pair in pairs if pair.evaluation.test_set]
    columns = ExportColumns.from_test_sets(test_sets, bool(pairs[0].lp), list(metric_specs))
    data = values | {
        "metrics": [
            {"heading": heading, "sign": 1 if metric.higher_is_better else -1, "decimals": metric.decimals}
            for heading, metric in ((heading, spec.metric) for heading, spec in metric_specs.items())
        ],
        "pairs": [_describe_pair(pair, specs, columns.label_names) for pair in pairs],
        "markKinds": [(_SIDES.index(side), label) for side, label in kinds],
        "severities": SEVERITIES,
        "labelNames": columns.label_names,
        "export": {
            "header": columns.header,
            "referenceCount": columns.reference_count,
            "escaped": CSV_CODEC.escaped_pattern.pattern,
            "convertible": CONVERTIBLE.pattern,
            "needsQuotes": CSV_NEEDS_QUOTES.pattern,
        },
    }
    return {
        name: base64.b64encode(gzip.compress(text.encode(errors="replace"), 5, mtime=0)).decode()
        for name, text in (("data", _format_json(data)), ("marks", marks))
    }


def _format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _describe_pair(
    pair: BrowserPair, metric_specs: Sequence[MetricSpec], label_names: Sequence[str]
) -> dict[str, Any]:
    evaluation, config, test_set = pair.evaluation, pair.evaluation.config, pair.evaluation.test_set
    assert test_set
    units = next(iter(test_set.units.values()), ())
    return {
        "lp": pair.lp,
        "source": {
            "lang": config.source or "",
            "dir": infer_source_direction(config, test_set.sources or ()),
        },
        "target": {"lang": config.target or "", "dir": infer_target_direction(config)},
        "systems": list(test_set.systems),
        "initialSystems": pair.initial_systems,
        # In a keyed file, a segment's number is not its line.
        "numberCaption": "Segment" if units else "Line",
        "keys": list(test_set.keys or ()),
        "pluralForms": {line: unit.plural_form.name for line, unit in enumerate(units) if unit.plural_form},
        "labels": [list(test_set.labels.get(name, ())) for name in label_names],
        "sources": list(test_set.sources or ()),
        "references": list(test_set.references or ()),
        # One line's translations are similar, so they compress well when adjacent.
        "hypotheses": list(zip(*test_set.systems.values(), strict=True)),
        "scores": [_list_scores(evaluation, metric_spec) for metric_spec in metric_specs],
        "findings": [
            {
                line: list(map(asdict, findings))
                for line, findings in enumerate(pair.findings[name])
                if findings
            }
            for name in test_set.systems
        ],
    }


def _list_scores(evaluation: Evaluation, metric_spec: MetricSpec) -> list[list[float | None]] | None:
    """Return the rounded scores by system and line, or None if the metric scored no line."""
    if metric_spec.key not in evaluation.systems[0]:
        return None
    scores = [result.segment_scores for result in evaluation.list_results(metric_spec)]
    values = np.round(scores, metric_spec.metric.decimals)
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _list_explanations(evaluation: Evaluation, metric_spec: MetricSpec) -> list[Sequence[Explanation]]:
    """Return each system's explanations, or nothing if the metric marks no words."""
    results = (system.get(metric_spec.key) for system in evaluation.systems)
    return [result.explanations for result in results if result and result.explanations]


def list_legends(
    evaluations: Sequence[Evaluation], metric_specs: Sequence[MetricSpec]
) -> list[tuple[int, list[str], bool]]:
    """Return the index, labels and initial visibility of each metric that has marks.

    A metric starts hidden if an earlier one uses any of its labels, which would have the same colour.
    """
    legends, earlier_labels = [], set[str]()
    for index, metric_spec in enumerate(metric_specs):
        by_system = chain(*(_list_explanations(evaluation, metric_spec) for evaluation in evaluations))
        used_labels = {mark.label for explanation in chain(*by_system) for mark in explanation.marks}
        if labels := [label for label in (*_STAGES, *_ERRORS) if label in used_labels]:
            legends.append((index, labels, earlier_labels.isdisjoint(labels)))
            earlier_labels.update(labels)
    return legends


def _encode_marks(
    evaluation: Evaluation, metric_specs: Sequence[MetricSpec], kinds: MarkKinds
) -> Iterator[str]:
    by_metric = [_list_explanations(evaluation, metric_spec) for metric_spec in metric_specs]
    for line in range(evaluation.line_count):
        yield _format_json(
            [[_encode_explanation(lines[line], kinds) for lines in entry] for entry in by_metric]
        )


def _encode_explanation(explanation: Explanation, kinds: MarkKinds) -> list[Any]:
    """Return the index of the reference that was used, then each mark's kind, span, value and partner."""
    marks = [
        (kinds.setdefault((side, mark.label), len(kinds)), mark.start, mark.end, _round_value(mark.value))
        + ((mark.partner or ()) if side == "hypothesis" else ())
        for mark in explanation.marks
        # Unmatched words are not highlighted, and the browser draws both ends of a match.
        if mark.label != "unmatched" and not ((side := mark.side) == "reference" and mark.partner)
    ]
    return [explanation.reference or 0, *marks]


def _round_value(value: float | None) -> float:
    return int(value or 0) if not value or value == int(value) else round(value, 2)

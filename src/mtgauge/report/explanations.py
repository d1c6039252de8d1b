"""Marked words and findings, worst segments first, for a terminal or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mtgauge.checks import list_findings
from mtgauge.data.findings import Finding
from mtgauge.data.marks import Explanation, Mark
from mtgauge.report.escape import escape_for_terminal
from mtgauge.report.json_output import build_notices_document
from mtgauge.report.scores import format_signature_notes, index_by_heading
from mtgauge.report.segment_export import format_finding
from mtgauge.report.table import Number
from mtgauge.scoring import Evaluation

_BOLD, _RESET = "\x1b[1m", "\x1b[0m"
_ERROR_STYLES = {
    "major": "\x1b[1;4;31m",
    "minor": "\x1b[4;33m",
    "unmatched": "\x1b[4;33m",
    "untranslated": "\x1b[4;36m",
}
_LABEL_ORDER = ("major", "minor", "untranslated", "exact", "stem", "embedding", "paraphrase", "unmatched")


@dataclass(frozen=True)
class ExplainedSegment:
    """One system's translation of one line, and each metric's explanation. The fields are JSON keys."""

    system: str
    line: int
    key: str | None
    source: str | None
    references: tuple[str, ...]
    hypothesis: str
    metrics: dict[str, Explanation]
    findings: Sequence[Finding]

    def get_text(self, side: str, explanation: Explanation) -> str:
        if side == "reference":
            return self.references[explanation.reference or 0]
        return self.hypothesis if side == "hypothesis" else self.source or ""


def list_worst_segments(evaluation: Evaluation) -> list[ExplainedSegment]:
    """Ordered by the first metric. The evaluation must have been made with `explain`."""
    test_set, first = evaluation.test_set, evaluation.metrics[0]
    assert test_set is not None
    sign = 1 if first.metric.higher_is_better else -1
    positions = [(system, line) for line in range(evaluation.line_count) for system in evaluation.systems]
    scores = [sign * system[first.key].explanations[line].score for system, line in positions]
    positions = [positions[index] for index in np.argsort(scores, kind="stable")]  # NaN sorts last
    findings = list_findings(test_set, evaluation.config)
    return [
        ExplainedSegment(
            system.name,
            line + 1,
            test_set.keys[line] if test_set.keys else None,
            test_set.sources[line] if test_set.sources else None,
            test_set.references[line] if test_set.references else (),
            test_set.systems[system.name][line],
            {key: result.explanations[line] for key, result in system.items()},
            findings[system.name][line],
        )
        for system, line in positions
    ]


def build_explanations_document(
    evaluation: Evaluation, segments: Sequence[ExplainedSegment]
) -> dict[str, Any]:
    def describe_explanation(segment: ExplainedSegment, explanation: Explanation) -> dict[str, Any]:
        marks = [
            asdict(mark) | {"text": segment.get_text(mark.side, explanation)[mark.start : mark.end]}
            for mark in explanation.marks
        ]
        return {"score": explanation.score, "reference": explanation.reference, "marks": marks}

    def describe_segment(segment: ExplainedSegment) -> dict[str, Any]:
        metrics = {key: describe_explanation(segment, entry) for key, entry in segment.metrics.items()}
        return vars(segment) | {"metrics": metrics, "findings": list(map(asdict, segment.findings))}

    return {
        "segments": list(map(describe_segment, segments)),
        "signatures": {key: result.signature for key, result in evaluation.systems[0].items()},
        "notices": build_notices_document(evaluation.notices),
    }


def render_explanations(
    evaluation: Evaluation, segments: Sequence[ExplainedSegment], *, colour: bool
) -> Iterator[str]:
    """Yield lines: the texts with the first metric's errors highlighted, the findings, and all marks."""
    for segment in segments:
        title = f"{segment.system}, line {segment.line}" + (f", key {segment.key}" if segment.key else "")
        title = escape_for_terminal(title)
        yield f"{_BOLD}{title}{_RESET}\n" if colour else f"{title}\n"
        first = next(iter(segment.metrics.values()))
        has_text = {"source": segment.source is not None, "reference": segment.references, "hypothesis": True}
        for side in filter(has_text.get, has_text):
            error_marks = [mark for mark in first.marks if mark.side == side and mark.label in _ERROR_STYLES]
            yield f"  {side:<12}{_highlight_marks(segment.get_text(side, first), error_marks, colour)}\n"
        for finding in segment.findings:
            yield f"  {'finding':<12}{escape_for_terminal(format_finding(finding))}\n"
        for heading, metric_spec in index_by_heading(evaluation.metrics).items():
            explanation = segment.metrics[metric_spec.key]
            score = Number(explanation.score, metric_spec.metric.decimals)
            yield f"  {escape_for_terminal(heading)} {'-' if np.isnan(score.value) else score}\n"
            for label, words in _group_marked_words(segment, explanation).items():
                yield f"    {label:<24}{escape_for_terminal(' | '.join(words))}\n"
        yield "\n"
    yield from (escape_for_terminal(note) + "\n" for note in format_signature_notes(evaluation))


def _highlight_marks(text: str, marks: Sequence[Mark], colour: bool) -> str:
    pieces, position = [], 0
    for mark in sorted(marks, key=lambda mark: mark.start):
        if (start := max(mark.start, position)) < mark.end:
            opening, closing = (_ERROR_STYLES[mark.label], _RESET) if colour else ("[", "]")
            before, marked = map(escape_for_terminal, (text[position:start], text[start : mark.end]))
            pieces += [before, opening, marked, closing]
            position = mark.end
    return "".join(pieces) + escape_for_terminal(text[position:])


def _group_marked_words(segment: ExplainedSegment, explanation: Explanation) -> dict[str, list[str]]:
    """Return the marked words by label. A matched pair is listed once, from the hypothesis."""
    groups: dict[str, list[Mark]] = {}
    for mark in sorted(explanation.marks, key=_get_sort_key):
        if mark.side == "hypothesis" or mark.partner is None:
            label = f"exact {mark.value:.0f}-gram" if mark.label == "exact" and mark.value else mark.label
            groups.setdefault(label if mark.side == "hypothesis" else f"{label} {mark.side}", []).append(mark)
    words_by_label = {}
    for label, marks in groups.items():
        text = segment.get_text(marks[0].side, explanation)
        words = [_format_mark(segment, explanation, marks[0])]
        for previous, mark in pairwise(marks):
            gap = text[previous.end : mark.start]
            if _is_continuation(previous, mark, gap):
                words[-1] += gap + text[mark.start : mark.end]
            else:
                words.append(_format_mark(segment, explanation, mark))
        words_by_label[label] = words
    return words_by_label


def _is_continuation(previous: Mark, mark: Mark, gap: str) -> bool:
    """Return whether two exact matches are adjacent in both texts."""
    if mark.label != "exact" or gap.strip() or not (previous.partner and mark.partner):
        return False
    return mark.partner[0] - previous.partner[1] == len(gap)


def _get_sort_key(mark: Mark) -> tuple[int, str, float, int]:
    rank = _LABEL_ORDER.index(mark.label) if mark.label in _LABEL_ORDER else len(_LABEL_ORDER)
    return rank, mark.side, -(mark.value or 0) if mark.label == "exact" else 0, mark.start


def _format_mark(segment: ExplainedSegment, explanation: Explanation, mark: Mark) -> str:
    entry = segment.get_text(mark.side, explanation)[mark.start : mark.end]
    if mark.label == "exact" or mark.partner is None:
        return entry
    entry += f" = {segment.get_text('reference', explanation)[slice(*mark.partner)]}"
    return entry if mark.value is None or mark.label == "stem" else f"{entry} ({mark.value:.2f})"

"""Combines a network's penalty and marks with the findings of `mtgauge.checks`."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mtgauge.checks import RuleResults, apply_rules, get_rules_digest
from mtgauge.data.findings import Finding, Translation
from mtgauge.data.marks import Mark
from mtgauge.data.segments import ScoringConfig, Side
from mtgauge.models.cross import FOLDS
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY, compute_score
from mtgauge.models.runtime import Runtime
from mtgauge.text.normalise import TracedText

_MAJOR_ERROR_PENALTY = 5.0


@dataclass(frozen=True, slots=True)
class Estimate:
    """A network's output for one row."""

    penalty: float
    """MQM points per paragraph. Infinite for a hypothesis with no content."""
    paragraph_count: float
    marks: Sequence[Mark]


class RuleRuntime(Runtime):
    folds = FOLDS

    @abstractmethod
    def estimate_rows(self, rows: Sequence[Translation], with_marks: bool) -> list[Estimate]: ...

    def get_signature_fields(self, config: ScoringConfig) -> dict[str, str]:
        languages = [config.source, config.target, config.script] if config.is_target_stated else ["none"]
        return {"lang": "-".join(filter(None, languages)), "rules": get_rules_digest()}

    def score_rows(self, rows: Sequence[Translation]) -> list[float]:
        return [score for score, _ in self._assess_rows(rows, with_marks=False)]

    def mark_rows(self, rows: Sequence[Translation]) -> list[tuple[float, list[Mark]]]:
        return list(self._assess_rows(rows, with_marks=True))

    def _assess_rows(
        self, rows: Sequence[Translation], with_marks: bool
    ) -> Iterator[tuple[float, list[Mark]]]:
        rule_results = list(map(apply_rules, rows))
        anchors = list(map(_restate_numbers, rows, rule_results, strict=True))
        estimates = self.estimate_rows(list(map(_replace_anchors, rows, anchors, strict=True)), with_marks)
        for estimate, results, traced in zip(estimates, rule_results, anchors, strict=True):
            rule_penalty = sum(map(_get_penalty, results.findings))
            # In quadrature, the sum rises with both terms, and an error that both find is not doubled.
            penalty = math.hypot(estimate.penalty, rule_penalty / estimate.paragraph_count)
            marks = [_restore_offsets(mark, traced) for mark in estimate.marks]
            yield compute_score(penalty), merge_marks(marks, _mark_findings(results.findings))


def merge_marks(marks: Sequence[Mark], overriding_marks: Sequence[Mark]) -> list[Mark]:
    """Return the marks in text order. Each of `overriding_marks` replaces those that it overlaps."""
    covered_offsets: dict[Side, set[int]] = defaultdict(set)
    retained = []
    for mark in reversed(overriding_marks):
        if covered_offsets[mark.side].isdisjoint(offsets := range(mark.start, mark.end)):
            retained.append(mark)
        covered_offsets[mark.side].update(offsets)
    merged = [mark for mark in marks if covered_offsets[mark.side].isdisjoint(range(mark.start, mark.end))]
    merged += retained
    return sorted(merged, key=lambda mark: (mark.side, mark.start))


def _get_penalty(finding: Finding) -> float:
    """A placeholder is critical to a program, but the rest of its text is still a translation."""
    is_non_translation = finding.severity == "critical" and finding.kind != "placeholder"
    return NON_TRANSLATION_PENALTY if is_non_translation else _MAJOR_ERROR_PENALTY


def _restate_numbers(row: Translation, rule_results: RuleResults) -> dict[Side, TracedText]:
    """Restate an anchor's "12 miles" as the hypothesis's "19 km". A network cannot convert units."""
    anchors = {}
    for side, edits in rule_results.equivalent_numbers.items():
        anchors[side] = TracedText(row.get_anchors()[side])
        anchors[side].apply_edits(edits)
    return anchors


def _replace_anchors(row: Translation, anchors: Mapping[Side, TracedText]) -> Translation:
    texts = row.get_anchors() | {side: traced.text for side, traced in anchors.items()}
    return replace(row, source=texts.get("source", ""), reference=texts.get("reference", ""))


def _restore_offsets(mark: Mark, anchors: Mapping[Side, TracedText]) -> Mark:
    if traced := anchors.get(mark.side):
        return replace(mark, start=traced.origins[mark.start][0], end=traced.origins[mark.end - 1][1])
    return mark


def _mark_findings(findings: Sequence[Finding]) -> list[Mark]:
    return [
        Mark(
            finding.side,
            finding.start,
            finding.end,
            "major" if finding.side == "hypothesis" else "untranslated",
            value=1.0,
        )
        for finding in findings
        if finding.start < finding.end
    ]

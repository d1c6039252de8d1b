"""The checks that drop a pair unscored. They wrap the metric, to share its checkpoints and its cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import regex

from mtgauge.checks.language import check_language
from mtgauge.checks.rules import get_rules_digest
from mtgauge.data.arrays import FloatArray
from mtgauge.data.findings import Translation
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.base import Metric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.selection.filter.options import OptionalCheck
from mtgauge.text.normalise import normalise_text

CheckReason = Literal["empty", "junk", OptionalCheck, "unscorable"]
CHECK_REASONS: tuple[CheckReason | None, ...] = (None, *get_args(CheckReason))

_VERSION = "1"
"""Increment when a check's results change."""
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_WIDE_LETTER = regex.compile(r"[\p{Han}\p{Hangul}\p{Ethiopic}]")
"""Each writes a syllable, which takes about three letters of an alphabet."""
_MAX_LENGTH_RATIO = 3.5
_LENGTH_ALLOWANCE = 20
"""In characters. The ratio of short texts' lengths varies widely."""


@dataclass(frozen=True, slots=True)
class PairChecks:
    source_config: ScoringConfig
    """The config of the opposite direction, whose target is the source language."""
    target_config: ScoringConfig
    skipped: tuple[OptionalCheck, ...] = ()

    def find_reason(self, source: str, target: str) -> CheckReason | None:
        source, target = normalise_text(source), normalise_text(target)
        if not (source and target):
            return "empty"
        source_words, target_words = (_LETTERS.findall(text.casefold()) for text in (source, target))
        if not (source_words and target_words):
            return "junk"
        is_monolingual = self.source_config.target and self.source_config.target == self.target_config.target
        if source_words == target_words and not is_monolingual and "untranslated" not in self.skipped:
            return "untranslated"
        if "language" not in self.skipped and self.has_wrong_language(source, target):
            return "language"
        shorter, longer = sorted(len(text) + 2 * len(_WIDE_LETTER.findall(text)) for text in (source, target))
        if longer > _MAX_LENGTH_RATIO * shorter + _LENGTH_ALLOWANCE and "length" not in self.skipped:
            return "length"
        return None

    def has_wrong_language(self, source: str, target: str) -> bool:
        sides = (
            Translation(target, source, config=self.target_config),
            Translation(source, target, config=self.source_config),
        )
        return any(
            finding.kind == "language" and finding.severity != "minor"
            for side in sides
            for finding in check_language(side)
        )


class CheckedMetric(Metric):
    """A segment's statistics are its score, or NaN, and the index of its entry in `CHECK_REASONS`."""

    @dataclass(frozen=True, slots=True)
    class Options:
        scorer: MetricSpec
        checks: PairChecks

    required_inputs = ("sources",)
    is_neural = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.can_run_on_cluster = options.scorer.metric.can_run_on_cluster

    def build_signature(self, config: ScoringConfig) -> Mapping[str, str]:
        checks: PairChecks = self.options.checks
        return {
            "scorer": self.options.scorer.build_signature(config),
            "script": str(checks.source_config.script),
            "skipped": "/".join(checks.skipped),
            "rules": get_rules_digest(),
            "version": _VERSION,
        }

    def compute_statistics(self, segments: Segments) -> FloatArray:
        metric: Metric = self.options.scorer.metric
        reasons = list(
            map(self.options.checks.find_reason, segments.sources, segments.hypotheses, strict=True)
        )
        for index in metric.find_unscorable_rows(segments):
            reasons[index] = reasons[index] or "unscorable"
        scores = np.full(len(segments), np.nan)
        if indices := [index for index, reason in enumerate(reasons) if not reason]:
            scores[indices] = metric.compute_segment_scores(
                metric.compute_statistics(segments.select_rows(indices))
            )
        for index in np.flatnonzero(np.isnan(scores)).tolist():
            reasons[index] = reasons[index] or "unscorable"
        return np.column_stack([scores, list(map(CHECK_REASONS.index, reasons))])

    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        return totals[..., 0]


def add_checks(scorer: MetricSpec, checks: PairChecks) -> MetricSpec:
    return replace(scorer, metric=CheckedMetric(CheckedMetric.Options(scorer, checks)), expected={})

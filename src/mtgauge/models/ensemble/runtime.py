"""Scores with an ensemble, whose directory holds each member's directory."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mtgauge.data.findings import Translation
from mtgauge.data.marks import Mark
from mtgauge.data.segments import Side
from mtgauge.models.aligned import runtime as aligned
from mtgauge.models.cross import runtime as cross
from mtgauge.models.directory import open_member
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY, compute_penalty
from mtgauge.models.rule_runtime import Estimate, RuleRuntime, merge_marks

_MAX_WHOLE_CHARACTERS = 10_000
"""The aligned member holds 10 kB per character of a row, so it reads a longer one in windows."""
_BATCH_WINDOWS = 16


class Model(RuleRuntime):
    @functools.cached_property
    def _aligned(self) -> aligned.Model:
        directory = open_member(self.directory, "aligned")
        return aligned.Model(directory, self.device, self.precision, self.caches_references)

    @functools.cached_property
    def _cross(self) -> cross.Model:
        return cross.Model(open_member(self.directory, "cross"), self.device, self.precision, cache=False)

    def find_unreadable_cause(self, row: Translation) -> str | None:
        # LaBSE reads every script that XLM-R does.
        return self._aligned.find_unreadable_cause(row)

    def estimate_rows(self, rows: Sequence[Translation], with_marks: bool) -> list[Estimate]:
        short_rows = [row for row in rows if not self._needs_windows(row)]
        aligned_results = dict(zip(short_rows, self._run_aligned(short_rows, with_marks), strict=True))
        cross_estimates = self._cross.estimate_with_windows(rows, with_marks)
        weight = self.directory.settings["cross_weight"]
        estimates = []
        for row, estimate in zip(rows, cross_estimates, strict=True):
            if row in aligned_results:
                penalty, marks = aligned_results[row]
            else:
                penalty, marks = self._run_aligned_in_windows(row, estimate.find_windows(), with_marks)
                penalty /= estimate.paragraph_count
            if not self._cross.find_unreadable_cause(row):
                # Both members were trained on log(1 + penalty).
                penalty = math.expm1(
                    (1 - weight) * math.log1p(penalty) + weight * math.log1p(estimate.penalty)
                )
                marks = merge_marks(marks, [mark for mark in estimate.marks if mark.label != "minor"])
            estimates.append(Estimate(penalty, estimate.paragraph_count, marks))
        return estimates

    def _needs_windows(self, row: Translation) -> bool:
        length = max(len(row.hypothesis), len(row.reference or row.source))
        return length > _MAX_WHOLE_CHARACTERS and not self._cross.find_unreadable_cause(row)

    def _run_aligned(self, rows: Sequence[Translation], with_marks: bool) -> list[tuple[float, list[Mark]]]:
        if with_marks:
            return [(compute_penalty(score), marks) for score, marks in self._aligned.mark_rows(rows)]
        return [(compute_penalty(score), []) for score in self._aligned.score_rows(rows)]

    def _run_aligned_in_windows(
        self, row: Translation, all_windows: Sequence[Mapping[Side, slice]], with_marks: bool
    ) -> tuple[float, list[Mark]]:
        """Return the sum of the windows' penalties. A window with no counterpart is a non-translation."""
        texts: dict[Side, str] = {"hypothesis": row.hypothesis, **row.get_anchors()}
        total, row_marks = 0.0, []
        for windows in itertools.batched(all_windows, _BATCH_WINDOWS, strict=False):
            window_texts = ({side: texts[side][span] for side, span in window.items()} for window in windows)
            window_rows = [
                Translation(
                    window.get("hypothesis", ""), window.get("source", ""), window.get("reference", "")
                )
                for window in window_texts
            ]
            for window, (penalty, marks) in zip(
                windows, self._run_aligned(window_rows, with_marks), strict=True
            ):
                total += NON_TRANSLATION_PENALTY if math.isinf(penalty) else penalty
                for mark in marks:
                    offset = window[mark.side].start
                    row_marks.append(replace(mark, start=mark.start + offset, end=mark.end + offset))
        return total, row_marks

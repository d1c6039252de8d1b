"""One metric's results on one test set, accumulated chunk by chunk."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.marks import Explanation
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.base import MeanMetric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.notice_log import NoticeLog
from mtgauge.scoring.results import MetricResult
from mtgauge.scoring.rows import Executor, compute_explanations, compute_statistics

Retention = Literal["totals", "segments", "rows"]
"""Each retains what the one before does, and more. With "totals", memory does not grow with the input."""


class Accumulator:
    """A line that the metric cannot score is left out for every system, so that they stay comparable."""

    def __init__(
        self,
        metric_spec: MetricSpec,
        config: ScoringConfig,
        system_names: Sequence[str],
        keep: Retention,
        explain: bool,
    ) -> None:
        self.metric_spec, self._metric = metric_spec, metric_spec.metric
        self._config, self._system_names, self._keep = config, system_names, keep
        # Computed before any scoring, so that a signature which cannot be reproduced fails at once.
        self._signature = metric_spec.build_signature(config)
        self._explain = explain and self._metric.can_mark_words()
        self._log = NoticeLog()
        self._unscored_lines: dict[str, list[int]] = {}  # 1-based, by cause
        self.scored_line_count = 0
        self._totals: FloatArray = np.zeros(())  # (systems, k)
        self._scores: list[FloatArray] = []  # (scored lines, systems) per chunk
        self._statistics: list[FloatArray] = []  # (scored lines, systems, k) per chunk
        self._explanations: list[Explanation] = []

    def add_chunk(
        self, segments: Segments, line_offset: int, executor: Executor, checkpoints: Checkpoints
    ) -> None:
        """`segments` interleaves the systems, and `line_offset` lines came before it."""
        system_count = len(self._system_names)
        line_indices = np.arange(len(segments) // system_count)
        if row_causes := self._metric.find_unscorable_rows(segments):
            line_indices, kept_rows = self._leave_out_lines(line_indices, row_causes, line_offset)
            segments = segments.select_rows(kept_rows)
        if not len(segments):
            return
        explanations = compute_explanations(self.metric_spec, segments, checkpoints) if self._explain else []
        if self._explain and isinstance(self._metric, MeanMetric):
            rows = np.array([(explanation.score, 1.0) for explanation in explanations])
        else:
            rows = compute_statistics(self.metric_spec, segments, executor, checkpoints)
        if failed_rows := np.isnan(rows).any(axis=1).nonzero()[0].tolist():
            row_causes = dict.fromkeys(failed_rows, self._metric.failure_cause)
            line_indices, kept_rows = self._leave_out_lines(line_indices, row_causes, line_offset)
            if not kept_rows:
                return
            segments, rows = segments.select_rows(kept_rows), rows[kept_rows]
            explanations = [explanations[row] for row in kept_rows if self._explain]
        self._explanations += explanations
        for notice in self._metric.find_notices(segments, rows):
            self._log.add_notices(self._split_by_system(notice, line_indices), line_offset)
        statistics = rows.reshape(-1, len(self._system_names), rows.shape[1])
        self.scored_line_count += len(statistics)
        self._totals = self._totals + statistics.sum(axis=0)
        if self._keep != "totals":
            self._scores.append(self._metric.compute_segment_scores(rows).reshape(statistics.shape[:2]))
        if self._keep == "rows":
            self._statistics.append(statistics)

    def _leave_out_lines(
        self, line_indices: IndexArray, row_causes: Mapping[int, str], line_offset: int
    ) -> tuple[IndexArray, list[int]]:
        """Record the lines of the rows in `row_causes`. Return the other lines, and their rows' indices."""
        system_count = len(self._system_names)
        causes = {row_index // system_count: cause for row_index, cause in row_causes.items()}
        for position, cause in sorted(causes.items()):
            self._unscored_lines.setdefault(cause, []).append(line_offset + int(line_indices[position]) + 1)
        positions = np.delete(np.arange(len(line_indices)), list(causes))
        row_indices = np.add.outer(positions * system_count, range(system_count))
        return line_indices[positions], row_indices.ravel().tolist()

    def _split_by_system(self, notice: Notice, line_indices: IndexArray) -> Iterator[Notice]:
        """Convert a notice whose `lines` count interleaved rows into one notice per system."""
        if not notice.lines:
            yield notice
            return
        positions, system_indices = np.divmod(np.array(notice.lines) - 1, len(self._system_names))
        for system_index in np.unique(system_indices):
            lines = line_indices[positions[system_indices == system_index]] + 1
            yield replace(notice, system=self._system_names[system_index], lines=tuple(lines.tolist()))

    def list_notices(self) -> list[Notice]:
        key = self.metric_spec.key
        if not self.scored_line_count:
            cause = next(iter(self._unscored_lines))
            details = {"metric": key, "cause": cause}
            return [Notice("unsupported", f"{key} is left out: {cause}", details=details)]
        for name, totals in zip(self._system_names, self._totals, strict=True):
            notices = self._metric.find_system_notices(totals)
            self._log.add_notices(replace(notice, system=name) for notice in notices)
        for cause, lines in self._unscored_lines.items():
            message, details = f"left out of {key} for every system: {cause}", {"metric": key, "cause": cause}
            self._log.add_notices([Notice("unscored", message, lines=tuple(lines), details=details)])
        return self._log.list_notices()

    def build_result(self, system_index: int, line_count: int) -> MetricResult:
        def gather_lines(chunks: Sequence[FloatArray], fill_value: float) -> FloatArray:
            if not chunks:
                return np.empty(0)
            values = np.concatenate([chunk[:, system_index] for chunk in chunks])
            return np.insert(values, insertion_indices, fill_value, axis=0) if unscored_indices else values

        unscored_indices = sorted(line - 1 for lines in self._unscored_lines.values() for line in lines)
        insertion_indices = [line_index - rank for rank, line_index in enumerate(unscored_indices)]
        explanations = self._explanations[system_index :: len(self._system_names)]
        for line_index in unscored_indices if self._explain else ():
            explanations.insert(line_index, Explanation(math.nan, None, ()))
        return MetricResult(
            score=float(self._metric.aggregate_statistics(self._totals[[system_index]])[0]),
            signature=self._signature,
            coverage=self.scored_line_count / line_count,
            equivalent=self._metric.build_equivalent_signature(self._config),
            segment_scores=gather_lines(self._scores, math.nan),
            rows=gather_lines(self._statistics, 0),
            explanations=explanations,
        )

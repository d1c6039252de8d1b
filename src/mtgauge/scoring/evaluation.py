"""The one path that runs metrics over test sets."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.errors import InputError, UnsupportedTextError
from mtgauge.metrics.registry import MetricSpec
from mtgauge.progress import Advance, track_progress
from mtgauge.scoring.accumulator import Accumulator, Retention
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.config import MetricChoice, choose_metrics, infer_config
from mtgauge.scoring.input_notices import find_input_notices, find_wrong_script
from mtgauge.scoring.notice_log import NoticeLog
from mtgauge.scoring.results import Evaluation, SystemResult
from mtgauge.scoring.rows import Executor, execute_locally


def score_test_sets(
    test_sets: Sequence[TestSetStream],
    metrics: MetricChoice = None,
    *,
    lang: str | None = None,
    keep: Retention = "rows",
    executor: Executor = execute_locally,
    resume: bool = True,
    explain: bool | Sequence[bool] = False,
) -> list[Evaluation]:
    """Return one evaluation per test set, each with its own languages and signatures.

    A metric is left out of a test set that lacks its inputs or has no line that it can score. Raises if
    a requested metric has its inputs in no test set, or if no metric scores any line.
    With `explain`, the metrics that mark words do so in the scoring pass, and in this process. It may
    be one flag per test set.
    """
    runs = [_TestSetRun(test_set, lang) for test_set in test_sets]
    metric_specs = choose_metrics(metrics, *(run.config for run in runs))
    explain_flags = [explain] * len(runs) if isinstance(explain, bool) else explain
    for run, explain_flag in zip(runs, explain_flags, strict=True):
        run.add_metrics(metric_specs, keep, explain_flag)
    line_counts = [test_set.size or 0 for test_set in test_sets]
    checkpoints = Checkpoints(enabled=resume)
    with track_progress("Scoring", sum(line_counts) if all(line_counts) else None) as advance:
        evaluations = [run.score_chunks(executor, checkpoints, advance) for run in runs]
    checkpoints.delete_blocks()
    if not any(evaluation.metrics for evaluation in evaluations):
        notices = (notice for evaluation in evaluations for notice in evaluation.notices)
        details = next(notice.details for notice in notices if notice.kind == "unsupported")
        raise UnsupportedTextError(
            f"{details['metric']} can score no line: {details['cause']}. Choose another metric."
        )
    return evaluations


def score_test_set(test_set: TestSetStream, metrics: MetricChoice = None, **options: Any) -> Evaluation:
    return score_test_sets([test_set], metrics, **options)[0]


class _TestSetRun:
    """The state of one test set. Its first chunk is read at once, since it determines the config."""

    def __init__(self, test_set: TestSetStream, lang: str | None) -> None:
        chunks = test_set.iterate_chunks()
        first_chunk = next(chunks)
        self._chunks = chain([first_chunk], chunks)
        self._expected_line_count = test_set.size
        self._test_set = test_set if isinstance(test_set, TestSet) else None
        self._system_names = list(first_chunk.systems)
        self._accumulators: list[Accumulator] = []
        self._stated_lang = None if lang else first_chunk.lang
        self._has_references = first_chunk.references is not None
        self.config = infer_config(self._test_set or first_chunk, lang)
        self._log = NoticeLog()
        self._log.add_notices(find_wrong_script(first_chunk, self.config))

    def add_metrics(self, metric_specs: Sequence[MetricSpec], keep: Retention, explain: bool) -> None:
        self._accumulators += (
            Accumulator(metric_spec, self.config, self._system_names, keep, explain)
            for metric_spec in metric_specs
            if not metric_spec.metric.find_missing_input(self.config)
        )

    def score_chunks(self, executor: Executor, checkpoints: Checkpoints, advance: Advance) -> Evaluation:
        line_count, lacks_reference = 0, self._has_references
        for chunk in self._chunks:
            self._log.add_notices(chunk.notices)
            self._log.add_notices(find_input_notices(chunk, self.config), line_count)
            lacks_reference &= not any(map(str.strip, chain.from_iterable(chunk.references or ())))
            if lacks_reference and line_count + chunk.size == self._expected_line_count:
                break  # Fail before scoring the last chunk, which is usually the only one.
            segments = chunk.build_segments(self.config)
            for accumulator in self._accumulators:
                accumulator.add_chunk(segments, line_count, executor, checkpoints)
            line_count += chunk.size
            advance(chunk.size)
        if lacks_reference:
            raise InputError(
                f"every reference{f' of {self._stated_lang}' if self._stated_lang else ''} is empty. "
                "Give the right references, or none for reference-free scoring."
            )
        return self._build_evaluation(line_count)

    def _build_evaluation(self, line_count: int) -> Evaluation:
        notices = (*self._log.list_notices(), *chain(*map(Accumulator.list_notices, self._accumulators)))
        scored = [accumulator for accumulator in self._accumulators if accumulator.scored_line_count]
        systems = tuple(
            SystemResult(
                name,
                {metric.metric_spec.key: metric.build_result(index, line_count) for metric in scored},
                tuple(notice for notice in notices if notice.system in (None, name)),
            )
            for index, name in enumerate(self._system_names)
        )
        metric_specs = tuple(accumulator.metric_spec for accumulator in scored)
        return Evaluation(systems, metric_specs, self.config, line_count, notices, self._test_set)

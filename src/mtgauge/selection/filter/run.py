"""One run of the filter over a stream of rows."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple, get_args

import numpy as np

from mtgauge.checks.identification import compute_probabilities
from mtgauge.data.arrays import FloatArray
from mtgauge.data.corpus import CorpusRow, RowFault
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.registry import MetricSpec, load_metrics
from mtgauge.progress import track_progress
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.rows import NEURAL_BLOCK_ROWS, Executor, compute_statistics, execute_locally
from mtgauge.selection.filter.checks import CHECK_REASONS, CheckReason, PairChecks, add_checks
from mtgauge.selection.filter.options import FilterOptions, OptionalCheck
from mtgauge.selection.filter.spool import ChunkSpool
from mtgauge.selection.filter.threshold import Threshold, find_threshold
from mtgauge.text.languages import Language, parse_languages
from mtgauge.text.scripts import get_default_script

logger = logging.getLogger(__name__)

Reason = Literal[RowFault, CheckReason, "score"]

_CHUNK_ROWS = 3 * NEURAL_BLOCK_ROWS
_CHUNK_CHARACTERS = 8_000_000
_DIRECTION_SAMPLE_ROWS = 100
_MIN_DIRECTION_EVIDENCE = 3


class Decision(NamedTuple):
    row: CorpusRow
    score: float | None
    """None for a row that was dropped before scoring."""
    reason: Reason | None
    """None for a kept row."""


class FilterRun:
    def __init__(self, options: FilterOptions, executor: Executor = execute_locally) -> None:
        source, target = parse_languages(options.lang) if options.lang else (None, None)
        config = _build_config(source, target)
        self._options, self._executor = options, executor
        self._checks = PairChecks(
            _build_config(target, source), config, tuple(sorted(options.skipped_checks))
        )
        # A metric checks the language only if it is stated.
        self._config = (
            replace(config, is_target_stated=False) if "language" in options.skipped_checks else config
        )
        self._scorer = _load_scorer(options, self._config)
        self._checkpoints = Checkpoints(enabled=True)
        self.signature = self._scorer.build_signature(self._config)
        self.threshold = Threshold(options.min_score or 0.0)
        self.reason_counts: Counter[Reason | None] = Counter()
        self._warn_of_languages()

    def decide_rows(self, rows: Iterable[CorpusRow]) -> Iterator[list[Decision]]:
        """Yield a decision for each row, in order and in chunks. With `min_score` nothing is stored."""
        chunks: Iterable[list[Decision]] = self._score_chunks(rows)
        if self._options.keep_fraction is not None:
            chunks = self._rank_chunks(chunks, self._options.keep_fraction)
        tie_count = 0
        for chunk in chunks:
            for index, (row, score, _) in enumerate(chunk):
                is_tie = score == self.threshold.score
                tie_count += is_tie
                if score is not None and (
                    tie_count > self.threshold.tie_count if is_tie else score < self.threshold.score
                ):
                    chunk[index] = Decision(row, score, "score")
            self.reason_counts.update(decision.reason for decision in chunk)
            yield chunk
        if (
            self._options.min_score is not None
            and 2 * self.reason_counts["score"] > self.reason_counts.total()
        ):
            logger.warning(
                "most rows score below %s. If they are sound, %s knows their language or domain poorly: use "
                "--keep, which only ranks them.",
                self._options.min_score,
                self._scorer.name,
            )

    def delete_checkpoints(self) -> None:
        """Call this once the results are stored."""
        self._checkpoints.delete_blocks()

    def _warn_of_languages(self) -> None:
        config = self._config
        if not config.source:
            sides = "the sources' language is" if config.target else "the languages are"
            logger.warning("%s not checked. Give the pair, as in -l en-hi (lang= in Python).", sides)
        for language in filter(None, (config.source, config.target) if config.is_target_stated else ()):
            if not compute_probabilities("", language):
                logger.warning(
                    "the language identifier lacks %s, so at most its script is checked.", language
                )
        for notice in self._scorer.metric.find_notices(Segments([], [], [], config), np.empty((0, 2))):
            logger.warning("%s.", notice)

    def _rank_chunks(
        self, chunks: Iterable[list[Decision]], fraction: Fraction
    ) -> ChunkSpool[list[Decision]]:
        """Set the threshold that keeps `fraction` of the rows, and return the stored chunks."""
        stored_chunks, score_chunks = ChunkSpool[list[Decision]](), ChunkSpool[FloatArray]()
        row_count = scored_count = 0
        for chunk in chunks:
            scores = np.array(
                [decision.score for decision in chunk if decision.score is not None], np.float64
            )
            stored_chunks.append_chunk(chunk)
            score_chunks.append_chunk(scores)
            row_count += sum(not _is_blank(decision.row) for decision in chunk)
            scored_count += len(scores)
        keep_count = math.floor(fraction * row_count + Fraction(1, 2))
        if keep_count > scored_count:
            logger.warning(
                "only %s rows pass the checks, so fewer than the requested %s are kept.",
                f"{scored_count:,}",
                f"{keep_count:,}",
            )
        self.threshold = find_threshold(score_chunks, min(keep_count, scored_count))
        return stored_chunks

    def _score_chunks(self, rows: Iterable[CorpusRow]) -> Iterator[list[Decision]]:
        with track_progress("Filtering", None) as advance:
            for chunk_index, chunk in enumerate(_split_into_chunks(rows)):
                readable_rows = [row for row in chunk if not row.fault]
                if not chunk_index:
                    self._check_direction(readable_rows[:_DIRECTION_SAMPLE_ROWS])
                results = self._score_rows(readable_rows)
                decisions = [Decision(row, None, row.fault) if row.fault else next(results) for row in chunk]
                if not chunk_index:
                    _warn_of_frequent_reason(decisions)
                advance(len(chunk))
                yield decisions

    def _score_rows(self, rows: Sequence[CorpusRow]) -> Iterator[Decision]:
        sources, targets = [row.source for row in rows], [row.target for row in rows]
        segments = Segments(targets, [()] * len(rows), sources, self._config)
        checked_scorer = add_checks(self._scorer, self._checks)
        statistics = compute_statistics(checked_scorer, segments, self._executor, self._checkpoints)
        for row, (score, reason_index) in zip(rows, statistics.tolist(), strict=True):
            yield Decision(row, None if reason_index else score, CHECK_REASONS[int(reason_index)])

    def _check_direction(self, rows: Sequence[CorpusRow]) -> None:
        """Raise if the sources and the targets are evidently exchanged."""
        if "language" in self._checks.skipped:
            return
        wrong_rows = [row for row in rows if self._checks.has_wrong_language(row.source, row.target)]
        exchanged_count = sum(not self._checks.find_reason(row.target, row.source) for row in wrong_rows)
        if exchanged_count >= _MIN_DIRECTION_EVIDENCE and exchanged_count > 0.6 * len(rows):
            raise InputError(
                f"the sources and the targets seem to be exchanged, as on line {wrong_rows[0].line}, given "
                f"-l {self._options.lang}. Reverse the language pair, or exchange the files or columns."
            )


def _build_config(source: Language | None, target: Language | None) -> ScoringConfig:
    """Nothing is inferred from the text, so that a row's result does not depend on the other rows."""
    script = target and (target.script or get_default_script(target.code))
    return ScoringConfig(
        target.code if target else None,
        script or None,
        source.code if source else None,
        references=0,
        has_sources=True,
        is_target_stated=bool(target),
    )


def _load_scorer(options: FilterOptions, config: ScoringConfig) -> MetricSpec:
    scorer, *others = load_metrics(options.metric)
    if others or scorer.metric.find_missing_input(config) or not scorer.metric.higher_is_better:
        raise OptionError(
            f"cannot filter with {options.metric if others else scorer.key}. Give one metric that "
            "needs no reference and for which higher is better, such as bitext or mre."
        )
    if options.min_score is not None and options.min_score > scorer.metric.score_scale:
        raise OptionError(
            f"the minimum score {options.min_score:g} would drop every row: {scorer.name} runs up to "
            f"{scorer.metric.score_scale:g}. Give a lower one, or a percentage of rows with --keep."
        )
    return scorer


def _split_into_chunks(rows: Iterable[CorpusRow]) -> Iterator[list[CorpusRow]]:
    chunk, character_count = [], 0
    for row in rows:
        is_too_long = max(len(row.source), len(row.target)) > MAX_SEGMENT_CHARACTERS
        chunk.append(row._replace(fault="too-long") if is_too_long else row)
        character_count += sum(map(len, [*row.raw_texts, *row.cells] or (row.source, row.target)))
        if len(chunk) == _CHUNK_ROWS or character_count >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk


def _is_blank(row: CorpusRow) -> bool:
    return not (row.fault or row.source.strip() or row.target.strip())


def _warn_of_frequent_reason(decisions: Sequence[Decision]) -> None:
    """A reason that most rows share is more likely a wrong option than noise."""
    counts = Counter(decision.reason for decision in decisions if not _is_blank(decision.row))
    for reason, count in counts.items():
        if reason and 2 * count > counts.total():
            remedy = (
                f"check -l, or give --skip-check {reason}"
                if reason in get_args(OptionalCheck)
                else "check the columns, the encoding and -m"
            )
            logger.warning(
                "%s of the first %s rows are dropped as '%s'. If they are sound, %s.",
                f"{count:,}",
                f"{counts.total():,}",
                reason,
                remedy,
            )

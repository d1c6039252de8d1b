"""The scores that metrics and columns give to frames of judgements."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from mtgauge.agreement.row_scores import Aggregation, RowScores
from mtgauge.agreement.scorers import Scorer
from mtgauge.agreement.span_counts import count_words
from mtgauge.data.arrays import FloatArray
from mtgauge.data.notices import Notice
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.io.raw import SPANS
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import Evaluation, Executor, infer_config, score_test_sets

REFERENCE_COLUMNS = r"^(reference|other_references)$"


@dataclass
class FrameScores:
    """The results for one frame. The mappings are keyed by scorer."""

    columns: dict[str, RowScores] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    """Those of the largest partition."""
    signature_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The number of rows, by scorer and signature."""
    notices: list[Notice] = field(default_factory=list)
    missing_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The number of rows that lack an input, by scorer and input."""


def score_frames(
    frames: Sequence[pl.DataFrame],
    scorers: Sequence[Scorer],
    lang: str | None,
    aggregation: Aggregation,
    executor: Executor,
    *,
    with_spans: bool,
) -> list[FrameScores]:
    """A row that lacks a reference or a source is scored without it by the metrics that can be.

    `with_spans` also compares the metrics' marks with the frames' error spans.
    """
    results = [_initialise_scores(frame, scorers) for frame in frames]
    metric_specs = [scorer.source for scorer in scorers if isinstance(scorer.source, MetricSpec)]
    partitions, test_sets, runnable = [], [], {}
    for frame, result in zip(frames, results, strict=True):
        for row_indices, test_set in _partition_rows(frame) if metric_specs else ():
            partitions.append((frame, row_indices, result))
            test_sets.append(test_set)
            config = infer_config(test_set, lang)
            for metric_spec in metric_specs:
                if missing_input := metric_spec.metric.find_missing_input(config):
                    result.missing_counts[metric_spec.key, missing_input] += len(row_indices)
                else:
                    runnable[metric_spec.key] = metric_spec
    if runnable:
        explain = [with_spans and frame[SPANS].is_not_null().any() for frame, _, _ in partitions]
        evaluations = score_test_sets(
            test_sets, runnable.values(), lang=lang, executor=executor, explain=explain
        )
        for (frame, row_indices, result), evaluation in zip(partitions, evaluations, strict=True):
            _store_evaluation(evaluation, row_indices, aggregation, result)
            _store_word_counts(evaluation, frame, row_indices, result)
    return results


def format_row_count(row_count: int) -> str:
    return "1 row" if row_count == 1 else f"{row_count:,} rows"


def _initialise_scores(frame: pl.DataFrame, scorers: Sequence[Scorer]) -> FrameScores:
    """Return the scores of columns, and no scores yet for metrics."""
    result = FrameScores()
    for scorer in scorers:
        if isinstance(scorer.source, str):
            values = _parse_scores(frame[scorer.source])
            result.missing_counts[scorer.key, "scores"] = int(np.isnan(values).sum())
        else:
            values = np.full(len(frame), np.nan)
            result.missing_counts[scorer.key, "hypotheses"] = frame["hypothesis"].null_count()
        result.columns[scorer.key] = RowScores.from_values(values, scorer.sign)
    return result


def _parse_scores(column: pl.Series) -> FloatArray:
    numbers = column.cast(pl.Float64, strict=False)
    if len(invalid_cells := column.filter(numbers.is_null()).drop_nulls()):
        raise InputError(
            f"the column {column.name!r} holds {invalid_cells[0]!r}, which is not a number. "
            "Name a column of scores, and leave missing scores blank."
        )
    values = numbers.to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _partition_rows(frame: pl.DataFrame) -> Iterator[tuple[list[int], TestSet]]:
    """Yield the indices and texts of the rows that have the same languages and inputs, the largest set first.

    Rows of one segment are adjacent, so metrics share work on them.
    """
    # A pattern, since the column may be absent.
    other_references = pl.col("^other_references$").cast(pl.List(pl.String)).fill_null([])
    references = pl.concat_list(pl.col("reference").cast(pl.String).fill_null(""), other_references)
    texts = frame.select(
        "segment",
        "lp",
        pl.col("hypothesis", "source").cast(pl.String),
        references=references,
        has_reference=references.list.eval(_has_text(pl.element())).list.any(),
        has_source=_has_text(pl.col("source").cast(pl.String)),
    ).with_row_index("row")
    texts = texts.drop_nulls("hypothesis").sort("segment", "row")
    for rows in sorted(texts.partition_by("lp", "has_reference", "has_source"), key=len, reverse=True):
        test_set = TestSet(
            {"": rows["hypothesis"].to_list()},
            list(map(tuple, rows["references"].to_list())) if rows["has_reference"][0] else None,
            rows["source"].to_list() if rows["has_source"][0] else None,
            lang=rows["lp"][0] or None,
        )
        yield rows["row"].to_list(), test_set


def _has_text(texts: pl.Expr) -> pl.Expr:
    return texts.str.strip_chars().fill_null("") != ""


def _store_evaluation(
    evaluation: Evaluation, row_indices: list[int], aggregation: Aggregation, result: FrameScores
) -> None:
    for metric_spec in evaluation.metrics:
        key, scores = metric_spec.key, evaluation.systems[0][metric_spec.key]
        column = result.columns[key]
        column.values[row_indices] = scores.segment_scores
        if aggregation == "mean":
            means = RowScores.from_values(column.values, column.sign)
            result.columns[key] = replace(means, word_counts=column.word_counts)
        else:
            if key not in result.signatures:  # The metric's first partition gives the row width.
                statistics = np.zeros((len(column.values), scores.rows.shape[1]))
                aggregate = metric_spec.metric.aggregate_statistics
                result.columns[key] = RowScores(column.values, column.sign, statistics, aggregate)
            result.columns[key].statistics[row_indices] = scores.rows
        result.signatures.setdefault(key, scores.signature)
        result.signature_counts[key, scores.signature] += len(row_indices)
    for notice in evaluation.notices:
        # A partition's line numbers correspond to nothing in the user's file.
        prefix = f"{format_row_count(len(notice.lines))}: " if notice.lines else ""
        result.notices.append(Notice(notice.kind, prefix + notice.message, details=notice.details))


def _store_word_counts(
    evaluation: Evaluation, frame: pl.DataFrame, row_indices: list[int], result: FrameScores
) -> None:
    for key, scores in evaluation.systems[0].items():
        if scores.explanations:
            column = result.columns[key]
            word_counts = np.zeros((len(frame), 3)) if column.word_counts is None else column.word_counts
            word_counts[row_indices] = count_words(frame[row_indices], scores.explanations)
            result.columns[key] = replace(column, word_counts=word_counts)

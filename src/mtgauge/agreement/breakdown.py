"""The groups of rows that `meta --by` reports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.row_scores import RowScores
from mtgauge.agreement.scorers import find_column
from mtgauge.errors import InputError
from mtgauge.metrics.registry import split_metrics
from mtgauge.stats.arrays import sum_by_unit

MAX_LABELS = 5000


def choose_label_columns(judgements: pl.DataFrame, by: str | Iterable[str]) -> tuple[str, ...]:
    """Return the columns that `by` names. An entry is a column, or else a comma-separated list of them."""
    entries = [by] if isinstance(by, str) else by
    names = (name for entry in entries for name in ([entry] if entry in judgements else split_metrics(entry)))
    columns = tuple(
        dict.fromkeys(find_column(judgements, name, "to break results down by") for name in names)
    )
    if columns and (label_count := judgements.n_unique(columns)) > MAX_LABELS:
        raise InputError(
            f"{','.join(columns)} has {label_count:,} values, and the limit is {MAX_LABELS:,}. "
            "Break down by a label."
        )
    return columns


def split_into_groups(
    rows: JudgementSet, columns: tuple[RowScores, ...], by: Sequence[str]
) -> Iterator[tuple[tuple[str, ...], JudgementSet, tuple[RowScores, ...]]]:
    """Yield (labels, rows, their scores): all rows with no labels, then each combination of `by` values."""
    yield (), *(_average_raters(rows, columns) if "rater" in by else (rows, columns))
    if not by:
        return
    values = pl.col(by).cast(pl.String).str.normalize("NFC").fill_null("").replace("", "(blank)")
    labels = rows.frame.select(values).with_row_index("__index")
    if "system" in by:
        labels = labels.filter(rows.find_comparable_rows())
        columns = tuple(_restrict_to_comparable_rows(rows, column) for column in columns)
    # The groups of each value of the first column are adjacent, in order of first occurrence.
    order = [pl.col("__index").min().over(name) for name in by]
    for names, members in labels.sort(*order, "__index").group_by(by, maintain_order=True):
        indices = members["__index"].to_numpy()
        subset = JudgementSet.from_frame(rows.frame[indices], rows.human_scores.sign)
        yield names, subset, tuple(column.select_rows(indices) for column in columns)


def _average_raters(
    rows: JudgementSet, columns: tuple[RowScores, ...]
) -> tuple[JudgementSet, tuple[RowScores, ...]]:
    """Merge the rows of each translation, of which there is one per rater."""
    translation = pl.struct("segment", "system", "hypothesis")
    first_indices = rows.frame.with_row_index("__index").select(pl.min("__index").over(translation))
    indices, translations, rater_counts = np.unique(
        first_indices.to_series().to_numpy(), return_inverse=True, return_counts=True
    )

    def merge_rows(column: RowScores) -> RowScores:
        if column.word_counts is None:
            return column.select_rows(indices)
        means = sum_by_unit(column.word_counts, translations, len(indices)) / rater_counts[:, None]
        return replace(column.select_rows(indices), word_counts=means)

    frame = rows.frame.with_columns(pl.col("score").mean().over(translation))[indices]
    return JudgementSet.from_frame(frame, rows.human_scores.sign), tuple(map(merge_rows, columns))


def _restrict_to_comparable_rows(rows: JudgementSet, column: RowScores) -> RowScores:
    """A segment that `column` did not score for one system must not count for the others."""
    is_comparable = np.zeros(len(column.values), dtype=bool)
    is_comparable[column.is_scored] = rows.select_rows(column.is_scored).find_comparable_rows()
    return column.restrict_to(is_comparable)

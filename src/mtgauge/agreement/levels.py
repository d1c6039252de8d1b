"""Human and metric scores of each sentence, document or system."""

import numpy as np
import polars as pl

from mtgauge.agreement.judgement_set import LEVEL_COLUMNS, JudgementSet, Level
from mtgauge.agreement.row_scores import RowScores, find_common_rows
from mtgauge.data.arrays import FloatArray


def list_level_scores(
    judgements: JudgementSet, columns: tuple[RowScores, ...], level: Level
) -> tuple[pl.DataFrame, FloatArray]:
    """Return each item's `LEVEL_COLUMNS` and `rows`, and its scores: the human one, then each column's.

    Documents and systems are scored on the rows that every column scored. A missing score is NaN.
    """
    mask = find_common_rows(columns) | (level == "sentence")
    judgements = judgements.select_rows(mask)
    first_rows, row_counts, _ = judgements.sum_by_level(level, judgements.human_scores.values[:, None])
    scores = [
        judgements.compute_level_scores(level, column)
        if column.is_scored.any()
        else np.full(len(first_rows), np.nan)
        for column in (judgements.human_scores, *(column.select_rows(mask) for column in columns))
    ]
    keys = judgements.frame.select(LEVEL_COLUMNS[level])[first_rows]
    return keys.with_columns(rows=row_counts), np.column_stack(scores)

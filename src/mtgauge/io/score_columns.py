"""A table's columns of scores that another tool computed, for `-m`."""

from collections.abc import Iterator, Sequence

import polars as pl

from mtgauge.data.name_patterns import match_names
from mtgauge.data.segments import StoredScores
from mtgauge.io.join import Join
from mtgauge.io.projection import parse_score_column
from mtgauge.io.raw import LINE
from mtgauge.io.translation_table import TranslationTable

_PREFIX = "__stored "


def select_score_columns(
    batch: pl.DataFrame, names: Sequence[str], patterns: Sequence[str]
) -> list[pl.Series]:
    """Return those of the columns `names` that `patterns` match, as text and under reserved names."""
    matches = dict.fromkeys(name for pattern in patterns for name in match_names(pattern, names))
    absent = pl.repeat(None, len(batch), dtype=pl.String, eager=True)
    return [
        (
            batch[name].cast(pl.String) if name in batch and not batch[name].dtype.is_nested() else absent
        ).alias(_PREFIX + name)
        for name in matches
    ]


def iterate_stored_scores(table: TranslationTable, join: Join | None) -> Iterator[StoredScores]:
    """Yield each row's scores, in the order of `join`. Several ratings of one translation are averaged."""
    frame = pl.concat(batch.select(LINE, f"^{_PREFIX}.*$") for batch in table.batches)
    columns = {}
    for cells in frame.drop(LINE):
        name = cells.name.removeprefix(_PREFIX)
        columns[name] = parse_score_column(table.log, frame[LINE], cells, name)
    scores = pl.DataFrame(columns)
    if join:
        rows = pl.int_range(len(scores), eager=True).scatter(join.copies["index"], join.copies["original"])
        scores = scores.select(pl.all().mean().over(pl.lit(rows)))[join.row_indices]
    return scores.iter_rows(named=True)


def has_score_columns(table: TranslationTable) -> bool:
    return any(name.startswith(_PREFIX) for name in table.columns)

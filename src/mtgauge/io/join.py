"""The join by segment of a table that has a row per translation."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import polars as pl

from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.columns import format_names
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.segments import build_keys, find_canonical_rows, number_segments, report_rater_copies
from mtgauge.io.spool import Spool
from mtgauge.io.translation_table import TranslationTable

_PARTITION_ROWS = 50_000
"""Grouping takes about 300 bytes per row, so a larger table is joined in partitions of whole segments."""


class Join(NamedTuple):
    row_indices: pl.Series
    """The rows to score, ordered by segment and then by system."""
    system_names: list[str]
    label_names: list[str]
    """The labels that are the same for every system, and so describe a segment."""
    copies: pl.DataFrame
    """The `index` of each further rating of a translation, and the index of its `original` row."""


def join_rows(table: TranslationTable, label_names: Sequence[str]) -> Join:
    """Select one row per system for each segment that every system translated, and log the other rows."""
    log, keys = table.log, _spool_keys(table, label_names)
    system_names = list(
        dict.fromkeys(chain(*(batch["system"].unique(maintain_order=True) for batch in keys)))
    )
    partition_count = table.count_rows() // _PARTITION_ROWS + 1
    selections, copies, copy_lines, segment_count = [], [], [], 0
    for partition in range(partition_count):
        rows = pl.concat(batch.filter(pl.col("partition") % partition_count == partition) for batch in keys)
        if rows.is_empty():
            continue
        segments = number_segments(rows)
        canonical_indices, lines = find_canonical_rows(rows, segments)
        copy_lines += lines
        indices = rows.select("index", original=rows["index"].gather(canonical_indices))
        copies.append(indices.remove(pl.col("index") == pl.col("original")))
        rows = _drop_duplicates(log, rows.with_columns(segments), canonical_indices)
        segment_count += rows["segment"].n_unique()
        is_shared = pl.len().over("segment") == len(system_names)
        log.skip_rows("not translated by every system", rows.remove(is_shared)[LINE])
        rows = rows.filter(is_shared)
        label_names = [
            name
            for name in label_names
            if rows.n_unique(["segment", f"label {name}"]) == rows.n_unique("segment")
        ]
        system_index = pl.col("system").cast(pl.Enum(system_names)).to_physical()
        order = pl.col("segment").cast(pl.UInt64) * len(system_names) + system_index
        selections.append(rows.select("index", order=order))
    selection = pl.concat(selections)
    # NumPy's sort needs a third of the memory that Polars' does.
    row_indices = selection["index"].gather(selection["order"].to_numpy().argsort())
    if not (shared_count := len(row_indices) // len(system_names)):
        raise InputError(
            f"{log.location}: no segment was translated by all of {format_names(system_names)}, so their "
            "scores could not be compared. Give each the same sources, or give each a file of its own."
        )
    if shared_count < segment_count:
        counts = f"{shared_count:,} of {segment_count:,}"
        message = f"{log.location}: scored the {counts} segments that every system translated"
        log.other_notices.append(Notice("unshared", message))
    report_rater_copies(log, sorted(copy_lines))
    return Join(row_indices, system_names, list(label_names), pl.concat(copies))


def _spool_keys(table: TranslationTable, label_names: Sequence[str]) -> Spool:
    """Return `build_keys` of each batch, with each row's `index`, `partition` hash and label hashes."""
    name = next((name for name in ("segment", "source", "references") if name in table.columns), None)
    return Spool(
        build_keys(batch)
        .with_row_index("index", offset)
        .with_columns(
            *(batch[label].hash().alias(f"label {label}") for label in label_names),
            partition=pl.col(name).hash() if name else 0,
            # The rows of a table with a column per system are joined as those of one system.
            system=pl.col("system") if "system" in batch else pl.lit(""),
        )
        for batch, offset in zip(table.batches, accumulate(map(len, table.batches), initial=0), strict=False)
    )


def _drop_duplicates(log: ReadLog, rows: pl.DataFrame, canonical_indices: pl.Series) -> pl.DataFrame:
    """Return a row per translation, with the index of its segment's first row as `segment`."""
    if "references" in rows:
        is_different = pl.col("references") != pl.col("references").first().over("segment")
        _reject_rows(log, rows.filter(is_different), "this segment already has another reference")
    is_canonical = pl.int_range(pl.len()) == canonical_indices
    log.skip_rows("another rating or copy of a translation", rows.remove(is_canonical)[LINE])
    rows = rows.with_columns(segment=pl.col("index").min().over("segment")).filter(is_canonical)
    is_first = pl.struct("segment", "system").is_first_distinct()
    _reject_rows(log, rows.remove(is_first), "this system already translated this segment")
    return rows


def _reject_rows(log: ReadLog, rows: pl.DataFrame, cause: str) -> None:
    if len(rows):
        raise InputError(
            f"{log.format_location(rows[LINE][0])}: {cause}, in an earlier row. Remove one of the rows, "
            "or name the column that tells segments apart with --column segment=NAME."
        )

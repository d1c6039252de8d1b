"""The parser of Parquet."""

import io
from collections.abc import Iterator

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.raw import LINE, POLARS_ERRORS, SPANS, escape_column_name
from mtgauge.io.spool import BATCH_BYTES
from mtgauge.io.text import can_reread, format_path, read_bytes

_FIRST_BATCH_ROWS = 200
_ROW_OVERHEAD_BYTES = 64


def read_parquet(path: str, *, is_streamed: bool) -> Iterator[pl.DataFrame]:
    """Yield the rows in batches if `is_streamed`, which decodes a row group once per batch, or else whole."""
    is_seekable = can_reread(path) and not path.lower().endswith(".gz")
    try:
        # An open file, since Polars would interpret a path as a pattern or a URL.
        with open(path, "rb") if is_seekable else io.BytesIO(read_bytes(path)) as file:  # noqa: PTH123
            scan, start, row_count = pl.scan_parquet(file), 0, _FIRST_BATCH_ROWS if is_streamed else None
            # collect_batches would decode several row groups ahead.
            while len(batch := scan.slice(start, row_count).collect()):
                lines = pl.int_range(start + 1, start + len(batch) + 1, eager=True).alias(LINE)
                yield pl.DataFrame(
                    [lines, *_convert_columns(batch.unnest(pl.selectors.struct(), separator=" "))]
                )
                row_bytes = batch.estimated_size() / len(batch) + _ROW_OVERHEAD_BYTES
                start, row_count = start + len(batch), int(2 * BATCH_BYTES / row_bytes) + 1
    except (*POLARS_ERRORS, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{format_path(path)} cannot be read as Parquet ({cause}). Copy or write it again."
        ) from None


def _convert_columns(batch: pl.DataFrame) -> Iterator[pl.Series]:
    """Yield the columns of numbers, text, lists of text and error spans. A null text is a blank cell."""
    for column in (column.alias(escape_column_name(column.name)) for column in batch):
        is_spans = column.name == SPANS and column.dtype == pl.List(pl.Struct)
        if is_spans or column.dtype.is_numeric() or column.dtype == pl.List(pl.String):
            yield column
        elif not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Duration):
            yield column.cast(pl.String).fill_null("")

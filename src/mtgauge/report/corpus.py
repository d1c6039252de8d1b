"""The rows that `filter` kept or dropped, as files."""

import codecs
import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from mtgauge.data.corpus import Corpus, CorpusRow, TextFile
from mtgauge.io.names import make_names_unique
from mtgauge.report.table import Cell, Number, Table
from mtgauge.selection.filter.run import Decision, Reason

_MAX_DROPPED_CELL_CHARACTERS = 16_000
"""Fits a spreadsheet's cell."""


def render_original_rows(file: TextFile, file_index: int, rows: Iterable[CorpusRow]) -> Iterator[bytes]:
    """Yield the bytes that `Corpus.files[file_index]` has for its header and for `rows`."""
    texts = chain([file.preamble], (row.raw_texts[file_index] for row in rows))
    return codecs.iterencode(texts, file.encoding)


def render_converted_rows(corpus: Corpus, rows: Iterable[CorpusRow], format: str) -> Iterator[bytes]:
    """Yield `rows` as tsv, csv, jsonl or xlsx. No text is escaped, since it is training data."""
    names = make_names_unique(corpus.column_names)
    records = (_pad_cells(row.cells, len(names)) for row in rows)
    if format == "xlsx":
        from mtgauge.report.workbook import render_workbook

        yield render_workbook(Table(names, records))
    elif format == "jsonl":
        for cells in records:
            yield json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False).encode() + b"\n"
    else:
        for cells in chain([names] if corpus.has_header else [], records):
            yield _join_cells(cells, "," if format == "csv" else "\t").encode()


def _join_cells(cells: Sequence[str], separator: str) -> str:
    """Corpus tools expect TSV with no quoting, so a row is quoted only if it must be."""
    if separator == "\t" and not any(mark in cell for cell in cells for mark in "\t\n\r"):
        return "\t".join(cells) + "\n"
    csv.writer(line := io.StringIO(), delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _pad_cells(cells: Sequence[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def copy_parquet_rows(source: str, is_kept: bytes | bytearray, target: Path) -> None:
    """Write the rows of `source` whose byte in `is_kept` is not zero, with the same schema."""
    import numpy as np
    import polars as pl

    mask = pl.LazyFrame({"__is_kept": np.frombuffer(is_kept, np.bool_)})
    # Open files, since Polars would interpret a path as a pattern or a URL.
    with Path(source).open("rb") as source_file, target.open("wb") as target_file:
        rows = pl.concat([pl.scan_parquet(source_file), mask], how="horizontal")
        rows.filter("__is_kept").drop("__is_kept").sink_parquet(target_file)


def build_dropped_table(corpus: Corpus, decisions: Iterable[Decision]) -> Table:
    names = make_names_unique(["line", "reason", "score", *corpus.column_names])
    width = len(corpus.column_names)

    def build_row(row: CorpusRow, score: float | None, reason: Reason | None) -> list[Cell]:
        # The surplus cells of a malformed row join the last column.
        cells = _pad_cells([*row.cells[: width - 1], "\t".join(row.cells[width - 1 :])], width)
        excerpts = (cell[:_MAX_DROPPED_CELL_CHARACTERS] for cell in cells)
        return [row.line, reason, None if score is None else Number(score), *excerpts]

    return Table(
        names, (build_row(*decision) for decision in decisions if decision.reason), text_columns=names[3:]
    )


def format_summary(reason_counts: Counter[Reason | None]) -> str:
    kept_count, row_count = reason_counts[None], reason_counts.total()
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in reason_counts.most_common() if reason)
    summary = f"kept {kept_count:,} of {row_count:,} rows ({kept_count / row_count:.1%})."
    return f"{summary} Dropped: {reasons}." if reasons else summary

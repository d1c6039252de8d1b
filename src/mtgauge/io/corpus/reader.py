"""Opens a table, or two line-aligned files, as a `Corpus`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

import polars as pl

from mtgauge.data.corpus import Corpus, CorpusRow, TextFile
from mtgauge.errors import InputError, OptionError
from mtgauge.io.corpus.columns import ColumnHints, Rows, find_header_index, select_columns
from mtgauge.io.corpus.lines import LineStream, find_fault, open_lines, strip_terminator
from mtgauge.io.corpus.records import (
    Record,
    parse_delimited,
    parse_json_lines,
    parse_json_object,
    split_cells,
)
from mtgauge.io.json_records import read_json
from mtgauge.io.names import get_format, get_keyed_format
from mtgauge.io.options import ReadOptions
from mtgauge.io.parquet import read_parquet
from mtgauge.io.raw import LINE, make_empty_error
from mtgauge.io.text import STDIN, can_reread, check_encodings, format_path, iterate_text, read_bytes

_CORPUS_SEPARATORS = ("\t", " ||| ")
"""These do not occur in prose."""
_SEPARATORS = (*_CORPUS_SEPARATORS, ",", ";", "|")
_TOP_ROW_COUNT = 200


def open_aligned_files(source_path: str, target_path: str, options: ReadOptions) -> Corpus:
    paths = source_path, target_path
    if source_path == target_path == STDIN:
        raise OptionError("-s and -t cannot both be standard input. Give a file for one of them.")
    check_encodings(options.encoding, paths)
    if all(map(can_reread, paths)):  # Fail now, rather than after hours of scoring.
        _check_line_counts(
            paths, [sum(1 for _ in open_lines(path, options.encoding).lines) for path in paths]
        )
    streams = [open_lines(path, options.encoding) for path in paths]
    if not any(stream.top_lines for stream in streams):
        raise make_empty_error(format_path(source_path))
    files = [TextFile("text", stream.encoding, stream.byte_order_mark) for stream in streams]
    return Corpus(_zip_lines(paths, streams), ("source", "target"), False, files)


def _zip_lines(paths: Sequence[str], streams: Sequence[LineStream]) -> Iterator[CorpusRow]:
    for number, lines in enumerate(zip_longest(*(stream.lines for stream in streams), fillvalue=""), 1):
        if not all(lines):
            read_counts = (number - (not line) for line in lines)
            remaining_counts = (sum(1 for _ in stream.lines) for stream in streams)
            _check_line_counts(paths, list(map(sum, zip(read_counts, remaining_counts, strict=True))))
        source, target = map(strip_terminator, lines)
        yield CorpusRow(
            number, source, target, find_fault(source) or find_fault(target), (source, target), lines
        )


def _check_line_counts(paths: Sequence[str], line_counts: Sequence[int]) -> None:
    if line_counts[0] != line_counts[1]:
        raise InputError(
            f"{format_path(paths[0])} has {line_counts[0]:,} lines but {format_path(paths[1])} has "
            f"{line_counts[1]:,}. Give files with one line per pair."
        )


def open_table(path: str, options: ReadOptions) -> Corpus:
    """A file of unknown format is read as JSON Lines if it starts with an object, else as delimited text."""
    check_encodings(options.encoding, [path])
    location = format_path(path)
    format = options.format or get_format(path) or get_keyed_format(path)
    hints = ColumnHints.parse_options(options.columns, options.lang)
    if format == "parquet":
        return _open_frames(location, read_parquet(path, is_streamed=True), hints)
    if format == "xlsx":
        return _open_workbook(location, read_bytes(path), options.sheet, hints)
    if format not in (None, "text", "csv", "tsv", "jsonl"):
        raise InputError(
            f"{location}: filter reads no {format} file. Export it as TSV, CSV, JSON Lines or Parquet."
        )
    stream = open_lines(path, options.encoding)
    if not (first_line := next(filter(str.strip, stream.top_lines), None)):
        raise make_empty_error(location)
    if format == "jsonl" and first_line.lstrip().startswith("["):
        # `stream` would truncate an array that is one huge line.
        chunks = iterate_text(path, options.encoding) if can_reread(path) else stream.lines
        return _open_frames(location, read_json(path, chunks), hints)
    if format == "jsonl" or (format is None and parse_json_object(first_line)):
        return _open_json_lines(location, stream, hints)
    return _open_delimited(location, stream, hints, "," if format == "csv" else "\t")


def _open_delimited(location: str, stream: LineStream, hints: ColumnHints, default_separator: str) -> Corpus:
    separator, top_rows, header_index = _choose_separator(
        location, stream.top_lines, hints, default_separator
    )
    start = 0 if header_index is None else header_index + 1
    names = () if header_index is None else top_rows[header_index]
    width = len(names) or _count_widths(top_rows).most_common(1)[0][0]
    preamble = stream.byte_order_mark + "".join(islice(stream.lines, start))
    records = parse_delimited(stream.lines, separator, width, start + 1)
    file = TextFile("tsv" if separator in _CORPUS_SEPARATORS else "csv", stream.encoding, preamble)
    return _build_corpus(location, names, records, hints, [file])


def _choose_separator(
    location: str, lines: Sequence[str], hints: ColumnHints, default_separator: str
) -> tuple[str, Rows, int | None]:
    """Return the separator, the cells of `lines`, and the header's index."""
    tables = {
        separator: [split_cells(line, separator) or [line] for line in lines]
        for separator in (default_separator, *_SEPARATORS)
    }

    def is_table(separator: str, start: int) -> bool:
        # Prose has commas too, but not the same number in most lines.
        min_fraction = 0.25 if separator in (*_CORPUS_SEPARATORS, default_separator) else 0.8
        row_count = max(_count_widths(tables[separator][start:]).values(), default=0)
        return row_count >= min_fraction * sum(bool(line.strip()) for line in lines[start:])

    for separator, rows in tables.items():
        if (header_index := find_header_index(rows, hints)) is not None and is_table(separator, header_index):
            return separator, rows, header_index
    candidates = [separator for separator in _SEPARATORS if is_table(separator, 0)]
    if candidates:
        separator = max(candidates, key=lambda separator: max(_count_widths(tables[separator]).values()))
        separator = candidates[0] if candidates[0] in _CORPUS_SEPARATORS else separator
        return separator, tables[separator], None
    raise InputError(
        f"{location} is not a table: most of its first lines have no tab or other separator. Give a source "
        "and a target in each line, or line-aligned files with -s and -t."
    )


def _count_widths(rows: Rows) -> Counter[int]:
    return Counter(len(row) for row in rows if len(row) > 1)


def _open_json_lines(location: str, stream: LineStream, hints: ColumnHints) -> Corpus:
    names = list(dict.fromkeys(chain.from_iterable(filter(None, map(parse_json_object, stream.top_lines)))))
    if not names:
        raise InputError(f'{location} is not JSON Lines. Write each line as {{"source": …, "target": …}}.')
    file = TextFile("jsonl", stream.encoding, stream.byte_order_mark)
    return _build_corpus(location, names, parse_json_lines(stream.lines, names), hints, [file])


def _open_frames(location: str, frames: Iterator[pl.DataFrame], hints: ColumnHints) -> Corpus:
    if (first_frame := next(frames, None)) is None:
        raise make_empty_error(location)
    names = [column.name for column in first_frame.drop(LINE) if not column.dtype.is_nested()]
    records = (
        Record(row[LINE], ["" if row.get(name) is None else str(row[name]) for name in names])
        for frame in chain([first_frame], frames)
        for row in frame.iter_rows(named=True)
    )
    return _build_corpus(location, names, records, hints)


def _open_workbook(location: str, content: bytes, sheet: str | None, hints: ColumnHints) -> Corpus:
    from mtgauge.io.workbook import read_workbook

    grids = [grid for grid in read_workbook(location, content, sheet) if grid.top_rows]
    if not grids:
        raise make_empty_error(location)
    headed = [
        grid for grid in grids if find_header_index([row.cells for row in grid.top_rows], hints) is not None
    ]
    grid, *other_grids = headed or grids
    if other_grids:
        raise InputError(f"{location} has tables on several sheets. Choose one with --sheet.")
    records = [Record(row.line, row.cells) for row in grid.read_rows()]
    header_index = find_header_index([record.cells for record in records[:_TOP_ROW_COUNT]], hints)
    if header_index is None:
        return _build_corpus(location, (), iter(records), hints)
    return _build_corpus(location, records[header_index].cells, iter(records[header_index + 1 :]), hints)


def _build_corpus(
    location: str,
    names: Sequence[str],
    records: Iterator[Record],
    hints: ColumnHints,
    files: Sequence[TextFile] = (),
) -> Corpus:
    top_records = list(islice(records, _TOP_ROW_COUNT))
    if not (top_rows := [record.cells for record in top_records if not record.fault]):
        raise make_empty_error(location)
    indices = select_columns(location, names, top_rows, hints)
    default_names = dict(zip(indices, ("source", "target"), strict=True))
    column_names = names or [
        default_names.get(index, f"column {index + 1}") for index in range(max(map(len, top_rows)))
    ]
    return Corpus(_select_texts(chain(top_records, records), *indices), column_names, bool(names), files)


def _select_texts(records: Iterable[Record], source_index: int, target_index: int) -> Iterator[CorpusRow]:
    for line, cells, fault, raw_text in records:
        if len(cells) > max(source_index, target_index):
            yield CorpusRow(line, cells[source_index], cells[target_index], fault, cells, (raw_text,))
        else:
            is_blank = not "".join(cells).strip()
            yield CorpusRow(line, "", "", fault or (None if is_blank else "malformed"), cells, (raw_text,))

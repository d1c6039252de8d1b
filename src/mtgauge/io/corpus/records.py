"""Splits the lines of CSV, TSV and JSON Lines into records, so that a faulty one affects no other."""

import csv
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mtgauge.data.corpus import RowFault
from mtgauge.io.corpus.lines import find_fault, strip_terminator
from mtgauge.io.json_records import flatten_object

_MAX_RECORD_LINES = 100
"""Bounds the search for the mark that closes a quoted cell."""


class Record(NamedTuple):
    line: int
    cells: Sequence[str]
    fault: RowFault | None = None
    raw_text: str = ""


def parse_delimited(lines: Iterator[str], separator: str, width: int, first_line: int) -> Iterator[Record]:
    """`width` is the table's number of columns, which tells quoting from quotation marks in the text."""
    number = first_line
    lookahead: deque[str] = deque()
    while line := (lookahead.popleft() if lookahead else next(lines, "")):
        cells, line_count = split_cells(line, separator, width), 1
        if line.count('"') % 2 and not find_fault(line):
            lookahead.extend(islice(lines, _MAX_RECORD_LINES - len(lookahead)))
            if multiline_record := _parse_multiline_record([line, *lookahead], separator, width):
                cells, line_count = multiline_record
        text = line + "".join(lookahead.popleft() for _ in range(line_count - 1))
        is_malformed = cells is None or any(map(str.strip, cells[width:]))
        fault = find_fault(text) or ("malformed" if is_malformed else None)
        yield Record(number, cells or [strip_terminator(text)], fault, text)
        number += line_count


def split_cells(line: str, separator: str, width: int | None = None) -> list[str] | None:
    """Return the cells of a whole record, or None if its quoting is invalid."""
    line = strip_terminator(line)
    cells = line.split(separator)
    if '"' not in line or len(separator) > 1:
        return cells
    if separator != "\t":
        return _parse_quoted_cells([line], separator)
    # Corpus tools write TSV with no quoting, so quotation marks are text unless they explain the row better.
    if '""' in line or len(cells) > (width or len(cells)):
        quoted_cells = _parse_quoted_cells([line], separator)
        return quoted_cells if quoted_cells and len(quoted_cells) == (width or len(cells)) else cells
    return cells


def _parse_quoted_cells(lines: Iterable[str], separator: str) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != "\t"))
    except csv.Error:
        return None


def _parse_multiline_record(lines: Sequence[str], separator: str, width: int) -> tuple[list[str], int] | None:
    """Return the cells and the line count of the record that starts `lines`, if it has several lines."""
    remaining_lines = iter(lines)
    cells = _parse_quoted_cells(remaining_lines, separator) if len(separator) == 1 else None
    line_count = len(lines) - len(list(remaining_lines))
    if not cells or len(cells) != width or line_count == 1:
        return None
    # Two stray quotation marks parse as one cell that contains the rows between them.
    if separator == "\t":
        has_inner_rows = any("\n" in cell and "\t" in cell for cell in cells)
    else:
        has_inner_rows = line_count > 2 and all(
            line.count(separator) >= width - 1 for line in lines[:line_count]
        )
    return None if has_inner_rows else (cells, line_count)


def parse_json_lines(lines: Iterator[str], names: Sequence[str]) -> Iterator[Record]:
    """Yield the values of the fields in `names`. A blank line has blank cells."""
    for number, line in enumerate(lines, 1):
        fault = find_fault(line)
        if (fields := parse_json_object(line) if line.strip() else {}) is None:
            yield Record(number, [strip_terminator(line)], fault or "malformed", line)
        else:
            cells = [fields.get(name, "") for name in names]
            yield Record(number, cells, fault or find_fault("".join(cells)), line)


def parse_json_object(line: str) -> dict[str, str] | None:
    """Return the fields of an object, without those that are lists, or None if `line` is not an object."""
    try:
        value = json.loads(line)
    except ValueError, RecursionError:
        return None
    if not isinstance(value, dict):
        return None
    return {name: cell for name, cell in flatten_object(value).items() if isinstance(cell, str)}

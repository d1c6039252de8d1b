"""Separation of a grid's data rows from titles, blank rows, repeated headers, totals and remarks."""

import re
from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.columns import is_identifier_name
from mtgauge.io.delimited import split_line
from mtgauge.io.names import make_names_unique
from mtgauge.io.raw import LINE, Grid, Row, check_column_count, escape_column_name
from mtgauge.io.read_log import ReadLog
from mtgauge.io.spool import BATCH_BYTES, CELL_BYTES

BLANK = "blank"

_TOTAL_LABEL = re.compile(
    r"((grand )?totals?|sum|average|avg|mean|overall)( score| rating| \(.*\))?\W*", re.IGNORECASE
)
_STATISTIC_WORD = re.compile(
    r"\b(totals?|sum|average|avg|mean|overall|median|min(imum)?|max(imum)?|count|variance|sd|std?\.? ?(dev)?"
    r"|standard (deviation|error))\b",
    re.IGNORECASE,
)
_TOTAL_VALUE = re.compile(r"=.*|#[A-Z/0]+[!?]?|[-+−]?[\d.,\s]+([eE][-+]?\d+)?(%|pts|points|words|rows)?")
_MAX_TOTAL_ROWS = 10
_BOM = "\ufeff"
"""Concatenating files leaves one before each header."""


class _MultilineRow(NamedTuple):
    first_line: int
    last_line: int
    width: int
    """The fewest cells that its first or last line would have as a row of its own."""
    is_prose: bool


class RowScanner:
    """Classifies the rows of `grid`. Its attributes are complete once `iterate_batches` is exhausted."""

    def __init__(self, log: ReadLog, grid: Grid, header: Row) -> None:
        self.row_count = 0
        self.skipped_lines: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.unnamed_indices: set[int] = set()
        """The columns that have no name but have a filled cell."""
        self.ambiguous_lines: list[int] = []
        self._log, self._grid = log, grid
        self._set_header(header)

    def _set_header(self, header: Row) -> None:
        self._header = header
        self._indices = [index for index, name in enumerate(header.cells) if name.strip()]
        self._width = self._indices[-1] + 1
        check_column_count(self._log.location, len(self._indices))

    def iterate_batches(self) -> Iterator[pl.DataFrame]:
        """Yield the data rows, with a column for each name in the header."""
        rows = self._drop_totals(self._iterate_body())
        if separator := self._grid.separator:
            rows = self._check_widths(self._check_line_breaks(rows, separator), separator)
        batch: list[Row] = []
        byte_count = max_width = 0
        for row in rows:
            batch.append(row)
            byte_count, max_width = byte_count + sum(map(len, row.cells)), max(max_width, len(row.cells))
            if byte_count + CELL_BYTES * max_width * len(batch) >= BATCH_BYTES:
                yield self._build_batch(batch)
                batch, byte_count, max_width = [], 0, 0
        if batch:
            yield self._build_batch(batch)

    def _build_batch(self, rows: list[Row]) -> pl.DataFrame:
        columns = list(zip_longest(self._header.cells, *(row.cells for row in rows), fillvalue=""))
        self.unnamed_indices.update(
            index for index, cells in enumerate(columns) if not cells[0].strip() and "".join(cells).strip()
        )
        names = make_names_unique(
            escape_column_name(" ".join(columns[index][0].split())) for index in self._indices
        )
        cells = {name: columns[index][1:] for name, index in zip(names, self._indices, strict=True)}
        return pl.DataFrame({LINE: [row.line for row in rows], **cells})

    def _iterate_body(self) -> Iterator[Row]:
        """Yield the rows below the header that have text in a named column and do not repeat the header."""
        blank_lines, has_header = array("q"), False
        for row in self._grid.read_rows():
            if not "".join(row.cells).strip():
                blank_lines.append(row.line)
                continue
            if blank_lines:
                self.skipped_lines[BLANK] += blank_lines
                self.row_count, blank_lines = self.row_count + len(blank_lines), array("q")
            self.row_count += 1
            if not has_header and row.line + max(len(row.source_lines), 1) > self._header.line:
                # The header was found line by line, but a name may contain a line break.
                self._set_header(row)
                self.row_count, has_header = self.row_count - 1, True
            elif not has_header:
                self.skipped_lines["above the header"].append(row.line)
            elif [row.cells[0].lstrip(_BOM), *row.cells[1:]] == self._header.cells:
                self.skipped_lines["repeated header"].append(row.line)
            elif any(row.cells[index].strip() for index in self._indices if index < len(row.cells)):
                yield row
            else:
                self.skipped_lines["outside the named columns"].append(row.line)

    def _drop_totals(self, rows: Iterable[Row]) -> Iterator[Row]:
        tail: deque[Row] = deque()
        for row in rows:
            tail.append(row)
            if len(tail) > _MAX_TOTAL_ROWS:
                yield tail.popleft()
        while total_count := self._count_detached_statistics(tail) or int(
            bool(tail) and self._is_total(tail[-1])
        ):
            for _ in range(total_count):
                self.skipped_lines["total"].insert(0, tail.pop().line)
        yield from tail

    def _count_detached_statistics(self, rows: Sequence[Row]) -> int:
        """Return how many of the last `rows` are below a blank row and all like "Mean BLEU", "31.2"."""
        blank_lines = self.skipped_lines.get(BLANK, ())
        for count, row in enumerate(reversed(rows), 1):
            label, *values = (cell.strip() for cell in row.cells if cell.strip())
            if not (_STATISTIC_WORD.search(label) and values and all(map(_TOTAL_VALUE.fullmatch, values))):
                break
            if row.line - 1 in blank_lines and count < len(rows):
                return count
        return 0

    def _is_total(self, row: Row) -> bool:
        """Return whether `row` has a label such as "Average", a blank cell, and otherwise only numbers.

        The label alone, directly below the other rows, is a segment that has no translation.
        """
        label, *values = (cell.strip() for cell in row.cells if cell.strip())
        if not _TOTAL_LABEL.fullmatch(label) or len(values) + 1 >= len(self._indices):
            return False
        if not values:
            return row.line - 1 in self.skipped_lines.get(BLANK, ())
        # A segment with no translation still has its identifier or length limit.
        names = [name for name, cell in zip(self._header.cells, row.cells, strict=False) if cell.strip()]
        has_aggregate = len(names) <= len(values) or not all(map(is_identifier_name, names[1:]))
        return has_aggregate and all(map(_TOTAL_VALUE.fullmatch, values))

    def _check_line_breaks(self, rows: Iterable[Row], separator: str) -> Iterator[Row]:
        """Yield `rows`, then raise if a pair of stray quotation marks probably joined several into one."""
        min_width, multiline_count = self._width, 0
        candidates: list[_MultilineRow] = []
        for row in rows:
            yield row
            if not row.source_lines:
                min_width = min(min_width, len(row.cells))
                continue
            multiline_count += 1
            width = min(len(split_line(row.source_lines[index], separator)) for index in (0, -1))
            cell, *others = (cell for cell in row.cells if "\n" in cell)
            if width > 1 and not others:
                # Whitespace follows a comma in prose, but not one between this row's cells.
                delimiter = re.compile(re.escape(separator) + r"\S")
                is_prose = separator in cell and separator != "\t" and not delimiter.search(cell)
                is_prose &= any(map(delimiter.search, row.source_lines))
                candidates.append(_MultilineRow(row.line, row.line + cell.count("\n"), width, is_prose))
        candidates = [candidate for candidate in candidates if candidate.width >= min_width]
        self.ambiguous_lines = [candidate.first_line for candidate in candidates]
        joins = [candidate for candidate in candidates if not candidate.is_prose]
        # Line breaks that are certainly quoted show that a CSV writer produced the file.
        if 2 * len(joins) > multiline_count:
            first_line, last_line, *_ = joins[0]
            raise InputError(
                f"{self._log.format_location(first_line)}: a quotation mark joins lines {first_line} to "
                f"{last_line}, which look like whole rows. Put the cell that holds the mark in quotation "
                "marks and double the mark, or save the file as xlsx."
            )

    def _check_widths(self, rows: Iterable[Row], separator: str) -> Iterator[Row]:
        """Yield `rows`, and raise if a stray separator, line break or quotation mark shifts cells."""
        min_length, previous = 2**31, None
        long_rows: dict[int, Row] = {}
        overflowing_row, joined_row, has_trimmed_rows = None, None, False
        for row in rows:
            length, width = len(row.cells), self._width
            # Editors trim empty cells from a line's end; the halves of a broken row add up to a whole one.
            if previous and 1 < len(previous.cells) < width and len(previous.cells) + length == width + 1:
                raise self._make_width_error(previous)
            if length == 1 < width:
                raise self._make_width_error(row)
            if length > width and "".join(row.cells[width:]).strip():
                if length != len(self._header.cells):
                    raise self._make_width_error(row)
                overflowing_row = overflowing_row or row
            elif length > width:
                long_rows.setdefault(length, row)
            elif length < width:
                has_trimmed_rows |= all(cell.count(separator) != width - length for cell in row.cells)
                joined_row = joined_row or row
            min_length, previous = min(min_length, length), row
            yield row
        # A spreadsheet pads all rows to one length. Separators at the end of only some rows are a shift.
        max_length = max(len(self._header.cells), min_length)
        shifted_rows = [row for length, row in long_rows.items() if length > max_length]
        if overflowing_row and min_length < len(self._header.cells):
            shifted_rows.append(overflowing_row)
        if shifted_rows:
            raise self._make_width_error(min(shifted_rows))
        if joined_row and not has_trimmed_rows:
            raise InputError(
                f"{self._log.format_location(joined_row.line)}: only {len(joined_row.cells)} of the header's "
                f"{self._width} cells, since quotation marks enclose a separator. Complete the row, or put "
                "each cell that holds a mark in quotation marks and double the mark."
            )

    def _make_width_error(self, row: Row) -> InputError:
        location, length = self._log.format_location(row.line), len(row.cells)
        if length > self._width:
            return InputError(
                f"{location}: {length} cells, but the header has {self._width}. "
                "Put quotation marks around text that holds the separator."
            )
        return InputError(
            f"{location}: only {length} of the header's {self._width} cells. Complete or remove the row, "
            "and put quotation marks around text that holds a line break."
        )

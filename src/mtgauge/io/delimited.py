"""The parser of CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import batched, chain, islice

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.raw import TOP_ROW_COUNT, Grid, Row
from mtgauge.io.spool import Spool

_QUOTED_TSV_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]++|"")*+)"(?![^\t\n])')
_TOP_LINE_COUNT = 500
_MAX_CELL_CHARACTERS = 2_000_000
"""Bounds the text that an unclosed quotation mark can accumulate."""


def read_delimited(location: str, lines: Iterator[str], default_separator: str) -> list[Grid]:
    """Return a grid for each possible separator, `default_separator` first."""
    # Python's csv module ends lines with CR CR LF if a Windows program opens the file in text mode.
    lines = (line.removesuffix("\r") for line in lines)
    top_lines = list(islice(lines, _TOP_LINE_COUNT))
    return [
        Grid(
            list(islice(_parse_top_rows(top_lines, separator), TOP_ROW_COUNT)),
            partial(_parse_rows, location, chain(top_lines, lines), separator),
            separator=separator,
        )
        for separator in dict.fromkeys([default_separator, *",;\t|"])
    ]


def _parse_top_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield a row per non-blank line, so that an unclosed quotation mark cannot hide the header."""
    for number, line in enumerate(lines, 1):
        if any(map(str.strip, cells := split_line(line, separator))):
            yield Row(number, cells)


def split_line(line: str, separator: str) -> list[str]:
    """Parse `line` as a whole row, with quotation marks as text if they are unbalanced."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
    return re.sub(r'"[^"]*"', "_", line).split(separator)


def _parse_rows(location: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == "\t":
        spool = Spool(pl.DataFrame({"text": batch}) for batch in batched(lines, 1000, strict=False))
        lines = chain.from_iterable(batch["text"].to_list() for batch in spool)
        if not _uses_quoting(batch["text"].str.join("\n").item() + "\n" for batch in spool):
            return (Row(number, line.split(separator)) for number, line in enumerate(lines, 1))
    return _parse_quoted_rows(location, lines, separator)


def _uses_quoting(blocks: Iterable[str]) -> bool:
    """Return whether all quotation marks in a TSV file, given as `blocks` of lines, are CSV-style quoting.

    Corpus tools write TSV with no quoting, and their text often has an unbalanced mark.
    """
    text, cell_count, line_count, starts_quoted = "", 0, 0, False
    unquoted_marks: set[str] = set()
    cell_mark_sets: set[frozenset[str]] = set()
    for block in blocks:
        text += block
        if text.count('"') % 2 and len(text) < len(block) + _MAX_CELL_CHARACTERS:
            continue
        cells = _QUOTED_TSV_CELL.findall(text) if '"' in text else []
        if sum(cell.count('"') + 2 for cell in cells) != text.count('"'):
            return False
        # Two stray marks on different lines parse as one cell that contains the rows between them.
        if any("\n" in cell and "\t" in cell for cell in cells):
            return False
        starts_quoted |= not line_count and text.lstrip().startswith('"')
        cell_count, line_count = cell_count + len(cells), line_count + text.count("\n")
        unquoted_marks.update(filter((_QUOTED_TSV_CELL.sub("", text) if cells else text).__contains__, ",;"))
        cell_mark_sets.update(frozenset(filter(cell.__contains__, '"\t\n\r,;')) for cell in cells)
        text = ""
    if text or not cell_count:
        return False
    # A writer quotes all text, or only cells with a special character. If that includes commas, as in
    # Excel, no unquoted cell has one.
    return (
        starts_quoted or cell_count >= line_count or all(marks - unquoted_marks for marks in cell_mark_sets)
    )


def _parse_quoted_rows(location: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    source_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in lines:
            source_lines.append(line)
            yield line + "\n"

    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    number = 1
    try:
        for cells in csv.reader(
            record_lines(), delimiter=separator, strict=True, skipinitialspace=separator != "\t"
        ):
            yield Row(number, cells, tuple(source_lines) if len(source_lines) > 1 else ())
            number += len(source_lines)
            source_lines.clear()
    except csv.Error as error:
        raise InputError(
            f"{location}, line {number}: the quotation marks do not pair up ({error}). Put the whole cell in "
            "quotation marks and double those inside it, or save the file as TSV."
        ) from None

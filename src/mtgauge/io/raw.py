"""What the parsers of table formats return: cells, with no interpretation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from mtgauge.errors import InputError

LINE = "__line"
"""The column that holds each row's 1-based line or row number in its file."""
SPANS = "spans"
"""The column of judgements that holds each translation's error spans, as a list of structs."""

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
MAX_COLUMNS = 2000
TOP_ROW_COUNT = 50
"""The header must be among this many non-blank rows."""


class Row(NamedTuple):
    line: int
    cells: Sequence[str]
    source_lines: Sequence[str] = ()
    """The unparsed lines of a delimited row that spans several."""


@dataclass(frozen=True, slots=True)
class Grid:
    """One candidate division of a file into rows of cells: a workbook's sheet, or text with one separator."""

    top_rows: Sequence[Row]
    """The first `TOP_ROW_COUNT` non-blank rows."""
    read_rows: Callable[[], Iterable[Row]]
    """Return all rows. Only one of a file's grids may be read, and only once."""
    sheet: str | None = None
    separator: str | None = None


Cells = list[Grid] | Iterator[pl.DataFrame]
"""A format that names its columns gives batches. A batch may lack some columns; null is an absent cell."""


def escape_column_name(name: str) -> str:
    """Return a name that is neither a Polars pattern nor that of an internal column."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return f"[{name}]" if is_pattern or name.startswith("__") else name


def check_column_count(location: str, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"{location} has more than the limit of {MAX_COLUMNS:,} columns. Remove unused ones."
        )


def make_empty_error(location: str) -> InputError:
    return InputError(f"{location} holds no segments. Check that it is the right file.")

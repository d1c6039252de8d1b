"""A table as an xlsx workbook, in which every string is a cell of text."""

import io
import math
import tempfile
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import xlsxwriter

from mtgauge.errors import InputError
from mtgauge.report.table import Cell, Number, Table, get_plain_value

MAX_ROWS = 2**20 - 1
"""Excel's limit, less the header."""
MAX_CELL_LENGTH = 32_767
"""In UTF-16 code units."""

_REMEDY = "Write JSON Lines, CSV or TSV instead, which have no such limit."
_SAMPLE_ROW_COUNT = 200
_MAX_COLUMN_WIDTH = 50


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise InputError(f"a worksheet holds at most {MAX_ROWS:,} rows, and the result has more. {_REMEDY}")


def check_cell_length(text: str, location: str) -> None:
    if len(text.encode("utf-16-le", "replace")) > 2 * MAX_CELL_LENGTH:
        raise InputError(
            f"{location} is longer than the {MAX_CELL_LENGTH:,} characters that a cell holds. {_REMEDY}"
        )


def render_workbook(table: Table) -> bytes:
    """Return a workbook with a sheet of rows, and one of notes if `table` has any."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as directory:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": directory})
        with book:
            _write_rows(book, table)
            if table.notes:
                sheet = book.add_worksheet("Notes")
                for row_index, note in enumerate(table.notes):
                    sheet.write_string(row_index, 0, _replace_surrogates(note))
    return content.getvalue()


def _write_rows(book: Any, table: Table) -> None:
    sheet = book.add_worksheet("Results")
    # The number format @ keeps a cell's content text after the user edits it.
    text_style = book.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
    header_style = book.add_format({"num_format": "@", "bold": True, "bottom": 1})
    number_styles = [
        book.add_format({"num_format": f"{0:.{decimals}f}", "valign": "top"}) for decimals in range(10)
    ]
    rows = iter(table.rows)
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    for column_index, name in enumerate(table.header):
        sheet.set_column(
            column_index, column_index, _choose_width([name, *(row[column_index] for row in sample)])
        )
        sheet.write_string(0, column_index, _replace_surrogates(name), header_style)
    row_index = 0
    for row_index, row in enumerate(chain(sample, rows), 1):
        check_row_count(row_index)
        for column_index, cell in enumerate(row):
            value = get_plain_value(cell)
            if isinstance(value, str) and value:
                if 2 * len(value) > MAX_CELL_LENGTH:
                    check_cell_length(value, f"the {table.header[column_index]} in row {row_index + 1}")
                sheet.write_string(row_index, column_index, _replace_surrogates(value), text_style)
            elif isinstance(value, int | float) and math.isfinite(value):
                style = number_styles[cell.decimals if isinstance(cell, Number) else 0]
                sheet.write_number(row_index, column_index, value, style)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row_index, len(table.header) - 1)


def _choose_width(cells: Sequence[Cell]) -> int:
    """Return a column's width in characters, with space for the header's filter button."""
    return min(_MAX_COLUMN_WIDTH, 4 + max(len(str(cell or "")) for cell in cells))


def _replace_surrogates(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()

"""The parser of spreadsheet workbooks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import fastexcel
import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.columns import find_column
from mtgauge.io.raw import POLARS_ERRORS, TOP_ROW_COUNT, Grid, Row
from mtgauge.io.workbook_extent import PARSE_ERRORS, check_extent


def read_workbook(location: str, content: bytes, sheet: str | None) -> list[Grid]:
    """Return a grid for `sheet`, or for every sheet if it is None."""
    try:
        check_extent(location, content)
        book = fastexcel.read_excel(content)
        names = [find_column(location, sheet, book.sheet_names)] if sheet else book.sheet_names
        frames = {name: _load_sheet(book, name) for name in names}
    except InputError:
        raise
    except (*PARSE_ERRORS, fastexcel.FastExcelError, *POLARS_ERRORS) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{location} cannot be read as a workbook ({cause}). Save it again as xlsx."
        ) from None
    return [
        Grid(
            list(islice((row for row in _iterate_rows(frame) if "".join(row.cells).strip()), TOP_ROW_COUNT)),
            partial(_iterate_rows, frame),
            sheet=name,
        )
        for name, frame in frames.items()
    ]


def _load_sheet(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Return the cells from A1 on. calamine omits blank columns on the left."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    offset = sheet.selected_columns[0].absolute_index if sheet.width else 0
    return sheet.to_polars().select(*(pl.lit(None).alias(str(index)) for index in range(offset)), pl.all())


def _iterate_rows(frame: pl.DataFrame) -> Iterator[Row]:
    for number, cells in enumerate(frame.iter_rows(), 1):
        yield Row(number, [cell or "" for cell in cells])

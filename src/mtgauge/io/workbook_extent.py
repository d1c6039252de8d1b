"""A check of a workbook's extent before it is parsed.

calamine allocates the whole rectangle that encloses a sheet's cells, and aborts the process if that fails.
Each cell also gets its own copy of a text that the file stores once.
"""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import IO, NamedTuple

import xlrd
from lxml import etree

from mtgauge.errors import InputError

PARSE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, xlrd.XLRDError, xlrd.compdoc.CompDocError),
    *(struct.error, EOFError, LookupError, RuntimeError, ValueError, AssertionError),
)
"""What the libraries used here raise for a damaged file."""

_BASE_CELL_LIMIT = 500_000
_CELLS_PER_FILE_BYTE = 20
"""A stored cell takes at least 2 compressed bytes, so this admits sheets in which 1 cell in 40 is filled."""
_CHARACTERS_PER_CELL = 8
"""This much text takes about as much memory as an empty cell."""

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_SHEET_MEMBER = re.compile(r"(?:.*/)?worksheets/[^/]+\.(xml|bin)", re.IGNORECASE)
_STRINGS_MEMBER = re.compile(r"(?:.*/)?sharedStrings\d*\.(xml|bin)", re.IGNORECASE)
_XLSX_STRING_INDICES = etree.XPath("*[@t='s']/*[local-name()='v']/text()", smart_strings=False)
_ODS_STRING_VALUE = etree.XPath("@*[local-name()='string-value']", smart_strings=False)
_ODS_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_XLSB_ROW, _XLSB_VALUES, _XLSB_STRING_INDEX, _XLSB_STRING = 0, range(2, 12), 7, 19


class _Cell(NamedTuple):
    """The last cell that has a value in its row. `row` and `column` are 1-based."""

    row: int
    column: int
    character_count: int
    """The total length of the row's shared or repeated text."""


def check_extent(location: str, content: bytes) -> None:
    """Raise if the rectangles from A1 to each sheet's last cell are out of proportion to the file's size."""
    remaining_cells = _BASE_CELL_LIMIT + _CELLS_PER_FILE_BYTE * len(content)
    for sheet_number, cells in enumerate(_iterate_sheets(content), 1):
        height = width = 0
        for cell in cells:
            height, width = max(height, cell.row), max(width, cell.column)
            remaining_cells -= cell.character_count // _CHARACTERS_PER_CELL
            if height * width > remaining_cells:
                raise InputError(
                    f"{location}, sheet {sheet_number}: the cell {_format_column(cell.column)}{cell.row} "
                    f"extends the sheet to {height:,} rows by {width:,} columns, which with their text is "
                    f"too large for a file of {len(content):,} bytes. Delete any cells outside the table, or "
                    "save it as CSV."
                )
        remaining_cells -= height * width


def _format_column(number: int) -> str:
    """Return A for 1, Z for 26, AA for 27 and so on."""
    prefix, letter_index = divmod(number - 1, 26)
    return (_format_column(prefix) if prefix else "") + ascii_uppercase[letter_index]


def _iterate_sheets(content: bytes) -> Iterator[Iterator[_Cell]]:
    if content.startswith(_OLE_MAGIC):
        book = xlrd.open_workbook(
            file_contents=content, ragged_rows=True, logfile=io.StringIO(), ignore_workbook_corruption=True
        )
        for sheet in book:
            rows = enumerate(map(sheet.row_values, range(sheet.nrows)), 1)
            yield (_Cell(number, len(row), sum(map(len, map(str, row)))) for number, row in rows if row)
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        lengths: list[int] = []
        for file in map(archive.open, filter(_STRINGS_MEMBER.fullmatch, archive.namelist())):
            if file.name.lower().endswith(".xml"):
                lengths += map(_measure_text, _iterate_elements(file, "{*}si"))
            else:
                lengths += (len(data) // 2 for kind, data in _iterate_records(file) if kind == _XLSB_STRING)
        for name in archive.namelist():
            if name == "content.xml":
                yield from _scan_ods(archive.open(name))
            elif match := _SHEET_MEMBER.fullmatch(name):
                yield (_scan_xlsx if match[1].lower() == "xml" else _scan_xlsb)(archive.open(name), lengths)


def _measure_text(element: etree._Element) -> int:
    """Return the length of the text in `element`. ODS stores a run of spaces as a count."""
    space_counts = (int(run.get(f"{_ODS_TEXT}c", 1)) for run in element.iter(f"{_ODS_TEXT}s"))
    return len(etree.tostring(element, method="text", encoding=str)) + sum(space_counts)


def _iterate_elements(file: IO[bytes], *tags: str) -> Iterator[etree._Element]:
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def _scan_xlsx(file: IO[bytes], string_lengths: Sequence[int]) -> Iterator[_Cell]:
    number = 0
    for row in _iterate_elements(file, "{*}row"):
        number = int(row.get("r", number + 1))
        # A cell with no children has only a style. A cell with no address follows the previous one.
        if (cell := next((cell for cell in reversed(row) if len(cell)), None)) is None:
            continue
        character_count = sum(string_lengths[int(index)] for index in _XLSX_STRING_INDICES(row))
        if address := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "").upper()):
            column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(address[1][::-1]))
            yield _Cell(int(address[2]), column, character_count)
        else:
            yield _Cell(number, row.index(cell) + 1, character_count)


def _scan_ods(file: IO[bytes]) -> Iterator[Iterator[_Cell]]:
    cells: list[_Cell] = []
    number = 0
    for element in _iterate_elements(file, f"{_ODS_TABLE}table-row", f"{_ODS_TABLE}table"):
        if element.tag == f"{_ODS_TABLE}table":
            yield iter(cells)
            cells, number = [], 0
            continue
        row_count = int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
        column = last_column = character_count = 0
        for cell in element:
            column_count = int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            column += column_count
            if len(cell) or any(name.endswith(("value", "formula")) for name in cell.attrib):
                last_column = column
                length = _measure_text(cell) + sum(map(len, _ODS_STRING_VALUE(cell)))
                character_count += row_count * column_count * length
        number += row_count
        if last_column:
            cells.append(_Cell(number, last_column, character_count))


def _scan_xlsb(file: IO[bytes], string_lengths: Sequence[int]) -> Iterator[_Cell]:
    """A record starts with the 0-based row or column. A cell's style and value follow."""
    number = 0
    for kind, data in _iterate_records(file):
        index, string_index = (int.from_bytes(data[start : start + 4], "little") for start in (0, 8))
        if kind == _XLSB_ROW:
            number = index + 1
        elif kind in _XLSB_VALUES:
            yield _Cell(number, index + 1, string_lengths[string_index] if kind == _XLSB_STRING_INDEX else 0)


def _iterate_records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (kind := _read_varint(file)) is not None:
        yield kind, file.read(_read_varint(file) or 0)


def _read_varint(file: IO[bytes]) -> int | None:
    value = 0
    for shift in range(0, 28, 7):
        if not (byte := file.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value

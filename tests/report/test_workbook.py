import io
import math
import zipfile

import fastexcel
import pytest

from mtgauge.errors import InputError
from mtgauge.report import workbook
from mtgauge.report.table import Number, Table

TEXTS = [
    *("=1+1", "{=A1}", "007", "2024-01-02", "TRUE", "https://example.org", "'a", " a\tb\nc\r\nd ", "\x1b[0m"),
    *("_x0041_", "<r><t>a</t></r>", "क्\u200dष", "😀" * 16_383),
]


def test_every_string_is_a_cell_of_the_same_text():
    rows = [[text, Number(index / 4 or math.nan)] for index, text in enumerate(TEXTS)]
    content = workbook.render_workbook(Table(["text", "score"], rows, ["note"]))
    book = fastexcel.read_excel(content)
    assert book.load_sheet("Results").to_polars().rows() == [
        (text, index / 4 or None) for index, text in enumerate(TEXTS)
    ]
    assert book.load_sheet("Notes").to_polars().columns == ["note"]
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml").decode()
    assert sheet.count('t="inlineStr"') == len(TEXTS) + 2
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def test_a_text_too_long_for_a_cell_is_refused_not_truncated():
    with pytest.raises(InputError, match="the text in row 3 is longer than the 32,767"):
        workbook.render_workbook(Table(["text"], [["a"], ["😀" * 16_384]]))


def test_rows_past_the_limit_are_refused_not_dropped(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="at most 2 rows"):
        workbook.render_workbook(Table(["n"], [[1], [2], [3]]))

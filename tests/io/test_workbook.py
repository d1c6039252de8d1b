import io
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from mtgauge import InputError

WORKBOOKS = Path(__file__).with_name("workbooks")


@pytest.mark.parametrize("extension", ["xls", "xlsb", "ods"])
def test_other_workbook_formats(read_test_set, extension):
    test_set = read_test_set(WORKBOOKS / f"clean.{extension}")
    assert (test_set.references, *test_set.systems.values()) == ([("c d",), ("3.5",)], ["c e", "12"])


@pytest.mark.parametrize(
    ("extension", "cell"), [("xls", "IV65536"), ("xlsb", "ALL2004"), ("ods", "BI1048004")]
)
def test_a_far_cell_is_named_in_other_formats(read_test_set, extension, cell):
    with pytest.raises(InputError, match=f"sheet 1: the cell {cell} extends"):
        read_test_set(WORKBOOKS / f"far.{extension}")


def test_a_far_cell_is_named(read_test_set, faults):
    assert read_test_set(faults / "far-xlsx-cell" / "clean.xlsx").size == 4
    with pytest.raises(InputError, match="the cell KN1048576 extends"):
        read_test_set(faults / "far-xlsx-cell" / "stray.xlsx")


def test_far_formatting_is_ignored_and_far_values_count_on_any_sheet(read_test_set, write_file):
    def build_workbook(*addresses):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["ref", "mt"])
            sheet.write_row("A2", ["a", "b"])
            sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
            sheet = book.add_worksheet()
            for address in addresses:
                sheet.write(address, "x")
        return write_file("a.xlsx", content.getvalue())

    assert read_test_set(build_workbook()).systems == {"a.xlsx": ["b"]}
    with pytest.raises(InputError, match="sheet 2: the cell A9000 extends the sheet to 9,000 rows by 16,384"):
        read_test_set(build_workbook("XFD1", "A9000"))


@pytest.mark.parametrize(
    ("text", "row_count"),
    [(b"a" * 5000, 90_000), (b'a<text:s text:c="900000000"/>', 1)],
    ids=["rows", "spaces"],
)
def test_repeated_text_in_ods_counts_towards_the_limit(read_test_set, write_file, text, row_count):
    row = b'<table:table-row table:number-rows-repeated="%d">' % row_count
    content = rewrite_workbook(
        (WORKBOOKS / "clean.ods").read_bytes(),
        lambda member: member.replace(b">a b<", b">%s<" % text).replace(b"<table:table-row>", row),
    )
    with pytest.raises(InputError, match="too large for a file of"):
        read_test_set(write_file("a.ods", content))


@pytest.mark.parametrize("extension", ["xls", "xlsb", "ods"])
def test_a_truncated_workbook_is_refused(read_test_set, write_file, extension):
    content = (WORKBOOKS / f"clean.{extension}").read_bytes()
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_test_set(write_file(f"a.{extension}", content[: len(content) // 3]))


def rewrite_workbook(content, rewrite_member):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, rewrite_member(source.read(name)))
    return output.getvalue()


def test_a_shared_string_counts_once_per_cell(read_test_set, write_file, build_workbook):
    def write_workbook(row_count):
        return write_file("a.xlsx", build_workbook(A=[["ref", "mt"], *[["a" * 30_000] * 2] * row_count]))

    assert read_test_set(write_workbook(20)).references == [("a" * 30_000,)] * 20
    with pytest.raises(InputError, match=r"the cell C\d+ .* with their text is too large"):
        read_test_set(write_workbook(300))


def test_a_shared_string_counts_in_xlsb(read_test_set, write_file):
    def format_string(text):
        payload = b"\0" + len(text).to_bytes(4, "little") + text.encode("utf-16-le")
        groups = [len(payload) >> shift & 0x7F for shift in range(0, len(payload).bit_length(), 7)]
        return bytes([19, *(group | 0x80 for group in groups[:-1]), groups[-1]]) + payload

    content = rewrite_workbook(
        (WORKBOOKS / "clean.xlsb").read_bytes(),
        lambda member: member.replace(format_string("c d"), format_string("c" * 8_000_000)),
    )
    with pytest.raises(InputError, match="too large for a file of"):
        read_test_set(write_file("a.xlsb", content))

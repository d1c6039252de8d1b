import csv
import io
import json
import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mtgauge.report.json_output import format_json
from mtgauge.report.table import Number, Table, render_tables
from mtgauge.text.cell_escapes import CSV_CODEC, TSV_CODEC

TABLE = Table(
    ["system", "n", "score"],
    [["中文", 12, Number(-0.256, 2, best=True)], ["a_b", None, Number(math.nan)]],
    notes=["note"],
)


def render_text(table, format, **options):
    return "".join(render_tables([table], format, **options))


def test_terminal_columns_are_aligned():
    assert render_text(TABLE, "table").splitlines() == [
        "system   n  score",
        "------  --  -----",
        "中文    12  -0.26",
        "a_b      -      -",
        "",
        "note",
    ]
    assert "\x1b[1m-0.26\x1b[0m" in render_text(TABLE, "table", colour=True)


def test_tsv_has_numbers_in_full_and_nothing_else():
    assert render_text(TABLE, "tsv") == "system\tn\tscore\n中文\t12\t-0.256\na_b\t\t\n"


def test_latex():
    lines = render_text(TABLE, "latex").splitlines()
    assert lines[1] == r"\begin{tabular}{lrr}"
    assert lines[5:7] == [r"中文 & 12 & \textbf{$-$0.26} \\", r"a\_b & - & - \\"]
    assert r"0.5\rlap{$^\dagger$}" in render_text(Table(["a"], [[Number(0.5, 1, suffix="†")]]), "latex")


def test_markdown_syntax_stays_text():
    table = Table(["a", "n"], [["_x_ a_b | <b>", Number(1, 1, best=True)]], ["[note]"])
    assert render_text(table, "markdown").splitlines() == [
        *("| a | n |", "|---|--:|", r"| \_x\_ a_b \| \<b\> | **1.0** |", "", r"- \[note\]")
    ]


def test_latex_commands_stay_text():
    line = render_text(Table(["a"], [[r"[1]\input{x} 5% $&"]]), "latex").splitlines()[5]
    assert line == r"{[}1{]}\textbackslash{}input\{x\} 5\% \$\& \\"


@given(st.text('=+-@" a\t\n\r\x1b\x9b\u2028\u202e', min_size=1))
def test_any_text_is_one_escaped_cell(name):
    table = Table([name, "n"], [[name, 1]], notes=[name])
    rows = list(csv.reader(render_text(table, "tsv").splitlines(), delimiter="\t"))
    assert [len(row) for row in rows] == [2, 2]
    assert not rows[1][0].lstrip().startswith(("=", "+", "-", "@"))
    for output in (render_text(table, "table"), render_text(table, "latex"), format_json([name])):
        assert output.replace("\n", "").isprintable()
    assert json.loads(format_json([name, math.nan])) == [name, None]


def test_csv_and_json_lines_have_numbers_in_full():
    assert render_text(TABLE, "csv") == "system,n,score\n中文,12,-0.256\na_b,,\n"
    assert list(map(json.loads, render_text(TABLE, "jsonl").splitlines())) == [
        {"system": "中文", "n": 12, "score": -0.256},
        {"system": "a_b", "n": None, "score": None},
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("=1+1", " @x", "-", "007", "3.10", "1,000", "1e5", "50%", "$5", "(5)", "12345678901234567", "true"),
        *("1/2", "2024-01-02", "2024-01-02T10:30", "12:30", "5 PM", "March 1", "1-Mar", "SEPT2", "#N/A"),
    ],
)
def test_a_text_that_a_spreadsheet_would_convert_gets_an_apostrophe(text):
    assert render_text(Table(["a"], [[text]], text_columns=["a"]), "tsv") == f"a\n'{text}\n"


@pytest.mark.parametrize(
    "text", ["0", "42", "May", "5 files", "%1$s", "'tis", "a = b", r"C:\docs", "...", "#1"]
)
def test_other_text_is_unchanged(text):
    assert render_text(Table(["a"], [[text]], text_columns=["a"]), "tsv") == f"a\n{text}\n"


@given(
    st.lists(st.sampled_from([*"='\"0,; \\\\ntx\t\n\r\x00\x1b\u2028\u202e😀", "x1b", "u202e"])).map("".join)
)
@example("\\\\\n\\n")
@example("''=1")
def test_any_text_can_be_recovered_from_each_text_format(text):
    table = Table(["a", "n"], [[text, 1]], text_columns=["a"])
    assert json.loads(render_text(table, "jsonl")) == {"a": text, "n": 1}
    assert len(render_text(table, "tsv").splitlines()) == 2
    for format, separator, codec in (("tsv", "\t", TSV_CODEC), ("csv", ",", CSV_CODEC)):
        _, (cell, _) = csv.reader(io.StringIO(render_text(table, format)), delimiter=separator)
        assert codec.decode_text(cell) == text
        assert not cell.lstrip().startswith("=")
        assert not set(cell) & set("\r\x00\x1b\u202e")

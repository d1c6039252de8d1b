import csv
import json
from pathlib import Path

import polars as pl
import pytest

from mtgauge.cli import main
from mtgauge.cli.options import Inputs
from mtgauge.report import segment_export, workbook

TEXTS = [
    "=1+1",
    "007",
    "'-",
    "1/2",
    '"Hola", dijo; %s',
    "a\tb\nc\r\n",
    " C:\\new \\\n \x1b[0m\u2028",
    "",
    "नमस्ते",
]
RECORDS = [
    {"key": f"00{index}", "doc": "+a", "source": f"{text}.", "reference": f"{text} x", "A": text, "B": "x"}
    for index, text in enumerate(TEXTS)
]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("input.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    Path("source.txt").write_text("Delete %s?\nOpen the file\n" * 150)
    Path("a.txt").write_text("¿Borrar?\nAbrir el archivo\n" * 150, "utf-8")
    Path("b.txt").write_text("¿Borrar %s?\nAbrir el archivo\n" * 150, "utf-8")


def run_command(arguments, capsys):
    assert main([*arguments.split(), "-m", "chrf", "--segments"]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("extension", ["tsv", "csv", "jsonl", "xlsx"])
def test_an_export_can_be_read_as_the_same_test_set(capsys, extension):
    run_command(f"score input.jsonl -l en-es -o export.{extension}", capsys)
    actual, expected = (
        Inputs().open_test_sets([name], None) for name in (f"export.{extension}", "input.jsonl")
    )
    actual, expected = (next(iter(test_sets.values())).read_all() for test_sets in (actual, expected))
    assert actual.systems == {"A": TEXTS, "B": ["x"] * len(TEXTS)}
    assert actual.lang == "en-es"
    for field in ("sources", "references", "keys", "labels"):
        assert getattr(actual, field) == getattr(expected, field)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("System;Line;Key; Hypothesis;Findings;Reference", "007"),
        ("system;line;key;hypothesis;x;reference", "'007"),
    ],
)
def test_only_an_export_is_unescaped_even_if_edited(capsys, header, expected):
    Path("table.csv").write_text(f"{header}\na;1;k;'007;;b\n")
    assert json.loads(run_command("score table.csv -f jsonl", capsys))["hypothesis"] == expected


@pytest.mark.parametrize("command", ["score", "compare"])
def test_a_row_has_its_texts_scores_and_findings(capsys, command):
    arguments = f"{command} a.txt b.txt -r b.txt -s source.txt -l en-es"
    rows = list(map(json.loads, run_command(f"{arguments} -f jsonl", capsys).splitlines()))
    systems = json.loads(run_command(f"{arguments} -f json", capsys))["systems"]
    assert [row["chrf"] for row in rows] == [
        s for system in systems for s in system["metrics"]["chrf"]["segments"]
    ]
    [finding] = rows[0].pop("findings")
    assert (finding["kind"], rows[0]["source"][finding["start"] : finding["end"]]) == ("placeholder", "%s")
    assert rows[0] == {
        "system": "a.txt",
        "line": 1,
        "chrf": rows[0]["chrf"],
        "lp": "en-es",
        "key": None,
        "document": None,
        "source": "Delete %s?",
        "reference": "¿Borrar %s?",
        "hypothesis": "¿Borrar?",
        "severity": "critical",
    }
    assert not any(row["findings"] for row in rows[300:])


def test_tsv_starts_with_system_line_and_scores_and_has_one_line_per_row(capsys):
    rows = [line.split("\t") for line in run_command("score input.jsonl -f tsv", capsys).splitlines()]
    assert rows[0][:3] == ["system", "line", "chrf"]
    assert [row[:2] for row in rows[1:]] == [
        [name, str(line + 1)] for name in "AB" for line in range(len(TEXTS))
    ]
    assert {len(row) for row in rows} == {len(rows[0])}


def test_a_csv_file_has_a_byte_order_mark_and_stdout_has_none(capsys):
    run_command("score input.jsonl -o export.csv", capsys)
    text = run_command("score input.jsonl -f csv", capsys)
    assert Path("export.csv").read_bytes() == text.encode("utf-8-sig")
    assert next(csv.DictReader(text.splitlines()))["hypothesis"] == "'=1+1"


def test_a_spooled_input_gives_the_same_rows(capsys, monkeypatch):
    arguments = "score a.txt b.txt -r b.txt -s source.txt -f tsv"
    expected = run_command(arguments, capsys)
    monkeypatch.setattr(segment_export, "_MAX_LINES_IN_MEMORY", 10)
    monkeypatch.setattr("mtgauge.io.aligned.CHUNK_ROWS", 100)
    assert run_command(arguments, capsys) == expected


def test_a_workbook_has_numbers_as_numbers_and_the_signatures(capsys):
    run_command("score b.txt -r b.txt -o export.xlsx", capsys)
    sheets = pl.read_excel("export.xlsx", sheet_id=0, raise_if_empty=False)
    assert sheets["Results"].select("line", "chrf").row(1) == (2, 100)
    assert sheets["Notes"].columns[0].startswith("chrf:")


@pytest.mark.parametrize(
    ("text", "cause"), [("a\n" * 4, "at most 3 rows"), ("a\n" + "b" * 32_768, "segment 2")]
)
def test_what_a_workbook_cannot_hold_is_refused_before_scoring(capsys, monkeypatch, text, cause):
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    monkeypatch.setattr("mtgauge.cli.scoring_options.score_test_sets", None)
    Path("long.txt").write_text(text)
    assert main(["score", "long.txt", "-r", "long.txt", "-m", "chrf", "--segments", "-o", "export.xlsx"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("export.xlsx").exists()

import json
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from mtgauge.cli import main


@pytest.fixture
def run_check(tmp_path, monkeypatch, capsys):
    """Return a function that writes `files`, runs the command, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run_command(arguments, files):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(["check", *arguments.split()]), *capsys.readouterr()

    return run_command


@pytest.mark.parametrize(
    ("hypothesis", "option", "expected_status"),
    [
        ("<b>Status</b>", "", 0),
        ("<b>Status</b>", "--fail-on minor", 1),
        ("Zustand", "", 1),
        ("Zustand", "--fail-on critical", 0),
        ("Zustand %s", "--fail-on never", 0),
        ("<b>Zustand</b>", "--fail-on minor", 0),
    ],
)
def test_the_status_follows_the_threshold(run_check, hypothesis, option, expected_status):
    files = {"de.txt": hypothesis, "en.txt": "<b>Status</b>"}
    assert run_check(f"de.txt -s en.txt -l de {option}", files)[0] == expected_status


def test_json_has_the_documented_fields(run_check):
    _, output, _ = run_check("a.tsv -l es -f json", {"a.tsv": "key\tsource\ttarget\nhi\tHello %1$s\tHola\n"})
    assert json.loads(output)["findings"] == [
        {
            "system": "a.tsv", "line": 1, "key": "hi", "kind": "placeholder", "severity": "critical",
            "side": "source", "start": 6, "end": 10, "message": "%1$s is missing or damaged", "segment": 1,
            "source": "Hello %1$s", "hypothesis": "Hola",
        }
    ]  # fmt: skip


def test_each_file_is_checked_by_key_in_its_own_language(run_check):
    files = {
        "en.json": '{"open": "Cancel", "save": "Save"}',
        "de.json": '{"old": "Alt",\n"open": "Abbrechen"}',
        "hi.json": '{"save": "सहेजें",\n"open": "Cancel"}',
    }
    _, output, errors = run_check("de.json hi.json -s en.json -f json", files)
    fields = "system", "line", "key", "kind", "severity"
    assert [tuple(map(finding.get, fields)) for finding in json.loads(output)["findings"]] == [
        ("de.json", None, "save", "missing", "major"),
        ("de.json", 1, "old", "extra", "minor"),
        ("hi.json", 2, "open", "untranslated", "major"),
    ]
    assert "missing key" not in errors


def test_junit_fails_the_segments_that_fail_the_command(run_check):
    files = {"de/a.txt": "Status\n<b>\x1b&\nGut\n", "en.txt": "Status\nBad\nGood\n"}
    assert run_check("de/a.txt -s en.txt -l de -o out.xml", files)[0] == 1
    root = ElementTree.parse("out.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("3", "1")
    case = root.find(".//testcase[failure]")
    assert (case.get("file"), case.get("line")) == ("de/a.txt", "2")
    assert case.findtext("failure").endswith(r"hypothesis: <b>\x1b&")


@pytest.mark.parametrize(("name", "read_table"), [("a.xlsx", pl.read_excel), ("a.jsonl", pl.read_ndjson)])
def test_an_export_holds_the_texts_exactly(run_check, name, read_table):
    run_check(f"de.txt -s en.txt -l de -o {name}", {"de.txt": "=SUMME(A)", "en.txt": "=SUM(%s)"})
    assert read_table(name).select("kind", "hypothesis").rows() == [("placeholder", "=SUMME(A)")]


def test_the_glossary_has_its_own_encoding_and_is_not_overwritten(run_check):
    files = {
        "de.txt": "Die Größe",
        "en.txt": "The size",
        "g.csv": "source,target\nsize,Größe".encode("cp1252"),
    }
    arguments = "de.txt -s en.txt -l de --glossary g.csv --encoding g.csv=cp1252"
    assert run_check(arguments, files)[:2] == (0, "0 findings in 1 segment\n")
    assert run_check(f"{arguments} -o g.csv", {})[0] == 2
    assert Path("g.csv").read_bytes() == files["g.csv"]

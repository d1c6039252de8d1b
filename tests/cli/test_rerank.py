import csv
import io
import json
import sys
import tracemalloc
from pathlib import Path

import pytest
import sacrebleu

from mtgauge.cli import main
from mtgauge.selection import reranker

SOURCES = ["The cat sits on the mat.", "It is raining today."]
POOLS = [
    ["Der Hund bellt.", "  Die Katze sitzt\tauf der Matte. ", "Die Katze sitzt auf dem Dach."],
    ["It is raining today.", "", "=Heute regnet es."],
]
EXPECTED_LINES = f"{POOLS[0][1]}\n{POOLS[1][2]}\n"
INPUTS = ["rerank", "candidates.txt", "-s", "source.txt", "-n", "3"]
CHRF = ["--mbr", "-m", "chrf"]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("candidates.txt").write_text("".join(f"{text}\n" for pool in POOLS for text in pool))
    Path("source.txt").write_text("\n".join(SOURCES))


@pytest.mark.parametrize("options", [["-l", "en-de"], CHRF])
def test_the_selected_lines_are_printed_unchanged(options, capsys):
    assert main([*INPUTS, *options]) == 0
    output = capsys.readouterr()
    assert output.out == EXPECTED_LINES
    assert "segment 2 has a candidate that copies the source" in output.err
    assert ("chrf:char_order=6" if options == CHRF else "inputs=src:nrefs=0") in output.err


def test_a_pipe_and_a_file_per_system_give_the_same_lines(capsys, monkeypatch):
    piped = io.BytesIO(Path("candidates.txt").read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(piped)))
    for name, texts in zip("abc", zip(*POOLS, strict=True), strict=True):
        Path(name).write_text("\n".join(texts) + "\n")
    for arguments in ["-", "-n", "3"], ["a", "b", "c"]:
        assert main(["rerank", *arguments, "-s", "source.txt", *CHRF]) == 0
        assert capsys.readouterr().out == EXPECTED_LINES


def test_scores_lists_every_candidate(capsys):
    assert main([*INPUTS, *CHRF, "--scores"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out), delimiter="\t"))
    expected = [
        sum(sacrebleu.sentence_chrf(text, [other]).score for other in POOLS[0]) / 3 for text in POOLS[0]
    ]
    assert [float(row["score"]) for row in rows[:3]] == pytest.approx(expected)
    assert [
        [row[key] for key in ("segment", "candidate", "line", "score", "selected", "defect")]
        for row in rows[3:]
    ] == [
        ["2", "1", "4", "", "0", "copy"],
        ["2", "2", "5", "", "0", "empty"],
        ["2", "3", "6", "100.0", "1", ""],
    ]
    assert rows[5]["hypothesis"] == "'=Heute regnet es."


def test_json_has_exact_texts_the_signature_and_notices():
    assert main([*INPUTS, *CHRF, "-o", "best.json"]) == 0
    document = json.loads(Path("best.json").read_text())
    assert [row["hypothesis"] for row in document["candidates"]] == [POOLS[0][1], POOLS[1][2]]
    assert document["signature"].startswith("chrf:")
    assert {notice["kind"] for notice in document["notices"]} == {"copy", "empty"}


def test_each_source_gets_exactly_one_line(capsys):
    Path("a.jsonl").write_text(
        '{"candidates": ["a\\r\\nb"]}\n{"candidates": []}\n{"candidates": ["\\ud83d"]}\n'
    )
    assert main(["rerank", "a.jsonl", *CHRF]) == 0
    output = capsys.readouterr()
    assert output.out == "a b\n\n\ufffd\n"
    assert "line breaks are written as spaces" in output.err
    assert main(["rerank", "a.jsonl", *CHRF, "-f", "jsonl"]) == 0
    assert [json.loads(line)["hypothesis"] for line in capsys.readouterr().out.splitlines()] == [
        "a\r\nb",
        "",
        "\ud83d",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-n", "2"], "candidates for 3 sources"), (["-n", "3", "-o", "source.txt"], "one of the inputs")],
)
def test_bad_input_is_refused_before_any_output(options, message, capsys):
    assert main([*INPUTS[:4], *options, *CHRF]) == 2
    output = capsys.readouterr()
    assert (output.out, Path("source.txt").read_text()) == ("", "\n".join(SOURCES))
    assert message in output.err


def test_memory_does_not_grow_with_the_number_of_sources(monkeypatch):
    monkeypatch.setattr(reranker, "BLOCK_ROWS", 200)

    def measure_peak(source_count):
        Path("a.txt").write_text("".join(f"{index:x>1000}\n\n" for index in range(source_count)))
        tracemalloc.start()
        assert main(["rerank", "a.txt", "-n", "2", "--mbr", "-m", "wer", "--scores", "-o", "a.json"]) == 0
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    measure_peak(1)
    assert measure_peak(1500) < measure_peak(200) + 300_000

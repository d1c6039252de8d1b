"""Users' own metrics: functions, and packages with an entry point."""

import json
import math
import shutil
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import ModelError, OptionError
from mtgauge.meta import measure
from mtgauge.metrics.registry import load_metric
from mtgauge.readers.judgements import read_judgements
from mtgauge.server.app import create_app
from mtgauge.server.batching import open_batchers


@pytest.fixture(scope="module")
def site_directory(examples, tmp_path_factory):
    """The example plug-in as pip installs it, beside a package whose plug-ins are broken."""
    root = tmp_path_factory.mktemp("plugins")
    source, site = shutil.copytree(examples / "plugin", root / "source"), root / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", site, source], check=True)
    (metadata := site / "broken-2.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: broken\nVersion: 2.0\n")
    (metadata / "entry_points.txt").write_text(
        "[mtgauge.metrics]\nbroken = broken:score\nchrf = broken:score\n"
    )
    (site / "broken.py").write_text("raise SystemExit('no licence key')\n")
    return site


@pytest.fixture
def run_command(site_directory, monkeypatch, tmp_path, capsys):
    monkeypatch.syspath_prepend(site_directory)
    monkeypatch.chdir(tmp_path)
    for name, text in ("source", "abcdefgh"), ("half", "klmn"), ("full", "klmnopqr"):
        (tmp_path / f"{name}.txt").write_text(f"{text}\n" * 20)

    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    return run


def test_the_example_is_short(examples):
    assert sum(len(path.read_bytes().splitlines()) for path in (examples / "plugin").glob("*.*")) < 30


def test_a_plugin_works_in_every_command(run_command, tmp_path):
    [system] = json.loads(run_command("score half.txt -s source.txt -m length -f json"))["systems"]
    signature = "length:inputs=src:nrefs=0:package=mtgauge-length-1.0"
    assert (system["metrics"]["length"]["score"], system["metrics"]["length"]["signature"]) == (
        0.5,
        signature,
    )
    assert "0.5000" in run_command(f"score half.txt -s source.txt -m {signature}")
    output = run_command("compare half.txt full.txt -s source.txt -m length -f json --html report.html")
    [comparison] = json.loads(output)["comparisons"]
    assert comparison["delta"] == 0.5
    assert comparison["p_value"] < 0.05
    assert "How close the translation" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert run_command("rerank half.txt full.txt -s source.txt -m length") == "klmnopqr\n" * 20
    (tmp_path / "ratings.csv").write_text("source,hypothesis,score\nabcd,k,1\nabcd,kl,2\nabcd,klm,3\n")
    assert json.loads(run_command("meta ratings.csv -m length -f json"))["results"][0]["kendall"] == 1


def test_a_plugin_works_in_the_server(run_command):
    with (
        open_batchers([load_metric("length")]) as batchers,
        TestClient(create_app(batchers), "http://localhost") as client,
    ):
        response = client.post("/score", json={"hypotheses": ["k"], "references": ["abcd"]})
    assert response.json()["metrics"]["length"]["score"] == 0.25


def test_a_broken_plugin_stops_no_other_metric(run_command, capsys):
    assert "100.00" in run_command("score full.txt -r full.txt -m chrf,length")
    assert main(["score", "full.txt", "-r", "full.txt", "-m", "broken"]) == 2
    assert "broken of broken-2.0 cannot be loaded: SystemExit: no licence key" in capsys.readouterr().err


def count_words(segments):
    return [len(segment.hypothesis.split()) or None for segment in segments]


count_words.higher_is_better = False


def test_a_function_receives_segments_and_is_keyed_by_its_name():
    received = []

    def record(segments):
        received.extend(segments)
        return [1] * len(segments)

    result = mtgauge.score(["a b", ""], [["r", "q"], "t"], ["s", "u"], metrics=[record, count_words, "chrf"])
    assert received == [mtgauge.Segment("a b", "s", ("r", "q")), mtgauge.Segment("", "u", ("t",))]
    assert list(result) == ["record", "count_words", "chrf"]
    assert (result["count_words"].score, result["count_words"].coverage) == (2, 0.5)
    assert math.isnan(result["count_words"].segments[1])


def test_a_function_has_its_direction_in_compare_rerank_and_meta(tmp_path):
    [difference] = mtgauge.compare({"x": ["a b"] * 20, "y": ["a"] * 20}, metrics=count_words).comparisons
    assert (difference.delta, difference.outcome) == (-1, "better")
    assert mtgauge.rerank([["a b", "c", "d e f"]], ["s"], metric=count_words).hypotheses == ["c"]
    (path := tmp_path / "ratings.csv").write_text("source,hypothesis,score\ns,a,3\ns,a b,2\ns,a b c,1\n")
    [agreement] = measure(read_judgements([str(path)]), [count_words]).groups[0].agreements
    assert (agreement.metric, agreement.values["kendall"]) == ("count_words", 1)


def test_a_missing_score_is_never_selected_or_kept():
    def score_length_gap(segments):
        return [
            None if "?" in row.hypothesis else -abs(len(row.hypothesis) - len(row.source)) for row in segments
        ]

    reranking = mtgauge.rerank([["Wie?", "Wie bitte"]], ["What"], metric=score_length_gap)
    assert (reranking.hypotheses, [notice.kind for notice in reranking.notices]) == (
        ["Wie bitte"],
        ["failed"],
    )
    pairs = mtgauge.filter([("What", "Wie?"), ("What", "Wie bitte")], keep="50%", metric=score_length_gap)
    assert [pair.reason for pair in pairs] == ["unscorable", None]


def test_a_function_can_be_the_utility_of_mbr():
    def count_shared_words(segments):
        return [len({*row.hypothesis.split()} & {*row.references[0].split()}) for row in segments]

    assert mtgauge.rerank([["a b", "b c", "c d"]], metric=count_shared_words, mbr=True).hypotheses == ["b c"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda segments: [1], "returned 1 scores for 2 segments"),
        (lambda segments: ["good", "bad"], "failed: ValueError"),
        (lambda segments: 1 / 0, "failed: ZeroDivisionError"),
    ],
)
def test_a_faulty_function_gives_no_score(function, message):
    with pytest.raises(ModelError, match=message):
        mtgauge.score(["a", "b"], ["r", "s"], metrics=function)


def test_functions_of_one_name_are_refused():
    with pytest.raises(OptionError, match="two metrics are called <lambda>"):
        mtgauge.score(["a"], ["r"], metrics=[lambda segments: [0], lambda segments: [1]])

"""Scores computed elsewhere, in `score` and `compare`."""

import json
import random
from pathlib import Path
from statistics import fmean

import pytest

import mtgauge
from mtgauge.cli import main
from mtgauge.errors import InputError

LINE_COUNT = 30
SCORES = {
    "a": [index / 10 for index in range(LINE_COUNT)],
    "b": [index / 10 + 2 for index in range(LINE_COUNT)],
}


@pytest.fixture(autouse=True)
def input_files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # Equal translations have different scores, so a score must follow its row.
    rows = [
        f"{system},s{index},same,r{index},{score},{-score}\n"
        for system, scores in SCORES.items()
        for index, score in enumerate(scores)
    ]
    rows[1:] = random.Random(0).sample(rows[1:], len(rows) - 1)
    Path("long.csv").write_text("".join(["system,source,hypothesis,reference,peer:COMET,chrf\n", *rows]))
    for system in SCORES:
        Path(f"{system}.txt").write_text("same\n" * LINE_COUNT)
    Path("named").write_text("".join(f"{name}\t{score}\n" for name in "ba" for score in SCORES[name]))
    Path("bare").write_text("".join(f"{score}\n" for name in "ab" for score in SCORES[name]))


def run_json(capsys, command):
    assert main([*command.split(), "-f", "json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ("long.csv -m peer:COMET", "peer:COMET"),
        ("long.csv -m peer:*", "peer:COMET"),
        ("long.csv -m peer:comet --systems a,b", "peer:comet"),
        ("a.txt b.txt -m file:named", "file:named"),
        ("a.txt b.txt -m file:bare", "file:bare"),
    ],
)
def test_stored_scores_are_compared(capsys, arguments, key):
    document = run_json(capsys, f"compare {arguments} --segments")
    baseline, system = (entry["metrics"][key] for entry in document["systems"])
    assert baseline["score"] == pytest.approx(fmean(SCORES["a"]))
    assert system["segments"] == pytest.approx([score + 2 for score in baseline["segments"]])
    [comparison] = document["comparisons"]
    assert (comparison["metric"], comparison["delta"]) == (key, pytest.approx(2))
    assert comparison["p_value"] < 0.05


@pytest.mark.parametrize("line", ["{},{}", '"{}","{}"', "{};{}", "{} {}"])
def test_a_score_file_may_have_any_separator_and_a_header(capsys, line):
    rows = [("system", "score"), *((name, score) for name in "ab" for score in SCORES[name])]
    text = "\r\n".join(line.format(*row) for row in rows)
    Path("saved").write_text(text.replace(".", ",") if ";" in line else text)
    systems = run_json(capsys, "score a.txt b.txt -m file:saved --segments")["systems"]
    assert [entry["metrics"]["file:saved"]["segments"] for entry in systems] == list(SCORES.values())


def test_a_column_of_penalties_can_fail_the_gate():
    command = "compare long.csv -m chrf,column:chrf --fail-if-worse --html report.html"
    assert main(command.split()) == 1
    assert main([*command.split(), "--lower-is-better", "chrf"]) == 0


def test_ratings_are_averaged_and_a_blank_leaves_its_line_out_for_all(capsys):
    rows = "a,s,x,p,1\na,s,x,q,2\nb,s,y,p,5\na,t,x,p,9\nb,t,y,p,\n"
    Path("rated.csv").write_text(f"system,source,hypothesis,rater,score\n{rows}")
    document = run_json(capsys, "score rated.csv -m score --segments")
    assert [entry["metrics"]["score"]["segments"] for entry in document["systems"]] == [
        [1.5, None],
        [5, None],
    ]


def test_each_language_pair_keeps_its_scores(capsys):
    Path("pairs.csv").write_text("lp,source,hypothesis,qe\nen-de,s,x,1\nen-fr,s,y,4\nen-de,t,z,2\n")
    assert main(["score", "pairs.csv", "-m", "qe", "-f", "jsonl"]) == 0
    assert [json.loads(line)["qe"] for line in capsys.readouterr().out.splitlines()] == [1.5, 4, 2.75]


def test_a_directory_gives_the_means_of_its_score_file(capsys, data):
    [path] = (data / "formats").rglob("COMET-refA.seg.score")
    lines = [line.split() for line in path.read_text().splitlines()]
    for entry in run_json(capsys, f"score {path.parents[2]} -m peer:COMET")["systems"]:
        expected = fmean(float(score) for system, score in lines if system == entry["name"])
        assert entry["metrics"]["peer:COMET"]["score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("long.csv -m peer:BLEURT", "unknown metric 'peer:BLEURT', and no input has a column"),
        ("long.csv -m file:bare", "scores of no named system"),
        ("a.txt b.txt --systems b.txt,a.txt -m file:bare", "scores of no named system"),
        ("a.txt -r b.txt -m file:bare", "has 60 scores"),
        ("a.txt b.txt -m file:long.csv", "long.csv has no scores for a.txt"),
        ("a.txt b.txt -m file:named -o named", "would be overwritten"),
        ("long.csv -m peer:COMET --lower-is-better peer:BLEURT", "no column or file of scores"),
        ("wide.csv -m qe", "has a column per system"),
        ("bad.csv -m qe", "line 3: 'high' in column 'qe' is not a plain number"),
    ],
)
def test_scores_that_cannot_be_matched_are_refused(capsys, arguments, message):
    Path("wide.csv").write_text("source,reference,system a,system b,qe\nHello,Hallo,Hallo du,Guten Tag,1\n")
    Path("bad.csv").write_text("source,hypothesis,qe\ns,x,1\nt,y,high\n")
    assert main(["score", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_python_takes_scores_by_name_and_system():
    systems = dict.fromkeys(SCORES, ("same",) * LINE_COUNT)
    [difference] = mtgauge.compare(systems, scores={"mqm": SCORES}, lower_is_better=["mqm"]).comparisons
    assert (difference.metric, difference.delta, difference.outcome) == ("mqm", pytest.approx(2), "worse")
    with pytest.raises(InputError, match=r"scores\['mqm'\]\['b'\] must have 30"):
        mtgauge.compare(systems, scores={"mqm": SCORES | {"b": [1]}})

"""Lines that one metric cannot score, through every command."""

import json
from pathlib import Path

import numpy as np
import pytest

import mtgauge
from mtgauge.cli import main
from mtgauge.data.test_set import TestSet
from mtgauge.scoring import score_test_sets

OL_CHIKI = "ᱤᱧ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"
INPUTS = ["mt.txt", "-r", "reference.txt", "-m", "mre,chrf"]


@pytest.fixture(scope="module")
def mre():
    return mtgauge.load("mre")


@pytest.fixture
def texts(faults, monkeypatch):
    monkeypatch.chdir(faults / "one-unreadable-line")
    return [Path(name).read_text(encoding="utf-8").splitlines() for name in ("mt.txt", "reference.txt")]


def test_the_other_lines_get_their_usual_scores(texts, mre, capsys):
    expected = mre.score(*([*lines[:2], lines[3]] for lines in texts))
    assert (
        main(["score", *INPUTS, "--segments", "-f", "json", "--fail-under", f"mre={expected.score - 1e-6}"])
        == 0
    )
    document = json.loads(capsys.readouterr().out)
    metrics = document["systems"][0]["metrics"]
    assert metrics["mre"]["segments"] == [*expected.segments[:2], None, expected.segments[2]]
    assert metrics["mre"]["score"] == pytest.approx(expected.score)
    assert (metrics["mre"]["coverage"], metrics["chrf"]["coverage"]) == (0.75, 1)
    assert [(notice["kind"], notice["lines"]) for notice in document["notices"]] == [("unscored", [3])]


def test_text_outputs_leave_the_score_blank(texts, tmp_path, capsys):
    assert main(["score", *INPUTS, "--segments", "-f", "tsv", "-l", "en-de", "--mtme", str(tmp_path)]) == 0
    output = capsys.readouterr()
    assert output.out.splitlines()[3].split("\t")[1:3] == ["3", ""]
    assert "covers 3 of 4 lines" in output.err
    assert (tmp_path / "metric-scores/en-de/mre-refA.seg.score").read_text().splitlines()[2] == "mt\tNone"


def test_explain_lists_an_unscored_line_last(texts, capsys):
    assert main(["explain", *INPUTS[:3], "-m", "mre", "-f", "json"]) == 0
    last = json.loads(capsys.readouterr().out)["segments"][-1]
    assert (last["line"], last["metrics"]["mre"]["score"]) == (3, None)


def test_a_system_gains_nothing_by_unreadable_or_empty_output(texts, mre):
    hypotheses, references = texts
    systems = {
        name: [text, *hypotheses[1:]] for name, text in [("a", hypotheses[0]), ("b", OL_CHIKI), ("c", "")]
    }
    readable, *others = (
        system["mre"] for system in mtgauge.score(systems, references, metrics=[mre]).systems
    )
    for result in others:
        assert np.isnan(result.segment_scores).tolist() == [False, False, True, False]
        assert result.score < readable.score


def test_a_comparison_equals_that_of_the_scored_lines(texts, mre):
    hypotheses, references = (lines * 2 for lines in texts)

    def compare_lines(indices):
        old, new = ([lines[index] for index in indices] for lines in (hypotheses, references))
        return mtgauge.compare([old, new], new, metrics=[mre], unit="segment").comparisons[0]

    actual, expected = compare_lines(range(8)), compare_lines([0, 1, 3, 4, 5, 7])
    assert (actual.delta, actual.interval, actual.p_value) == (
        expected.delta,
        expected.interval,
        expected.p_value,
    )


def test_meta_counts_only_the_scored_rows(texts, tmp_path, capsys):
    rows = [
        f"{hypothesis}\t{reference}\t{score}"
        for score, (hypothesis, reference) in enumerate(zip(*texts, strict=True))
    ]
    (path := tmp_path / "a.tsv").write_text(
        "\n".join(["hypothesis\treference\tscore", *rows]), encoding="utf-8"
    )
    assert main(["meta", str(path), "-m", "mre,chrf", "-f", "json"]) == 0
    output = capsys.readouterr()
    assert [result["rows"] for result in json.loads(output.out)["results"]] == [3, 4]
    assert "1 row: left out of mre" in output.err


def test_a_metric_that_scores_no_line_is_left_out_unless_it_is_the_only_one(mre):
    result = mtgauge.score([OL_CHIKI], [OL_CHIKI], metrics=[mre, "chrf"])
    assert (list(result), [notice.kind for notice in result.notices]) == (["chrf"], ["unsupported"])
    with pytest.raises(mtgauge.UnsupportedTextError, match="Ol Chiki"):
        mre.score([OL_CHIKI], [OL_CHIKI])


def test_each_test_set_has_its_own_language_and_metrics(mre):
    test_sets = [
        TestSet({"a": ["我今天去了图书馆"]}, [("我今天去了书店",)], lang="en-zh"),
        TestSet({"a": ["Guten Tag."]}, None, ["Good day."]),
        TestSet({"a": [OL_CHIKI]}, [(OL_CHIKI,)]),
    ]
    chinese, reference_free, unreadable = (
        evaluation["a"] for evaluation in score_test_sets(test_sets, [mre, "bleu"])
    )
    assert [list(chinese), list(reference_free), list(unreadable)] == [["mre", "bleu"], ["mre"], ["bleu"]]
    assert "tokenize=zh" in chinese["bleu"].signature
    assert "tokenize=13a" in unreadable["bleu"].signature

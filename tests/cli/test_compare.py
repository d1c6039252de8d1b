import csv
import io
import json

import pytest

from mtgauge.cli import main


@pytest.fixture
def run_compare(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    references = [f"this is the sentence number {line} of the test" for line in range(24)]
    files = {
        "ref": references,
        "old": [" ".join(text.split()[: 4 + line % 5]) for line, text in enumerate(references)],
        "=new_1": references,
        "docs": [f"doc{line // 3}" for line in range(24)],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))

    def run_compare(*options, status=0):
        assert main(["compare", "old", "=new_1", "-r", "ref", "-m", "bleu,wer", *options]) == status
        return capsys.readouterr().out

    return run_compare


def test_the_table_ends_with_the_verdict(run_compare):
    assert run_compare().endswith("Verdict: =new_1 is better than old on bleu and wer.\n")


def test_json_adds_comparisons_to_the_scores(run_compare):
    result = json.loads(run_compare("-f", "json", "--docs", "docs"))
    old, new = (system["metrics"]["bleu"] for system in result["systems"])
    test = result["comparisons"][0]
    assert (test["metric"], test["baseline"], test["system"]) == ("bleu", "old", "=new_1")
    assert test["delta"] == new["score"] - old["score"]
    assert test["p_value"] == pytest.approx(2 / 2**8, abs=0.006)
    assert old["interval"][0] < old["score"] < old["interval"][1]
    assert (result["resampling"]["unit"], result["resampling"]["units"]) == ("document", 8)


def test_tsv_is_one_table_of_escaped_cells(run_compare):
    rows = list(csv.DictReader(io.StringIO(run_compare("-f", "tsv", "--all-pairs")), delimiter="\t"))
    assert [(row["metric"], row["system"], row["outcome"]) for row in rows] == [
        ("bleu", "'=new_1", "better"),
        ("wer", "'=new_1", "better"),
    ]


def test_latex_marks_significant_differences(run_compare):
    assert r"=new\_1 & \textbf{100.00 $\pm$ 0.00{*}}" in run_compare("-f", "latex")


def test_a_threshold_sets_the_exit_status(run_compare):
    assert "Verdict" in run_compare("--fail-under", "bleu=99", status=1)


@pytest.mark.parametrize(
    ("options", "unit", "outcome"),
    [
        ([], "block", "unclear"),
        (["--docs", "documents.txt"], "document", "unclear"),
        (["--unit", "segment"], "segment", "better"),
    ],
)
def test_a_difference_between_documents_is_not_significant(
    faults, monkeypatch, capsys, options, unit, outcome
):
    monkeypatch.chdir(faults / "no-document-ids")
    assert (
        main(["compare", "a.txt", "b.txt", "-r", "reference.txt", "-m", "chrf", "-f", "json", *options]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["resampling"]["unit"], result["comparisons"][0]["outcome"]) == (unit, outcome)

import csv
import io
import itertools
import json
import random

import pytest
import scipy.stats

from mtgauge.cli import main


@pytest.fixture
def run_meta(capsys):
    def run_meta(*arguments):
        assert main(["meta", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run_meta


def test_two_columns_of_numbers_are_enough_and_undefined_is_null(run_meta, tmp_path):
    (tmp_path / "sheet.csv").write_text("score,mine\n1,0.1\n2,0.4\n3,0.3\n4,\n")
    (result,) = json.loads(run_meta(tmp_path / "sheet.csv", "-m", "mine", "-f", "json"))["results"]
    assert (result["rows"], result["kendall"]) == (3, pytest.approx(1 / 3))
    assert result["spa"] is result["acc_eq"] is result["system_pearson"] is None


def test_the_papers_evaluation_of_a_criteria_sheet(run_meta, examples):
    sheet = examples / "criteria.csv"
    rows = [row for row in csv.reader(sheet.open(encoding="utf-8")) if row[3] == "system-b"]
    human = [scipy.stats.tmean([float(cell) for cell in row[7:] if cell]) for row in rows]
    options = ["-m", "rekha:vectors=none", "--by", "system", "--scores", "sentence", "-f", "json"]
    document = json.loads(run_meta(sheet, *options))
    level_scores = [row for row in document["scores"] if row["label"] == "system-b"]
    assert [row["human"] for row in level_scores] == pytest.approx(human)
    (result,) = (row for row in document["results"] if row["label"] == "system-b")
    metric = [row["metrics"]["rekha:vectors=none"] for row in level_scores]
    assert result["pearson"] == pytest.approx(scipy.stats.pearsonr(human, metric).statistic)
    assert result["human_score"] == pytest.approx(sum(human) / len(human))


@pytest.mark.parametrize("options", [[], ["--intervals", "--resamples", "20"], ["--scores", "document"]])
def test_tsv_is_one_table(run_meta, examples, options):
    text = run_meta(examples / "judgements.csv", "-m", "bleu,chrf", "-f", "tsv", *options)
    rows = list(csv.reader(io.StringIO(text), delimiter="\t"))
    assert len(set(map(len, rows))) == 1
    assert {"en-hi", "en-de"} <= {row[1] for row in rows}


def test_the_table_has_a_mean_row(run_meta, examples):
    assert "\nmean " in run_meta(examples / "judgements.csv", "-m", "chrf")


def test_a_breakdown_by_rater_of_an_mqm_file(run_meta, data):
    arguments = [data / "formats/mqm_ted_ende.tsv", "-m", "bleu", "--statistics", "kendall", "-f", "json"]
    (expected,) = json.loads(run_meta(*arguments))["results"]
    overall, *raters = json.loads(run_meta(*arguments, "--by", "rater"))["results"]
    assert (overall["rows"], overall["kendall"]) == (expected["rows"], pytest.approx(expected["kendall"]))
    assert sorted(result["label"] for result in raters) == ["rater1", "rater2", "rater3", "rater4"]


def test_raters_are_averaged_overall_and_separate_in_their_groups(run_meta, tmp_path):
    rows = ["1,A,ann,1,0.1", "1,A,bob,5,0.1", "2,A,ann,2,0.2", "2,A,bob,2,0.2"]
    (tmp_path / "sheet.csv").write_text("\n".join(["segment,system,rater,score,mine", *rows]))
    results = json.loads(run_meta(tmp_path / "sheet.csv", "-m", "mine", "--by", "Rater", "-f", "json"))[
        "results"
    ]
    assert [
        (result["label"], result["rows"], result["human_score"], result["kendall"]) for result in results
    ] == [
        (None, 2, 2.5, -1),
        ("ann", 2, 1.5, 1),
        ("bob", 2, 3.5, -1),
    ]


def test_penalties_get_a_notice_although_a_column_is_blank_in_their_data_set(tmp_path, capsys):
    rows = [
        f"{pair},source {number},a,text {number},{number},{-number},{number if pair == 'en-de' else ''}"
        for pair in ("en-de", "en-fr")
        for number in range(4)
    ]
    header = "lp,source,system,translation,score,peer:full,peer:partial"
    (path := tmp_path / "sheet.csv").write_text("\n".join([header, *rows]))
    assert main(["meta", str(path), "-m", "peer:*", "-f", "json"]) == 0
    notices = json.loads(capsys.readouterr().out)["notices"]
    assert ["en-fr" in notice["message"] for notice in notices if notice["kind"] == "reversed"] == [True]


@pytest.mark.parametrize("options", ["-m chrf --by other_references", "-m other_references", "-m other*"])
def test_a_column_of_lists_is_neither_a_label_nor_a_score(tmp_path, capsys, options):
    (path := tmp_path / "sheet.csv").write_text("source,reference,reference2,translation,score\na,b,c,d,1")
    assert main(["meta", str(path), *options.split()]) == 2
    assert "there is no column 'other_references'" in capsys.readouterr().err


@pytest.fixture
def paper_sheet(tmp_path):
    """`exact` equals the human score and `noise` is random. E2 has the higher human score only in en-hi."""
    generator, rows = random.Random(0), ["lp,segment,system,score,exact,noise"]
    for pair, system, segment in itertools.product(["en-hi", "en-or"], ["E_1", "E2", "other"], range(30)):
        score = segment % 3 + ((pair == "en-hi") == (system == "E2"))
        rows.append(f"{pair},{segment},{system},{score},{score},{generator.random():.3f}")
    (path := tmp_path / "sheet.csv").write_text("\n".join(rows))
    return [
        path,
        "-m",
        "exact,noise",
        "--by",
        "system",
        "--systems",
        "E*",
        "--statistics",
        "pearson",
        "--wide",
    ]


def test_the_papers_table_in_latex(run_meta, paper_sheet):
    lines = run_meta(*paper_sheet, "--intervals", "--resamples", "100", "-f", "latex").splitlines()
    assert r"statistic & system & metric & en-hi & en-or & mean \\" in lines
    assert r"score & E\_1 & human & 1.000 & \textbf{2.000} & - \\" in lines
    assert r" & E2 & human & \textbf{2.000} & 1.000 & - \\" in lines
    index = lines.index(r"pearson & (all) & exact & \textbf{1.000} & \textbf{1.000} & \textbf{1.000} \\")
    assert lines[index + 1].count(r"\dagger") == 3


def test_the_wide_table_in_markdown_and_as_data(run_meta, paper_sheet):
    assert "| pearson | (all) | exact | **1.000** | **1.000** | **1.000** |" in run_meta(
        *paper_sheet, "-f", "markdown"
    )
    rows = list(csv.DictReader(io.StringIO(run_meta(*paper_sheet, "-f", "csv"))))
    sheet = [
        row for row in csv.DictReader(paper_sheet[0].open()) if (row["lp"], row["system"]) == ("en-or", "E2")
    ]
    expected = scipy.stats.pearsonr(
        *([float(row[name]) for row in sheet] for name in ("score", "noise"))
    ).statistic
    assert [rows[-1][name] for name in ("statistic", "system", "metric")] == ["pearson", "E2", "noise"]
    assert float(rows[-1]["en-or"]) == pytest.approx(expected)


def test_the_overall_ranking_in_a_table_in_json_and_on_the_page(run_meta, paper_sheet, tmp_path):
    arguments = [paper_sheet[0], "-m", "noise,exact", "--ranking", "wmt23", "--resamples", "100"]
    best, worst = json.loads(run_meta(*arguments, "-f", "json", "--html", tmp_path / "page.html"))["ranking"]
    assert (best["metric"], best["rank"], best["score"], worst["rank"]) == ("exact", 1, pytest.approx(1), 2)
    assert run_meta(*arguments).splitlines()[3].split()[:3] == ["2", "noise", f"{worst['score']:.4f}†"]
    assert f"{worst['score']:.3f}" in (tmp_path / "page.html").read_text(encoding="utf-8")

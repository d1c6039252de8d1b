"""Inputs whose scores are correct by definition and still misleading."""

import json

import pytest

from mtgauge.cli import main


@pytest.mark.parametrize(
    ("directory", "arguments", "expected"),
    [
        ("decomposed-unicode", "score mt.txt -r reference.txt -m bleu", ["unicode-form"]),
        ("decomposed-unicode", "score mt.txt -r mt.txt -m bleu", []),
        ("bleu-on-short-segments", "score mt.txt -r reference.txt -m bleu", ["short-segments"]),
        ("ter-on-kana", "score mt.txt -r reference.txt -l ja -m ter", ["kana"]),
        ("ter-on-kana", "score mt.txt -r reference.txt -l ja -m ter:tokenize=char", []),
        ("swapped-language-pair", "score mt.txt -r reference.txt -l zh-en -m bleu", ["wrong-script"]),
        ("swapped-language-pair", "score mt.txt -r reference.txt -l en-zh -m bleu", []),
        ("penalty-column", "meta ratings.csv -m chrf,ter", ["reversed"]),
        ("penalty-column", "meta ratings.csv -m chrf,ter --lower-is-better score", []),
    ],
)
def test_a_misleading_score_comes_with_a_notice(faults, monkeypatch, capsys, directory, arguments, expected):
    monkeypatch.chdir(faults / directory)
    assert main([*arguments.split(), "-f", "json"]) == 0
    assert [notice["kind"] for notice in json.loads(capsys.readouterr().out)["notices"]] == expected


@pytest.mark.parametrize("extension", ["po", "srt"])
def test_a_catalogue_or_subtitle_file_scores_as_its_texts(faults, monkeypatch, capsys, extension):
    monkeypatch.chdir(faults / "po-and-srt")
    assert main(["score", f"mt.{extension}", "-r", f"reference.{extension}", "-m", "bleu"]) == 0
    output = capsys.readouterr()
    assert ("32.76" in output.out, output.err) == (True, "")


@pytest.mark.parametrize("options", [[], ["--label", "reviewer email"]])
def test_the_report_holds_another_column_only_on_request(faults, tmp_path, options):
    table, page = faults / "unannounced-columns" / "ratings.csv", tmp_path / "report.html"
    assert main(["score", str(table), "-m", "chrf", "--html", str(page), *options]) == 0
    assert ("rater1@example.org" in page.read_text(encoding="utf-8")) == bool(options)


@pytest.mark.parametrize("command", ["score", "compare", "meta"])
def test_the_report_names_neither_the_input_path_nor_an_unscored_column(tmp_path, capsys, command):
    rows = [
        "source,reference,system,translation,score,reviewer email",
        "Good day,Guten Tag,a,Guten Tag,2,rater1@example.org",
        "Good day,Guten Tag,b,Hallo,1,rater1@example.org",
    ]
    (table := tmp_path / "sheet.csv").write_text("\n".join(rows))
    page = tmp_path / "report.html"
    assert main([command, str(table), "-m", "chrf", "--html", str(page)]) == 0
    messages, html = capsys.readouterr().err, page.read_text(encoding="utf-8")
    for private_text in ("reviewer email", str(tmp_path)):
        assert private_text in messages
        assert private_text not in html


@pytest.mark.parametrize("command", ["score", "compare", "explain", "meta"])
def test_a_reader_notice_reaches_stderr_and_json(tmp_path, capsys, command):
    rows = [
        "English,German,Vendor A,Vendor A score,Vendor B,Vendor B score",
        "Good day,Guten Tag,Guten Tag,2,Hallo,1",
    ]
    (path := tmp_path / "sheet.csv").write_text("\n".join(rows))
    columns = ["--column", "source=English", "--column", "reference=German"]
    assert main([command, str(path), *columns, "-m", "rekha:vectors=none", "-f", "json"]) == 0
    output = capsys.readouterr()
    (notice,) = (notice for notice in json.loads(output.out)["notices"] if notice["kind"] == "layout")
    assert notice["details"]
    assert notice["message"] in output.err

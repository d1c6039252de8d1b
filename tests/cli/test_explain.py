import json

import pytest

import mtgauge
from mtgauge.cli import main


@pytest.fixture
def run_explain(examples, capsys):
    def run_explain(*options, hypotheses=examples / "en-hi/system-b.txt"):
        inputs = ["-r", examples / "en-hi/reference.txt", "-s", examples / "en-hi/source.txt", "-l", "en-hi"]
        assert main(["explain", *map(str, [hypotheses, *inputs, *options])]) == 0
        return capsys.readouterr().out

    return run_explain


def test_json_has_every_segment_worst_first_with_exact_offsets(run_explain):
    segments = json.loads(run_explain("-f", "json"))["segments"]
    scores = [segment["metrics"]["mre"]["score"] for segment in segments]
    assert scores == sorted(scores)
    assert sorted(segment["line"] for segment in segments) == list(range(1, 12))
    for segment in segments:
        texts = segment | {"reference": segment["references"][0]}
        for mark in segment["metrics"]["mre"]["marks"] + segment["metrics"]["rekha"]["marks"]:
            assert (
                texts[mark["side"]][mark["start"] : mark["end"]] == mark["text"] == mark["text"].strip() != ""
            )


def test_the_terminal_shows_stages_and_partners(run_explain):
    output = run_explain("-m", "rekha")
    assert "[तीन]" in output
    assert any(line.split()[:1] == ["stem"] and "बोलता = बोलती" in line for line in output.splitlines())
    assert run_explain("-m", "rekha", "--top", 2).count("system-b.txt, line") == 2


def test_a_terminal_escape_in_a_translation_stays_text(run_explain, tmp_path):
    (path := tmp_path / "a.txt").write_text("\x1b]0;title\x07 दवा \x9b2J\n" * 11, encoding="utf-8")
    for format in ("table", "json"):
        assert not set(run_explain("-m", "rekha", "-f", format, hypotheses=path)) & set("\x1b\x07\x9b")


def test_python_gives_marks_with_the_scores_of_score():
    texts = ["Der Hund schläft.", ""], ["Die Katze schläft.", "Guten Tag"]
    explained, scored = mtgauge.explain(*texts, lang="de"), mtgauge.score(*texts, lang="de")
    assert list(explained) == ["mre", "rekha"]
    for key, explanations in explained.items():
        assert [entry.score for entry in explanations] == pytest.approx(scored[key].segments, abs=1e-6)
    exact = [
        mark for mark in explained["rekha"][0].marks if (mark.side, mark.label) == ("hypothesis", "exact")
    ]
    assert [(texts[0][0][mark.start : mark.end], mark.partner) for mark in exact] == [("schläft", (10, 17))]


def test_findings_are_shown_with_any_metric(tmp_path, capsys):
    (tmp_path / "source.txt").write_text("Delete %s now?\n" * 21)
    (tmp_path / "reference.txt").write_text("¿Eliminar %s ahora?\n" * 21, "utf-8")
    (tmp_path / "mt.txt").write_text("¿Eliminar ahora?\n" * 21, "utf-8")
    files = [tmp_path / "mt.txt", "-s", tmp_path / "source.txt", "-r", tmp_path / "reference.txt"]
    arguments = ["explain", *map(str, files), "-l", "en-es", "-m", "rekha:vectors=none"]
    assert main([*arguments, "-f", "json"]) == 0
    segment = json.loads(capsys.readouterr().out)["segments"][0]
    [finding] = segment["findings"]
    assert (finding["kind"], segment["source"][finding["start"] : finding["end"]]) == ("placeholder", "%s")
    assert main(arguments) == 0
    output = capsys.readouterr()
    assert output.out.count(f"critical placeholder: {finding['message']}") == 20
    assert "1 of the others have findings" in output.err

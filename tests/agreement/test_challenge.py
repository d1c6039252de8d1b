import csv

import polars as pl
import pytest
import sacrebleu

from mtgauge.cli import main
from mtgauge.errors import InputError
from mtgauge.io.judgements import read_judgements
from mtgauge.io.options import ReadOptions
from mtgauge.meta import measure

pytestmark = pytest.mark.filterwarnings("error")

ACES = """\
source\tgood-translation\tincorrect-translation\treference\tphenomena\tlangpair\tmine-good\tmine-bad
eins\tthe cat sat\tthe cat\tthe cat sat\tomission\tde-en\t0.9\t0.1
un\tthe dog ran\t\tthe dog ran\tomission\tfr-en\t0.5\t0.5
one\tdrei Äpfel\tdrei Birnen\tdrei Birnen\tlexical-overlap\ten-de\t0.7\t0.2
two\t\tzwei\tzwei\tlexical-overlap\ten-de\t0.7\t0.2
deux\ta red car\ta blue car\ta red car\tlexical-overlap\tfr-en\t\t0.2
"""


@pytest.fixture
def aces(tmp_path):
    (path := tmp_path / "aces.tsv").write_text(ACES, encoding="utf-8")
    return path


def list_accuracies(result):
    return [
        (group.label, agreement.rows, agreement.values["accuracy"])
        for group in result.groups
        for agreement in group.agreements
    ]


def test_aces_is_pooled_over_languages_and_broken_down_by_phenomenon(aces):
    result = measure(read_judgements([aces]), "chrf")
    assert list_accuracies(result) == [(None, 4, 0.75), ("omission", 2, 1), ("lexical-overlap", 2, 0.5)]
    assert result.statistics == ("accuracy",)


@pytest.mark.parametrize("header", ["mine-good\tmine-bad", "Mine Good\tMine_BAD"])
def test_a_tie_is_a_failure_and_a_half_scored_pair_is_left_out(aces, header):
    aces.write_text(ACES.replace("mine-good\tmine-bad", header), encoding="utf-8")
    result = measure(read_judgements([aces]), "mine")
    assert list_accuracies(result) == [(None, 3, 2 / 3), ("omission", 2, 0.5), ("lexical-overlap", 1, 1)]


def test_a_breakdown_by_language_pair_on_the_command_line(aces, tmp_path, capsys):
    page = tmp_path / "page.html"
    assert main(["meta", str(aces), "-m", "chrf", "--by", "lp", "-f", "tsv", "--html", str(page)]) == 0
    output = capsys.readouterr()
    rows = csv.DictReader(output.out.splitlines(), delimiter="\t")
    assert {row["lp"]: float(row["accuracy"]) for row in rows} == {
        "(all)": 0.75,
        "de-en": 1,
        "fr-en": 1,
        "en-de": 0,
    }
    assert "no good translation: line 5" in output.err
    assert "0.750" in page.read_text(encoding="utf-8")


def test_files_of_one_set_do_not_mix_their_pairs(tmp_path):
    for pair, bad in (("de-en", "x"), ("fr-en", "a b")):
        (tmp_path / f"set.{pair}.csv").write_text(f"reference,good,bad\na b,a,{bad}\n")
    assert list_accuracies(measure(read_judgements([tmp_path]), "chrf")) == [(None, 2, 0.5)]


def test_column_options_choose_the_translations(tmp_path):
    (path := tmp_path / "set.csv").write_text("reference,good,bad,harder\na b c,a b,x,a b c\n")
    assert list_accuracies(measure(read_judgements([path]), "chrf")) == [(None, 1, 1)]
    frame = read_judgements([path], ReadOptions(columns=["bad=Harder"]))
    assert list_accuracies(measure(frame, "chrf")) == [(None, 1, 0)]
    with pytest.raises(InputError, match="needs two columns"):
        read_judgements([path], ReadOptions(columns=["bad=good"]))


def test_systems_called_good_and_bad_keep_their_human_scores(tmp_path, aces):
    (path := tmp_path / "rated.csv").write_text("reference,good,bad,good score,bad score\na b,a,x,20,70\n")
    assert read_judgements([path])["score"].to_list() == [20, 70]
    with pytest.raises(InputError, match="aces is a challenge set and rated has human scores"):
        measure(read_judgements([path, aces]), "chrf")


def test_demetr_against_sacrebleu(data):
    path = data / "challenge/demetr.parquet"
    result = measure(read_judgements([path]), "bleu", where=["lp=hi-en", "phenomenon=*id8_*,*id27_*"])
    pairs = pl.read_parquet(path).filter(pl.col("phenomenon").str.contains("id(8|27)_"), lp="hi-en")
    wins = [
        sacrebleu.sentence_bleu(good, [reference]).score > sacrebleu.sentence_bleu(bad, [reference]).score
        for good, bad, reference in pairs.select("good", "bad", "reference").rows()
    ]
    expected = pairs.with_columns(win=pl.Series(wins)).group_by("phenomenon").agg(pl.len(), pl.mean("win"))
    assert sorted(list_accuracies(result)[1:]) == sorted(expected.rows())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reference,good,bad\na b,,x\n", "'good' is blank"),
        ("reference,bad,phenomenon\na,x,y\n", "needs two columns"),
    ],
)
def test_a_missing_good_translation_is_named(tmp_path, text, message):
    (path := tmp_path / "set.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_judgements([path])

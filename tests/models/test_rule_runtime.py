"""Mechanical translation errors under the bundled models that apply the rules."""

import json

import pytest

from mtgauge.cli import main

CLEARLY_LOWER, ALIKE = 0.1, 0.05


@pytest.fixture(params=["mre", "mre:model=fast"])
def score_fault(faults, monkeypatch, capsys, request):
    def run_command(directory, arguments="cases.tsv", metric=request.param):
        monkeypatch.chdir(faults / directory)
        assert main(["score", *arguments.split(), "-m", metric, "--segments", "-f", "json"]) == 0
        systems = json.loads(capsys.readouterr().out)["systems"]
        return [score for system in systems for score in system["metrics"][metric]["segments"]]

    return run_command


def test_a_lost_point_or_sign_costs_as_much_as_another_number(score_fault):
    scores = score_fault("decimal-or-sign")
    assert scores[::2] == pytest.approx(scores[1::2], abs=ALIKE)
    assert max(scores) < 0.62


def test_exchanged_numbers_cost_a_major_error(score_fault):
    assert score_fault("numbers-exchanged")[0] < 0.62


def test_equal_amounts_score_alike_in_any_grouping(score_fault):
    western, ungrouped, wrong = score_fault("lakh-grouping")
    assert western == pytest.approx(ungrouped, abs=ALIKE)
    assert wrong < ungrouped - CLEARLY_LOWER


def test_glued_digits_score_as_spaced_ones(score_fault):
    scores = score_fault("digits-glued-to-word")
    assert scores[::2] == [1, 1]
    assert max(scores[1::2]) < 1 - CLEARLY_LOWER


def test_a_lost_or_broken_placeholder_is_clearly_lower(score_fault):
    intact, broken = score_fault("placeholders", "broken.tsv")
    assert max(broken, *score_fault("placeholders", "lost.xlf -r reference.xlf")) < intact - CLEARLY_LOWER
    assert score_fault("placeholders", "reference.xlf -r reference.xlf") == [1, 1]


def test_junk_and_an_opposite_emoji_score_low(score_fault):
    stop, letter, _, stop_for_ok, okay, emoji, stop_for_emoji = score_fault("junk-on-short-segment")
    assert max(stop, letter, stop_for_ok, stop_for_emoji) <= 0.5 < okay
    assert emoji <= 0.62


@pytest.mark.xfail(strict=True, reason="the bundled weights do not distinguish opposites from synonyms")
def test_an_opposite_word_is_clearly_lower_than_a_rewording(score_fault):
    scores = score_fault("opposite-word")
    assert all(bad < good - CLEARLY_LOWER for bad, good in zip(scores[::2], scores[1::2], strict=True))
    assert score_fault("junk-on-short-segment")[2] <= 0.62


def test_the_wrong_language_is_clearly_lower(score_fault):
    scores = score_fault("wrong-language", "hindi.txt wrong.txt -s source.txt -l en-hi")
    assert all(wrong < hindi - CLEARLY_LOWER for hindi, wrong in zip(scores[:3], scores[3:], strict=True))


def test_a_wrong_unit_is_clearly_lower_and_a_conversion_is_not(score_fault):
    dollars, euros, milligrams, grams, wrong_unit, converted = score_fault(
        "currency-or-unit", "cases.tsv -l en-de"
    )
    assert max(euros - dollars, grams - milligrams, wrong_unit - converted) < -CLEARLY_LOWER


def test_a_dotted_acronym_beats_a_wrong_one(score_fault):
    arguments = "dotted-acronym", "cases.tsv -l en-hi"
    for dotted, *wrong in (score_fault(*arguments), score_fault(*arguments, "rekha")):
        assert dotted > max(wrong)

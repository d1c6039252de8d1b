"""The bundled cross-encoder, on its real base model."""

import os
import random
import shutil
import subprocess
import sys

import pytest

import mtgauge
from mtgauge.errors import ModelError, UnsupportedTextError
from mtgauge.models.directory import BUNDLED_MODELS

FAST = "mre:model=fast"
ALIKE = 0.05
SOURCE = "The train to Berlin leaves at 7 o'clock, and it does not stop in Hanover."
REFERENCE = "Der Zug nach Berlin fährt um 7 Uhr ab und hält nicht in Hannover."
SANTALI = "ᱤᱧ ᱫᱚ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"


@pytest.fixture(scope="module")
def metric():
    return mtgauge.load(FAST)


@pytest.fixture(scope="module")
def rows(examples):
    """(hypothesis, reference, source) in English to German."""
    names = ("system-b", "reference", "source")
    columns = (
        (examples / "en-de" / f"{name}.txt").read_text(encoding="utf-8").splitlines() for name in names
    )
    return list(zip(*columns, strict=True))


def score_rows(metric, rows):
    return metric.score(*map(list, zip(*rows, strict=True))).segments


def test_golden_scores(rows):
    scores = score_rows(mtgauge.load(f"{FAST}:precision=fp32:device=cpu"), rows[:4])
    assert scores == pytest.approx([0.8958, 0.8825, 0.5303, 0.7852], abs=1e-3)


@pytest.mark.parametrize("options", ["precision=int8", "device=cpu:0:precision=bf16"])
def test_other_precisions_are_close_to_fp32(rows, options):
    expected = score_rows(mtgauge.load(f"{FAST}:precision=fp32:device=cpu"), rows[:4])
    assert score_rows(mtgauge.load(f"{FAST}:{options}"), rows[:4]) == pytest.approx(expected, abs=0.02)


def test_a_score_does_not_depend_on_its_batch_or_threads(metric, rows, monkeypatch):
    rows = [*rows, ("Ja", "Nein", "Yes"), ("Gut", "Nein", "Yes")]
    expected = dict(zip(rows, score_rows(metric, rows), strict=True))
    monkeypatch.setenv("MTGAUGE_THREADS", "1")
    shuffled = random.Random(0).sample(rows, len(rows))
    assert dict(zip(shuffled, score_rows(metric, shuffled), strict=True)) == expected
    assert {row: score_rows(metric, [row])[0] for row in rows} == expected


def test_a_copy_of_the_reference_scores_one_and_empty_output_zero(metric):
    hypotheses = [REFERENCE, "", "\u200b", "\x07"]
    assert metric.score(hypotheses, [REFERENCE] * 4, [SOURCE] * 4).segments == [1, 0, 0, 0]


def test_a_long_text_is_scored_to_its_end_and_in_order(metric, rows):
    hypotheses, references, sources = (column * 3 for column in zip(*rows, strict=True))
    outputs = [hypotheses, (*hypotheses[:-1], "Meine Großmutter backt gern Apfelkuchen."), hypotheses[::-1]]
    intact, damaged, reversed_order = score_rows(
        metric, [tuple(map(" ".join, (output, references, sources))) for output in outputs]
    )
    assert damaged < intact
    assert reversed_order < intact - ALIKE


def test_a_finding_is_marked_at_its_offsets_in_the_text_as_given(metric):
    hypothesis = "  😀 Der   Zug nach Berlin fa\u0308hrt um ९ Uhr ab und hält nicht in Hannover."
    [explanation] = metric.explain([hypothesis], [f"😀 {REFERENCE}"])
    heaviest = max(explanation.marks, key=lambda mark: mark.value)
    assert (heaviest.side, hypothesis[heaviest.start : heaviest.end], heaviest.label) == (
        "hypothesis",
        "९",
        "major",
    )
    assert explanation.score == metric.score([hypothesis], [f"😀 {REFERENCE}"]).score


def test_an_unreadable_source_is_ignored_beside_a_reference_and_refused_alone(metric):
    assert (
        metric.score(["Der Zug"], [REFERENCE], [SANTALI]).score
        == metric.score(["Der Zug"], [REFERENCE]).score
    )
    with pytest.raises(UnsupportedTextError, match="Ol Chiki"):
        metric.score(["Der Zug"], sources=[SANTALI])


def test_the_signature_holds_the_language_that_the_rules_use(metric):
    signature = metric.score([REFERENCE], sources=[SOURCE], lang="en-de").signature
    with pytest.raises(mtgauge.OptionError, match="lang is en-fr-Latn here, not en-de-Latn"):
        mtgauge.score([REFERENCE], sources=[SOURCE], lang="en-fr", metrics=signature)


def test_a_directory_with_a_bundled_name_is_ambiguous(tmp_path, monkeypatch):
    shutil.copytree(BUNDLED_MODELS["aligned"], tmp_path / "fast")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=r"\./fast"):
        mtgauge.load(FAST)


def test_the_first_use_needs_no_pytorch(metric, tmp_path):
    script = f"import sys, mtgauge; mtgauge.load({FAST!r}); print('torch' in sys.modules)"
    environment = os.environ | {"MTGAUGE_CACHE": str(tmp_path), "PATH": ""}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "False\n"

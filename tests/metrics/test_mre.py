"""The default model, on its real encoders."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

import mtgauge
from mtgauge.encoders.bert import Bert
from mtgauge.errors import OptionError, UnsupportedTextError
from mtgauge.models.aligned import runtime

SANTALI = "ᱤᱧ ᱫᱚ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"
SOURCE = "The train to Berlin leaves at 7 o'clock, and it does not stop in Hanover."
REFERENCE = "Der Zug nach Berlin fährt um 7 Uhr ab und hält nicht in Hannover."
GOOD = "Der Zug nach Berlin fährt um 7 Uhr los, und er hält nicht in Hannover."


@pytest.fixture(scope="module")
def mre():
    return mtgauge.load("mre")


@pytest.fixture(scope="module")
def texts(examples):
    def read_lines(pair, name):
        return (examples / pair / f"{name}.txt").read_text(encoding="utf-8").splitlines()

    return {
        pair: {name: read_lines(pair, name) for name in ("source", "reference", "system-a", "system-b")}
        for pair in ("en-de", "en-hi")
    }


def score_hypotheses(metric, hypotheses, reference=REFERENCE, source=SOURCE):
    row_count = len(hypotheses)
    return metric.score(
        hypotheses, reference and [reference] * row_count, source and [source] * row_count
    ).segments


@pytest.mark.parametrize(
    ("pair", "inputs", "golden"),
    [
        ("en-de", ["reference", "source"], [0.8102, 0.8305, 0.7891, 0.7592]),
        ("en-hi", ["reference", "source"], [0.4749, 0.9243, 0.6455, 0.7479]),
        ("en-de", ["reference"], [0.8345, 0.8302, 0.8035, 0.7619]),
        ("en-hi", ["source"], [0.8183, 0.7675, 0.8114, 0.7058]),
    ],
)
def test_the_aligned_models_golden_scores(texts, pair, inputs, golden):
    files = texts[pair]
    arguments = {f"{name}s": files[name][:4] for name in inputs}
    mre = mtgauge.load("mre:model=aligned")
    # Processors round a few sums differently, and int8 turns that into small changes.
    assert mre.score(files["system-b"][:4], **arguments).segments == pytest.approx(golden, abs=0.02)


@pytest.mark.parametrize("pair", ["en-de", "en-hi"])
def test_the_better_example_system_wins(mre, texts, pair):
    files = texts[pair]
    better, worse = (
        mre.score(files[name], files["reference"], files["source"]).score for name in ("system-a", "system-b")
    )
    assert better > worse


def test_scores_do_not_depend_on_batch_order_or_threads(mre, texts, monkeypatch):
    rows = [
        row
        for files in texts.values()
        for row in zip(files["system-b"], files["reference"], files["source"], strict=True)
    ]
    rows += [("Ja", "Nein", "Yes"), ("Gut", "Schön", "Good")]

    def score_rows(batch):
        return dict(zip(batch, mre.score(*map(list, zip(*batch, strict=True))).segments, strict=True))

    expected = score_rows(rows)
    monkeypatch.setenv("MTGAUGE_THREADS", "1")
    assert score_rows(random.Random(0).sample(rows, len(rows))) == expected
    assert {row: score_rows([row])[row] for row in rows} == expected


FAILURES = {
    "source copied": (SOURCE, 0.3),
    "related language": ("De trein naar Berlijn vertrekt om 7 uur en stopt niet in Hannover.", 0.1),
    "unrelated": ("Meine Großmutter backt jeden Sonntag einen Apfelkuchen für die ganze Familie.", 0.3),
    "repeated": (f"{GOOD} {GOOD}", 0.05),
    "clause dropped": ("Der Zug nach Berlin fährt um 7 Uhr los.", 0.05),
    "number": (GOOD.replace("7", "9"), 0.02),
    "name": (GOOD.replace("Berlin", "München"), 0.02),
    "negation": (GOOD.replace(" nicht", ""), 0.02),
    "shuffled": ("Der nach Uhr Zug 7 los, fährt Berlin um und er hält nicht in Hannover.", 0.05),
    "preamble": (f"Natürlich, gern übersetze ich das für Sie: {GOOD}", 0.05),
}
WITHOUT_REFERENCE = {"related language": "nothing says which language was expected"}


@pytest.mark.parametrize("failure", FAILURES)
def test_failures_score_clearly_below_the_intact_translation(mre, failure):
    damaged, margin = FAILURES[failure]
    good, bad = score_hypotheses(mre, [GOOD, damaged])
    assert 0 < bad < good - margin


@pytest.mark.parametrize("omitted_input", ["source", "reference"])
@pytest.mark.parametrize("failure", FAILURES)
def test_failures_score_lower_with_one_input_too(mre, failure, omitted_input, request):
    if omitted_input == "reference" and failure in WITHOUT_REFERENCE:
        request.applymarker(pytest.mark.xfail(reason=WITHOUT_REFERENCE[failure]))
    good, bad = score_hypotheses(mre, [GOOD, FAILURES[failure][0]], **{omitted_input: None})
    assert bad < good


def test_marathi_for_hindi_is_clearly_lower(mre):
    hindi, marathi = "मैं रोज़ सुबह अपने दोस्त के साथ स्कूल जाता हूँ।", "मी रोज सकाळी माझ्या मित्रासोबत शाळेत जातो."
    right, wrong = score_hypotheses(
        mre,
        [hindi, marathi],
        "मैं हर सुबह अपने मित्र के साथ विद्यालय जाता हूँ।",
        "I go to school with my friend every morning.",
    )
    assert wrong < right - 0.15


def test_a_copied_source_is_right_when_the_reference_copies_it_too(mre):
    assert score_hypotheses(mre, ["iPhone 15 Pro Max"], "iPhone 15 Pro Max", "iPhone 15 Pro Max") == [1]


def test_empty_output_scores_zero(mre):
    assert score_hypotheses(mre, ["", "  ", "\u200b", "\x07"]) == [0, 0, 0, 0]


@pytest.mark.parametrize("model", ["aligned", "fast"])
@pytest.mark.parametrize(("reference", "cause"), [("", "neither"), (SANTALI, "Ol Chiki")])
def test_a_line_without_a_usable_reference_is_excluded_and_the_others_keep_their_scores(
    model, reference, cause
):
    key = f"mre:model={model}"
    result = mtgauge.score([GOOD, GOOD], [REFERENCE, reference], metrics=key)
    [notice] = [notice for notice in result.notices if notice.kind == "unscored"]
    assert notice.lines == (2,)
    assert cause in notice.message
    expected = mtgauge.score([GOOD], [REFERENCE], metrics=key)[key].score
    assert result[key].score == expected
    np.testing.assert_equal(result[key].segment_scores, [expected, np.nan])


def test_an_unreadable_hypothesis_without_a_reference_is_scored_if_the_target_script_is_readable(mre):
    good, bad = mre.score([GOOD, SANTALI], sources=[SOURCE, SOURCE], lang="en-de").segments
    assert bad < good
    with pytest.raises(UnsupportedTextError, match="Ol Chiki"):
        mre.score([SANTALI], sources=[SOURCE], lang="en-sat")
    with pytest.raises(UnsupportedTextError, match="most hypotheses"):
        mre.score([GOOD, *[SANTALI] * 9], sources=[SOURCE] * 10)


def test_an_unusable_device_is_reported_when_the_model_loads():
    with pytest.raises(OptionError, match="cannot use the device 'cuda:99'"):
        mtgauge.load("mre:device=cuda:99:precision=fp32")


def test_a_long_segment_is_scored_to_its_end(mre, texts):
    files = texts["en-de"]
    repeats = 3000 // len(" ".join(files["reference"]).split()) + 1
    source, reference, output = (
        " ".join(files[name] * repeats) for name in ("source", "reference", "system-a")
    )
    copy, intact, damaged = score_hypotheses(
        mre,
        [f"{reference} {REFERENCE}", f"{output} {GOOD}", f"{output} {GOOD.replace('Zug', 'Kuchen')}"],
        f"{reference} {REFERENCE}",
        f"{source} {SOURCE}",
    )
    assert copy >= 0.99
    assert damaged < intact


def test_the_best_reference_counts(mre):
    other = "Um sieben geht die Bahn in die Hauptstadt, ohne Halt in Hannover."
    single_scores = [score_hypotheses(mre, [GOOD], reference)[0] for reference in (other, REFERENCE)]
    [explanation] = mre.explain([GOOD], [[other, REFERENCE]], [SOURCE])
    assert mre.score([GOOD], [[other, REFERENCE]], [SOURCE]).score == explanation.score == max(single_scores)
    assert explanation.reference == np.argmax(single_scores)


def test_equivalent_spellings_score_alike(mre):
    spellings = ["वह २० रुपये में का\u095aज़ लाया |", "वह 20 रुपये में काग\u093cज़ लाया।"]
    first, second = score_hypotheses(
        mre, spellings, "उसने बीस रुपये का कागज़ खरीदा।", "He bought paper for 20 rupees."
    )
    assert first == second


def test_marks_have_exact_offsets_in_the_text_as_given(mre):
    hypothesis = "  😀 Der   Zug nach Berlin fa\u0308hrt um 7 Uhr ab und hält nicht in  Käsekuchen."
    [explanation] = mre.explain([hypothesis], [f"😀 {REFERENCE}"], [f"😀 {SOURCE}"])
    highest = max(
        (mark for mark in explanation.marks if mark.side == "hypothesis"), key=lambda mark: mark.value
    )
    assert (hypothesis[highest.start : highest.end], highest.label) == ("Käsekuchen", "major")


@pytest.mark.parametrize(
    ("references", "side", "word"), [([REFERENCE], "reference", "Hannover"), (None, "source", "Hanover")]
)
def test_words_left_out_are_marked(mre, references, side, word):
    [explanation] = mre.explain(["Der Zug nach Berlin fährt um 7 Uhr ab."], references, [SOURCE])
    text = REFERENCE if references else SOURCE
    omitted = {
        (mark.side, text[mark.start : mark.end]) for mark in explanation.marks if mark.label == "untranslated"
    }
    assert (side, word) in omitted
    assert (side, "Berlin") not in omitted


def test_an_unreadable_script_is_refused_by_name_and_other_metrics_run():
    with pytest.raises(UnsupportedTextError, match="Ol Chiki"):
        mtgauge.score([SANTALI], [SANTALI], metrics="mre")
    result = mtgauge.score([SANTALI], [SANTALI], metrics="mre,chrf")
    assert list(result) == ["chrf"]
    assert "Ol Chiki" in result.notices[0].message


def test_an_unreadable_hypothesis_is_a_bad_one(mre):
    assert score_hypotheses(mre, [SANTALI])[0] < score_hypotheses(mre, [GOOD])[0] - 0.3


def test_the_signature_says_which_inputs_were_used(mre):
    signature = mre.score([GOOD], sources=[SOURCE]).signature
    assert ":inputs=src:" in signature
    with pytest.raises(OptionError, match=r"inputs is src\+ref here, not src"):
        mtgauge.score([GOOD], [REFERENCE], [SOURCE], metrics=signature)


@pytest.mark.parametrize("options", ["precision=fp32", "device=cpu:0:precision=bf16"])
def test_other_precisions_give_nearly_the_same_scores(mre, options):
    hypotheses = [GOOD, GOOD.replace("Zug", "Bus")]
    assert score_hypotheses(mtgauge.load(f"mre:{options}"), hypotheses) == pytest.approx(
        score_hypotheses(mre, hypotheses), abs=0.03
    )


def test_cached_references_give_the_same_scores_and_are_not_encoded_again(mre, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "get_cache_directory", lambda: tmp_path)
    expected = score_hypotheses(mtgauge.load("mre"), [GOOD])
    assert not list(tmp_path.iterdir())
    assert score_hypotheses(mtgauge.load("mre:cache=yes"), [GOOD]) == expected

    reloaded, encoded, embed = mtgauge.load("mre:cache=yes"), [], Bert.embed_tokens
    monkeypatch.setattr(
        Bert, "embed_tokens", lambda bert, ids, *more: encoded.extend(ids) or embed(bert, ids, *more)
    )
    assert score_hypotheses(reloaded, [GOOD]) == expected
    assert len(encoded) == 2  # The hypothesis for the aligned member, and one sequence for the cross-encoder.


def test_a_source_in_an_unreadable_script_is_no_obstacle_beside_a_reference(mre):
    assert score_hypotheses(mre, [GOOD], source=SANTALI) == pytest.approx(
        score_hypotheses(mre, [GOOD]), abs=0.1
    )
    with pytest.raises(UnsupportedTextError, match="Ol Chiki"):
        score_hypotheses(mre, [GOOD], None, SANTALI)


def test_scoring_needs_neither_pytorch_nor_the_hub(mre):
    script = (
        "import sys, mtgauge; mtgauge.score(['Hallo Welt'], ['Guten Tag, Welt'], lang='de');"
        "print({'torch', 'huggingface_hub'} & set(sys.modules))"
    )
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "set()\n"

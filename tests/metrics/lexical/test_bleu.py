import pytest
from sacrebleu import BLEU

import mtgauge
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import OptionError
from mtgauge.metrics.registry import load_metric


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bleu", {}),
        ("bleu:lowercase=yes", {"lowercase": True}),
        ("bleu:order=2", {"max_ngram_order": 2}),
        ("bleu:smooth=none", {"smooth_method": "none"}),
        ("bleu:smooth=floor", {"smooth_method": "floor"}),
        ("bleu:smooth=floor:smooth_value=0", {"smooth_method": "floor", "smooth_value": 0}),
        ("bleu:smooth=add-k", {"smooth_method": "add-k"}),
        ("bleu:smooth=add-k:smooth_value=0.5", {"smooth_method": "add-k", "smooth_value": 0.5}),
        *((f"bleu:tokenize={name}", {"tokenize": name}) for name in ["zh", "char", "none", "intl"]),
    ],
)
def test_equals_sacrebleu_on_random_text(name, settings, random_rows, assert_equals_sacrebleu):
    assert_equals_sacrebleu(name, BLEU(**settings), *random_rows, BLEU(**settings, effective_order=True))


@pytest.mark.parametrize("effective", ["yes", "no"])
def test_effective_order_can_hold_for_both_levels(effective, random_rows, assert_equals_sacrebleu):
    oracle = BLEU(effective_order=effective == "yes")
    assert_equals_sacrebleu(f"bleu:effective_order={effective}", oracle, *random_rows)
    assert_equals_sacrebleu(f"bleu:effective_order={effective}", oracle, ["a b", ""], [("a b c",), ("d",)])


@pytest.mark.parametrize(
    ("script", "tokeniser", "hypothesis", "reference"),
    [
        ("Hans", "zh", "我今天去学校上课。", "我明天去学校上课。"),
        ("Jpan", "char", "わたしはがっこうへいきます。", "わたしはがっこうにいきます。"),
        ("Thai", "char", "วันนี้ฉันไปโรงเรียน", "วันนี้ผมไปโรงเรียน"),
        ("Deva", "13a", "मैं आज सुबह स्कूल जा रहा हूँ।", "मैं कल सुबह स्कूल जा रहा हूँ।"),
    ],
)
def test_the_script_selects_the_tokeniser(script, tokeniser, hypothesis, reference, compute_scores):
    score, _ = compute_scores("bleu", [hypothesis], [reference], script)
    assert score == pytest.approx(BLEU(tokenize=tokeniser).corpus_score([hypothesis], [[reference]]).score)
    assert score > 40
    assert f"tokenize={tokeniser}:" in load_metric("bleu").build_signature(ScoringConfig(script=script))


@pytest.mark.parametrize(
    "option", ["order=0", "order=1000000", "smooth_value=1", "smooth=floor:smooth_value=-1"]
)
def test_out_of_range_options_are_rejected(option):
    with pytest.raises(OptionError, match="bleu:"):
        load_metric(f"bleu:{option}")


def test_tokenised_input_gets_a_notice():
    segments = Segments(["Fine.", *["Not fine ."] * 100], [("Fine.",)] * 101, [""] * 101, ScoringConfig())
    metric = load_metric("bleu").metric
    rows = metric.compute_statistics(segments)
    [notice] = metric.find_notices(segments, rows)
    assert notice.lines == tuple(range(2, 102))
    assert load_metric("bleu:tokenize=none").metric.find_notices(segments, rows) == []


@pytest.mark.parametrize(
    ("name", "hypotheses", "expected"),
    [
        ("bleu", ["open the file", "help"], ["short-segments"]),
        ("bleu:order=6", ["open the file right now", "help"], ["short-segments"]),
        ("bleu", ["open the file now", "help"], []),
        ("bleu", ["unrelated", ""], []),
        ("bleu:order=3", ["open the file", "help"], []),
        ("bleu:effective_order=yes", ["open the file", "help"], []),
        ("bleu:smooth=add-k", ["open the file", "help"], []),
    ],
)
def test_a_zero_caused_by_short_segments_is_explained(name, hypotheses, expected):
    result = mtgauge.score(hypotheses, ["open the file", "help"], metrics=name)[name]
    notices = load_metric(name).metric.find_system_notices(result.rows.sum(axis=0))
    assert [notice.kind for notice in notices] == expected

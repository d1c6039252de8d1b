import subprocess
import sys

import numpy as np
import pytest
import sacrebleu

import mtgauge

HYPOTHESES = ["The cat sat on the mat.", "It rains today.", "Good morning to all of you"]
REFERENCES = ["The cat is on the mat.", "It is raining today.", "Good morning, all of you"]


def test_scores_and_segments():
    result = mtgauge.score(np.array(HYPOTHESES), references=iter(REFERENCES), metrics=["bleu", "chrF"])
    assert list(result) == ["bleu", "chrF"]
    assert result["bleu"].score == pytest.approx(sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score)
    assert result["chrF"].segments == pytest.approx(
        [sacrebleu.sentence_chrf(h, [r]).score for h, r in zip(HYPOTHESES, REFERENCES, strict=True)]
    )


def test_references_may_vary_in_number():
    references = [[REFERENCES[0], "A cat sat on the mat."], REFERENCES[1], (REFERENCES[2],)]
    expected = sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES, ["A cat sat on the mat.", None, None]])
    assert mtgauge.score(HYPOTHESES, references, metrics="bleu")["bleu"].score == pytest.approx(
        expected.score
    )


def test_several_systems_score_as_each_does_alone():
    together = mtgauge.score({"a": HYPOTHESES, "b": HYPOTHESES[::-1]}, REFERENCES, metrics="chrf")
    alone = mtgauge.score(HYPOTHESES[::-1], REFERENCES, metrics="chrf")
    assert together["b"]["chrf"].segments == alone["chrf"].segments != together["a"]["chrf"].segments


def test_a_loaded_metric_and_its_signature_give_the_same_score():
    metric = mtgauge.load("bleu:lowercase=yes")
    result = metric.score(HYPOTHESES, references=REFERENCES)
    repeated = mtgauge.score(HYPOTHESES, REFERENCES, metrics=[metric, result.signature])
    assert [entry.score for entry in repeated.values()] == [result.score] * 2


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (HYPOTHESES, [REFERENCES], r"1 entries but there are 3 .*\[\[ref_1a, ref_1b\].*zip"),
        (HYPOTHESES, REFERENCES[:2], "2 entries but there are 3"),
        (HYPOTHESES[:1], REFERENCES, "3 entries but there are 1"),
        ("abc", "abc", "must be a list, not str"),
        (["a", "b", "c"], "abc", "must be a list, not str"),
        ([["a", "b"]], ["a b"], r"hypotheses\[0\] is list"),
        (["a", None], ["a", "b"], r"hypotheses\[1\] is NoneType"),
        (["a"], [None], r"references\[0\]"),
        ([], [], "no hypotheses"),
        (["\ud800"], ["a"], "surrogate"),
        (["a" * 100_001], ["a"], "limit of 100,000"),
        (["a", "b"], ["", " "], "every reference is empty"),
        (["a"], None, "bleu needs references"),
    ],
)
def test_wrong_shapes_are_refused(hypotheses, references, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.score(hypotheses, references, metrics="bleu")


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": "blue"},
        {"metrics": []},
        {"metrics": "bleu", "lang": "x1"},
        {"metrics": "bleu", "lang": ["en", "hi"]},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(mtgauge.OptionError):
        mtgauge.score(HYPOTHESES, REFERENCES, **options)


def test_only_metrics_that_mark_words_explain():
    with pytest.raises(mtgauge.OptionError, match="bleu does not mark words"):
        mtgauge.explain(HYPOTHESES, REFERENCES, metrics="bleu")


def test_importing_the_package_loads_no_numeric_library():
    code = "import mtgauge, sys; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

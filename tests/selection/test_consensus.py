"""The default selection, with the real models."""

import pytest
import sacrebleu

import mtgauge

SOURCE = "The train leaves at 7 from platform 12."


def test_a_majority_cannot_elect_a_changed_number():
    right, wrong = (f"Der Zug fährt um 7 Uhr von Gleis {number} ab." for number in (12, 31))
    assert mtgauge.rerank([[wrong, wrong, wrong, right]], [SOURCE], lang="en-de").hypotheses == [right]


def test_scores_combine_mre_with_the_mean_chrf():
    texts = [
        f"Der Zug {words}." for words in ("fährt um 7 von Gleis 12 ab", "fährt um 7 Uhr von Gleis 12 ab")
    ]
    qualities = mtgauge.score(texts, sources=[SOURCE] * 2, lang="en-de", metrics="mre")["mre"].segments
    consensuses = [
        sum(sacrebleu.sentence_chrf(text, [other]).score for other in texts) / 200 for text in texts
    ]
    expected = [
        (quality + 2 * consensus) / 3 for quality, consensus in zip(qualities, consensuses, strict=True)
    ]
    assert mtgauge.rerank([texts], [SOURCE], lang="en-de").scores[0] == pytest.approx(expected)

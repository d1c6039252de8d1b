import math
import random

import fastchrf
import numpy as np
import pytest
import sacrebleu

import mtgauge
from mtgauge.selection import mbr

SOURCE = "The museum opens at nine on Monday."
GOOD, WORSE = "Das Museum öffnet am Montag um neun.", "Der Bahnhof schließt."
OL_CHIKI = "ᱤᱧ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"
WORDS = "der die das Hund Katze sitzt saß auf einer Matte , . heute 3,5 Häuser"


@pytest.fixture(scope="module")
def fast():
    return mtgauge.load("mre:model=fast")


def generate_pools(pool_count, pool_size):
    """Return variants of one sentence per pool, some of them equal."""
    rng, words = random.Random(0), WORDS.split()
    sentences = [rng.choices(words, k=rng.randint(2, 14)) for _ in range(pool_count)]
    return [
        [
            " ".join(rng.choice(words) if rng.random() < 0.25 else word for word in sentence)
            for _ in range(pool_size)
        ]
        for sentence in sentences
    ]


def test_chrf_selects_the_same_candidates_as_fastchrf():
    pools = generate_pools(10, 64)
    expected = np.mean(fastchrf.pairwise_chrf(pools, pools), axis=2)
    result = mtgauge.rerank(pools, metric="chrf", mbr=True)
    assert result.scores == pytest.approx(expected, abs=1e-9)
    assert result.indices == expected.argmax(axis=1).tolist()
    assert result.hypotheses == [pool[index] for pool, index in zip(pools, result.indices, strict=True)]


@pytest.mark.parametrize("block_rows", [24_000, 15])
@pytest.mark.parametrize(
    ("metric", "oracle", "select_best"),
    [
        ("bleu", sacrebleu.BLEU(effective_order=True), np.argmax),
        ("chrf++", sacrebleu.CHRF(word_order=2), np.argmax),
        ("ter", sacrebleu.TER(), np.argmin),
    ],
)
def test_mbr_scores_are_means_of_sentence_scores(metric, oracle, select_best, block_rows, monkeypatch):
    monkeypatch.setattr(mbr, "BLOCK_ROWS", block_rows)
    pools = [pool[: 7 - 2 * index] for index, pool in enumerate(generate_pools(4, 7))]
    result = mtgauge.rerank(pools, metric=metric, mbr=True)
    for pool, scores, index in zip(pools, result.scores, result.indices, strict=True):
        expected = [np.mean([oracle.sentence_score(text, [other]).score for other in pool]) for text in pool]
        assert scores == pytest.approx(expected)
        assert index == select_best(np.round(expected, 9))


def test_scores_equal_those_of_score(fast):
    pool = [WORSE, GOOD, "Das Museum öffnet am Freitag um neun.", GOOD]
    result, expected = (
        mtgauge.rerank([pool], [SOURCE], lang="en-de", metric=fast),
        fast(pool, None, [SOURCE] * 4, lang="en-de"),
    )
    assert (result.indices, result.scores, result.signature) == ([1], [expected.segments], expected.signature)
    pairs = fast([text for text in pool for _ in pool], pool * 4, [SOURCE] * 16, lang="en-de")
    result = mtgauge.rerank([pool], [SOURCE], lang="en-de", metric=pairs.signature, mbr=True)
    assert result.scores[0] == pytest.approx(pairs.segment_scores.reshape(4, 4).mean(axis=1))


@pytest.mark.parametrize("is_mbr", [False, True])
def test_a_defective_majority_loses_to_a_poor_translation(fast, is_mbr):
    defective = {
        "empty": ["", " \u200b", None, "\x07"],
        "copy": [SOURCE, SOURCE, SOURCE.upper().rstrip(".")],
        "unreadable": [OL_CHIKI * 9, OL_CHIKI * 9, "\ufffd\ufffd", "Das \ud83d", "ab " * 40_000],
    }
    pool = [text for texts in defective.values() for text in texts]
    result = mtgauge.rerank([[*pool, WORSE]], [SOURCE], metric=fast, mbr=is_mbr)
    assert result.hypotheses == [WORSE]
    assert result.defects == [[*(kind for kind, texts in defective.items() for _ in texts), None]]
    assert list(map(math.isnan, result.scores[0])) == [True] * len(pool) + [False]
    assert {notice.kind for notice in result.notices} == set(defective)


@pytest.mark.parametrize("metric", ["chrf", "ter", "wer", "rekha:vectors=none"])
def test_defective_candidates_are_not_pseudo_references(metric):
    sound = [WORSE, GOOD, GOOD.replace("neun", "9")]
    expected = mtgauge.rerank([sound], metric=metric, mbr=True)
    result = mtgauge.rerank([[*sound, "", "", "", *[SOURCE] * 4]], [SOURCE], metric=metric, mbr=True)
    assert (result.indices, result.scores[0][:3]) == (expected.indices, expected.scores[0])


@pytest.mark.parametrize(
    ("source", "lang"), [("https://example.org/a", "en-de"), ("12:30", None), (SOURCE, "en-en")]
)
def test_a_copy_is_sound_where_there_is_nothing_to_translate(source, lang):
    assert mtgauge.rerank(
        [["Hund", source, source]], [source], lang=lang, metric="chrf", mbr=True
    ).indices == [1]


def test_a_source_without_scores_does_not_affect_the_others(fast, caplog):
    pools = [["", SOURCE], [], ["", WORSE, GOOD], ["", WORSE, GOOD], [WORSE, GOOD]]
    result = mtgauge.rerank(pools, [SOURCE, SOURCE, OL_CHIKI, "", SOURCE], metric=fast)
    assert result.hypotheses == [SOURCE, "", WORSE, WORSE, GOOD]
    assert result.indices == [1, None, 1, 1, 1]
    assert "2 segments (1, 2) have no sound candidate" in caplog.text
    assert "2 segments (3, 4) have an empty source" in caplog.text
    assert mtgauge.rerank([["", ""]], [SOURCE], metric=fast).indices == [0]


@pytest.mark.parametrize(("lang", "count"), [("en-sat", 1), ("eng_Latn-sat_Olck", 1), (None, 20)])
def test_an_unreadable_target_language_is_an_error(fast, lang, count):
    pools = [[*[OL_CHIKI] * count, "junk"]]
    with pytest.raises(mtgauge.UnsupportedTextError, match=r"cannot read the target language.*Ol Chiki"):
        mtgauge.rerank(pools, [SOURCE], lang=lang, metric=fast)
    assert mtgauge.rerank(pools, [SOURCE], lang=lang, metric="chrf", mbr=True).indices == [0]
    assert mtgauge.rerank(pools, [SOURCE], lang="en-de", metric=fast).hypotheses == ["junk"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([["a", "b"]], {"metric": "chrf", "mbr": True}, r"candidates\[0\] must be a list, not str"),
        ([[["a", 1]]], {"metric": "chrf", "mbr": True}, r"candidates\[0\]\[1\] is int"),
        ([[["a"]], ["x", "y"]], {}, "candidates has 1 entries but sources has 2"),
        ([[]], {}, "there are no candidates"),
        ([[["a"] * 4097]], {}, "limit of 4,096"),
        ([[["a"]]], {}, "needs the sources here.*--mbr"),
        ([[["a"]], ["x"]], {"metric": "chrf"}, "needs references. Add --mbr"),
        ([[["a"]], ["x"]], {"metric": "mre,chrf"}, "is not one metric"),
        ([[["a"]], ["x"]], {"exact": True}, "only to --mbr"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, message):
    with pytest.raises(mtgauge.MtgaugeError, match=message):
        mtgauge.rerank(*arguments, **options)

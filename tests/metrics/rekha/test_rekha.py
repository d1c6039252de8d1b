"""The metrics as users call them, with real LaBSE vectors."""

import math
import random
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtgauge
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import OptionError
from mtgauge.metrics.registry import load_metric
from mtgauge.text.languages import resolve_config

REFERENCE = (
    "राम ने रहीम को उपहार के रूप में फूलों का एक गुलदस्ता दिया जो जिम कॉर्बेट राष्ट्रीय उद्यान के वनस्पतियों से लिए गए थे।"
)
HYPOTHESIS = (
    "राम ने रहीम को उपहार के रूप में फूलों का एक गुलदस्ता दिया जो जिम कॉर्बेट नेशनल पार्क की वनस्पतियों से लिया गया था।"
)
BOTH_METRICS = pytest.mark.parametrize("metric", ["rekha", "rekha+"])


def build_segments(hypotheses, references, lang):
    references = [(entry,) if isinstance(entry, str) else entry for entry in references]
    config = resolve_config(lang, [entry[0] for entry in references], references=1, has_sources=False)
    return Segments(hypotheses, references, [""] * len(hypotheses), config)


def score_rows(metric, hypotheses, references, lang="en"):
    return load_metric(metric).metric.compute_scores(build_segments(hypotheses, references, lang)).tolist()


def score_pair(metric, hypothesis, reference, lang="en"):
    return score_rows(metric, [hypothesis], [reference], lang)[0]


def explain_pair(metric, hypothesis, reference, lang="en"):
    return load_metric(metric).metric.explain_segments(build_segments([hypothesis], [reference], lang))[0]


def list_matches(metric, hypothesis, reference, lang="en"):
    """Each unit of the hypothesis with its stage and its partner's text."""
    return [
        (hypothesis[mark.start : mark.end], mark.label, mark.partner and reference[slice(*mark.partner)])
        for mark in explain_pair(metric, hypothesis, reference, lang).marks
        if mark.side == "hypothesis"
    ]


def test_the_papers_example():
    assert round(score_pair("rekha", HYPOTHESIS, REFERENCE, "en-hi"), 4) == 0.7363
    assert [match for match in list_matches("rekha", HYPOTHESIS, REFERENCE, "hi") if match[1] != "exact"] == [
        ("नेशनल", "embedding", "राष्ट्रीय"),
        ("पार्क", "embedding", "उद्यान"),
        ("की", "stem", "के"),
        ("लिया", "stem", "लिए"),
        ("गया", "stem", "गए"),
        ("था", "stem", "थे"),
    ]
    marks = explain_pair("rekha", HYPOTHESIS, REFERENCE, "hi").marks[:24]
    assert Counter(mark.value for mark in marks if mark.label == "exact") == {4: 16, 2: 2}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (24 / 24 * 17 / 24 * 15 / 23 * 14 / 22) ** 0.25),
        (":vectors=none", (22 / 24 * 17 / 24 * 15 / 23 * 14 / 22) ** 0.25),
        (":threshold=0.85:order=1", 23 / 24),
        (":vectors=none:stemmer=none:order=2", (18 / 24 * 17 / 24) ** 0.5),
        (":weights=0.5/0/0.5", (15 / 23) ** 0.5),
        (":weights=3/1", (17 / 24) ** 0.25),
    ],
)
def test_options_on_the_papers_counts(options, expected):
    assert score_pair(f"rekha{options}", HYPOTHESIS, REFERENCE, "hi") == pytest.approx(expected)


def test_brevity_is_penalised():
    assert score_pair("rekha", "one two three", "one two three four five six") == pytest.approx(math.exp(-1))


@pytest.mark.parametrize(
    "metric",
    [
        "rekha:order=0",
        "rekha:order=3:weights=1/1",
        "rekha:weights=0/0",
        "rekha:weights=1/-1/1",
        "rekha:threshold=70",
        "rekha:stemmer=klingon",
        "rekha:stemmer=zh",
        "rekha+:alpha=2",
        "rekha+:order=2",
    ],
)
def test_invalid_options_are_rejected(metric):
    with pytest.raises(OptionError):
        load_metric(metric)


@pytest.mark.parametrize(
    "metric", ["rekha", "rekha:order=3", "rekha:stemmer=none:vectors=none", "rekha+:alpha=0.5"]
)
def test_a_signature_reproduces_the_score(metric):
    first = mtgauge.score([HYPOTHESIS], references=[REFERENCE], lang="hi", metrics=[metric])[metric]
    second = mtgauge.score([HYPOTHESIS], references=[REFERENCE], lang="hi", metrics=[first.signature])
    assert (second[first.signature].score, second[first.signature].signature) == (
        first.score,
        first.signature,
    )
    with pytest.raises(OptionError, match="lang is mr-Deva"):
        mtgauge.score([HYPOTHESIS], references=[REFERENCE], lang="mr", metrics=[first.signature])


@pytest.mark.parametrize(("lang", "kinds"), [("en-hi", []), ("hi-en", ["wrong-script"])])
def test_a_reversed_pair_gets_a_notice(lang, kinds):
    notices = mtgauge.score([HYPOTHESIS], [REFERENCE], lang=lang, metrics="rekha").notices
    assert [notice.kind for notice in notices] == kinds


def test_marathi_is_not_stemmed_as_hindi():
    rows, metric_spec = build_segments(["मी घरात आहे"], ["मी घरी आहे"], None), load_metric("rekha:vectors=none")
    assert "stemmer=none" in metric_spec.build_signature(rows.config)
    notices = metric_spec.metric.find_notices(rows, metric_spec.metric.compute_statistics(rows))
    assert [notice.kind for notice in notices] == ["no-stemmer"]
    assert list_matches("rekha:vectors=none", "घरात", "घरी", None) == [("घरात", "unmatched", None)]
    assert list_matches("rekha:vectors=none", "घरात", "घरी", "mr") == [("घरात", "stem", "घरी")]


@BOTH_METRICS
@pytest.mark.parametrize(
    ("lang", "first", "second"),
    [
        ("en", "3.5", "35"),
        ("en", "-5", "5"),
        ("en", "1990s", "1980s"),
        ("en", "seven", "eight"),
        (None, "million", "billion"),
        ("en", "viii", "vii"),
        ("en", "$", "€"),
        ("en", "can't", "can"),
        ("en", "never", "ever"),
        ("en", "impossible", "possible"),
        ("de", "1,000", "1000"),
        ("de", "keine", "eine"),
        ("ru", "двух", "трех"),
        ("hi", "न", "ने"),
        ("hi", "दो", "दी"),
        ("hi", "सत्रह", "अठारह"),
        ("hi", "लाख", "करोड़"),
        ("hi", "असंभव", "संभव"),
        (None, "नहीं", "है"),
        ("mr", "नव्हता", "होता"),
        ("ur", "نہیں", "ہیں"),
        ("ta", "வரவில்லை", "வந்தது"),
        ("ml", "വന്നില്ല", "വന്നു"),
        ("bn", "করেনি", "করেছে"),
        ("zh", "三", "四"),
        ("sat", "ᱥᱟᱱᱛᱟᱲᱤ", "ᱯᱟᱹᱨᱥᱤ"),
        ("mni", "ꯃꯤꯇꯩ", "ꯂꯣꯟ"),
    ],
)
def test_words_that_no_threshold_may_match(metric, lang, first, second):
    assert score_rows(f"{metric}:threshold=0", [first, second], [second, first], lang) == [0, 0]


@pytest.mark.parametrize(
    ("lang", "first", "second", "stage"),
    [
        ("en", "five", "5", "embedding"),
        ("hi", "1,00,000", "100000", "stem"),
        ("en", "cannot", "can't", "embedding"),
        ("de", "keinen", "keine", "stem"),
    ],
)
def test_one_number_or_two_negations_may_match(lang, first, second, stage):
    assert list_matches("rekha:threshold=0.5", first, second, lang) == [(first, stage, second)]


@BOTH_METRICS
@pytest.mark.parametrize(
    ("lang", "first", "second"),
    [
        ("hi", "\u095bरा १२ आम लाओ।", "ज\u093cरा 12 अ\u093eम लाओ |"),
        ("ml", "അവൻ വന്നു", "അവന്\u200d വന്നു"),
        (None, "کتاب", "كتاب"),
        ("de", "Die STRASSE, ist lang!", "die Straße ist lang"),
        ("ja", "ＡＢＣを見た。", "abcを見た"),
    ],
)
def test_equivalent_spellings_score_1(metric, lang, first, second):
    assert score_pair(metric, first, second, lang) == 1


@BOTH_METRICS
def test_empty_texts_score_0_and_punctuation_alone_is_compared(metric):
    hypotheses, references = (
        ["", " \u200b", "", "cat", "...", "?", "?"],
        ["cat", "cat", "", "", "...", "!", "cat"],
    )
    assert score_rows(metric, hypotheses, references) == [0, 0, 0, 0, 1, 0, 0]
    assert score_rows(metric, [""], [""]) == [0]
    assert score_rows(metric, [], []) == []


@BOTH_METRICS
def test_the_best_reference_counts(metric):
    references = ("a dog barked", "the cat sat down", "cats")
    explanation = explain_pair(metric, "the cat sat", references)
    assert explanation.reference == 1
    assert (
        explanation.score
        == score_pair(metric, "the cat sat", references)
        == score_pair(metric, "the cat sat", references[1])
    )


def test_marks_are_spans_of_the_original_text():
    assert list_matches("rekha", "\ufeff“\u095bरा”,  १२ आम |", "12 ज\u093cरा", "hi") == [
        ("\u095bरा", "exact", "ज\u093cरा"),
        ("१२", "exact", "12"),
        ("आम", "unmatched", None),
    ]


@pytest.mark.parametrize(
    ("lang", "hypothesis", "reference", "expected"),
    [
        ("de", "die Haus Tür", "die Haustür", ("Haus Tür", "paraphrase", "Haustür")),
        ("en", "two websites", "two web site", ("websites", "paraphrase", "web site")),
        ("hi", "वह प्रधान मंत्री", "वह प्रधानमंत्री", ("प्रधान मंत्री", "paraphrase", "प्रधानमंत्री")),
        ("en", "he passed away today", "he died today", ("passed away", "paraphrase", "died")),
        ("en", "go right away", "go immediately", ("right away", "paraphrase", "immediately")),
        ("en", "he ran away today", "he died today", ("ran", "unmatched", None)),
        ("en", "take 3 5", "take 35", ("3", "unmatched", None)),
    ],
)
def test_plus_matches_compounds_and_phrases(lang, hypothesis, reference, expected):
    assert list_matches("rekha+", hypothesis, reference, lang)[1] == expected


def test_rekha_plus_equals_its_formula():
    # Three words of four are right: 11 of the reference's 17 letters, and one of its three bigrams.
    precision, recall, in_order = 3 / 4, 11 / 17, 2 / 4
    expected = 1 / (0.8 / recall + 0.2 / precision) * (0.75 + 0.25 * in_order)
    pair = "the cat sleep quickly", "the cat rarely sleep"
    assert score_pair("rekha+:vectors=none:length=0", *pair) == pytest.approx(expected)
    assert score_pair("rekha+:vectors=none", *pair) == pytest.approx(expected**0.5)


def test_plus_grades_by_similarity_and_order():
    hypotheses = [
        "we bought a big car",
        "we purchased a big car",
        "we painted a big car",
        "car big we a bought",
    ]
    same, synonym, wrong, scrambled = score_rows("rekha+", hypotheses, ["we bought a big car"] * 4)
    assert 1 == same > synonym > wrong
    assert scrambled < same


WORDS = "the a cat cats dog dogs big large small run runs ran car automobile not never two 2 three house home"
SENTENCES = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=12)


@BOTH_METRICS
@given(st.text(min_size=1).map(lambda text: f"{text}!"))
def test_identical_text_scores_1(metric, text):
    assert score_pair(metric, text, text, None) == 1


@pytest.mark.parametrize("metric", ["rekha:vectors=none", "rekha+:vectors=none"])
@given(st.text(), st.text(), st.sampled_from(["en", "hi", "ur", "ta", None]))
def test_any_text_gets_a_score_in_range_and_marks_inside_it(metric, hypothesis, reference, lang):
    explanation = explain_pair(metric, hypothesis, reference, lang)
    assert 0 <= explanation.score <= 1
    for mark in explanation.marks:
        assert 0 <= mark.start < mark.end <= len(hypothesis if mark.side == "hypothesis" else reference)


@BOTH_METRICS
@given(SENTENCES, SENTENCES)
def test_matches_are_one_to_one(metric, hypothesis, reference):
    explanation = explain_pair(metric, " ".join(hypothesis), " ".join(reference))
    paired = [mark for mark in explanation.marks if mark.partner]
    forward = {(mark.start, mark.end): mark.partner for mark in paired if mark.side == "hypothesis"}
    backward = {mark.partner: (mark.start, mark.end) for mark in paired if mark.side == "reference"}
    assert forward == backward
    assert 2 * len(forward) == len(paired)
    assert 0 <= explanation.score <= 1


@BOTH_METRICS
@given(SENTENCES, SENTENCES)
def test_a_nonsense_word_never_raises_the_score(metric, hypothesis, reference):
    corrupted = [
        " ".join([*hypothesis[:offset], "zzqx", *hypothesis[offset + 1 :]])
        for offset in range(len(hypothesis))
    ]
    clean, *others = score_rows(
        metric, [" ".join(hypothesis), *corrupted], [" ".join(reference)] * (len(corrupted) + 1)
    )
    assert max(others) <= clean + 1e-12


@BOTH_METRICS
@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=2, max_size=4))
def test_a_score_does_not_depend_on_other_lines(metric, pairs):
    hypotheses, references = ([" ".join(words) for words in side] for side in zip(*pairs, strict=True))
    alone = [score_pair(metric, *pair) for pair in zip(hypotheses, references, strict=True)]
    assert score_rows(metric, hypotheses, references) == alone


@BOTH_METRICS
def test_long_segments_are_scored(metric):
    generator = random.Random(0)
    hypothesis, reference = (" ".join(generator.choices(WORDS.split(), k=5000)) for _ in range(2))
    assert 0 < score_pair(metric, hypothesis, reference) < 1
    assert score_pair(f"{metric}:vectors=none", "cat " * 4000, "cats " * 4000) > 0
    assert 0 < score_pair(metric, "a " * 50_001, "a") < 0.1


@BOTH_METRICS
def test_a_row_is_unscorable_only_by_its_references(metric):
    rows = [
        ("cat", ("", " \u200b")),
        ("cat", ()),
        ("中", ("中" * 50_001,)),
        ("中", ("中" * 50_000,)),
        ("中" * 50_001, ("中",)),
        ("", ("", "cat")),
        ("ᱥᱟᱱᱛᱟᱲᱤ", ("ᱥᱟᱱᱛᱟᱲᱤ",)),
    ]
    batch = Segments(*zip(*rows, strict=True), [""] * len(rows), ScoringConfig())
    causes = load_metric(metric).metric.find_unscorable_rows(batch)
    assert list(causes) == [0, 1, 2]
    assert "no reference" in causes[0]
    assert "50,000 words" in causes[2]


@BOTH_METRICS
def test_references_that_span_several_batches_give_the_same_explanation(metric, monkeypatch):
    batch = build_segments(
        ["the cat sat", "a dog"], [("no", "the cat sat down", "the cat sat up", "cats"), "dogs"], "en"
    )
    rekha = load_metric(metric).metric
    expected = rekha.explain_segments(batch)
    monkeypatch.setattr("mtgauge.metrics.rekha.metric._BATCH_CHARACTERS", 30)
    assert rekha.explain_segments(batch) == expected
    assert rekha.compute_scores(batch).tolist() == [explanation.score for explanation in expected]


def test_memory_does_not_grow_with_the_references_of_a_long_hypothesis():
    def measure_peak_bytes(reference_count):
        tracemalloc.start()
        score_pair("rekha:vectors=none", "a long text " * 2000, ("a text",) * reference_count)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_bytes(400) < 1.5 * measure_peak_bytes(100)

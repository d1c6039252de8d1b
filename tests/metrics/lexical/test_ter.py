import itertools
import random

import pytest
from rapidfuzz.distance import Levenshtein
from sacrebleu import TER

import mtgauge
from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.registry import load_metric

OPTIONS = ("normalized", "no_punct", "asian_support", "case_sensitive")


@pytest.mark.parametrize("values", [*itertools.product([False, True], repeat=3)])
def test_equals_sacrebleu_on_random_text(values, random_rows, assert_equals_sacrebleu):
    settings = dict(zip(OPTIONS, (*values, values[0] != values[1]), strict=True))
    name = ":".join(["ter", *(f"{key}={value}" for key, value in settings.items())])
    hypotheses, references = random_rows
    assert_equals_sacrebleu(name, TER(**settings), hypotheses[:200], references[:200])


def shift_blocks(rng, words):
    words = list(words)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(words))
        block, words[start : start + 12] = (
            words[start : start + 12][: rng.randint(1, 12)],
            words[start + 3 : start + 12],
        )
        index = rng.randint(0, len(words))
        words[index:index] = block
    return words


@pytest.mark.parametrize(
    ("vocabulary", "length", "reference_length", "pairs"),
    [
        pytest.param(4, 9, 9, 150, id="ties between shifts"),
        pytest.param(3, 30, 30, 3, id="the candidate limit"),
        pytest.param(200, 70, 70, 2, id="the beam"),
        pytest.param(9, 2, 130, 10, id="a widened beam"),
        pytest.param(40, 90, 6, 10, id="a far longer hypothesis"),
    ],
)
def test_the_shift_search_equals_sacrebleus(vocabulary, length, reference_length, pairs, compute_scores):
    rng = random.Random(0)
    texts = [rng.choices([f"w{i}" for i in range(vocabulary)], k=130) for _ in range(pairs)]
    hypotheses = [" ".join(shift_blocks(rng, words[:length])[:length]) for words in texts]
    references = [" ".join(words[:reference_length]) for words in texts]
    expected = [TER().sentence_score(*row).score for row in zip(hypotheses, zip(references), strict=True)]
    assert compute_scores("ter", hypotheses, references)[1] == pytest.approx(expected, abs=1e-9, rel=0)


def test_a_segment_of_100000_words(compute_scores):
    words = [f"w{i}" for i in range(100_000)]
    moved = [*words[:500], *words[505:520], *words[500:505], *words[520:-1]]
    assert compute_scores("ter", [" ".join(moved)], [" ".join(words)])[0] == pytest.approx(
        100 * 2 / len(words)
    )


@pytest.mark.parametrize("script", ["Hans", "Jpan"])
def test_chinese_characters_turn_asian_mode_on(script, assert_equals_sacrebleu):
    oracle = TER(normalized=True, asian_support=True)
    assert_equals_sacrebleu(
        "ter", oracle, ["私は今日学校へ行く。"], [("私は明日学校へ行く。",)], script=script
    )


def test_asian_mode_classes_every_character_alike(compute_scores):
    pages = ["a".join(map(chr, range(page, page + 64))) for page in range(0x2E00, 0x10000, 64)]
    tokenise = TER(normalized=True, asian_support=True).tokenizer
    # Against one word that it lacks, a hypothesis needs as many edits as it has words.
    _, scores = compute_scores("ter", pages, ["x"] * len(pages), "Hans")
    assert scores == [100 * len(tokenise(page).split()) for page in pages]


def test_thai_is_scored_by_characters_unless_tercom_is_asked_for(compute_scores, assert_equals_sacrebleu):
    hypothesis, reference = "วันนี้ฉันไปโรงเรียน", "วันนี้ผมไปโรงเรียน"
    by_characters = TER().sentence_score(" ".join(hypothesis), [" ".join(reference)]).score
    assert compute_scores("ter", [hypothesis], [reference], "Thai")[0] == pytest.approx(by_characters)
    assert load_metric("ter").metric.build_equivalent_signature(ScoringConfig(script="Thai")) is None
    oracle = TER(normalized=True, asian_support=True)
    assert_equals_sacrebleu("ter:tokenize=tercom", oracle, [hypothesis], [(reference,)], script="Thai")


def test_a_long_omission_keeps_sacrebleus_score_and_gets_a_notice(faults):
    hypotheses, references = (
        ["a b c", (faults / "ter-long-omission" / name).read_text().strip()]
        for name in ("mt.txt", "reference.txt")
    )
    result = mtgauge.score(hypotheses, references, metrics="ter,wer")
    assert (result["ter"].segments, result["wer"].segments) == (
        pytest.approx([0, 72]),
        pytest.approx([0, 30]),
    )
    assert [(notice.kind, notice.lines) for notice in result.notices] == [("ter-beam", (2,))]


def test_the_beam_notice_lists_exactly_the_lines_above_their_edit_distance():
    rng = random.Random(0)

    def edit_words(words):
        start = rng.randrange(len(words))
        replacement = ["new"] * rng.choice([0, 0, 20, 60])
        return [*words[:start], *replacement, *words[start + rng.choice([0, 1, 25, 60]) :]] or ["new"]

    texts = [[f"w{index}" for index in range(rng.randint(1, 160))] for _ in range(400)]
    hypotheses = [edit_words(shift_blocks(rng, words) if rng.random() < 0.5 else words) for words in texts]
    references = [[edit_words(words) for _ in range(rng.randint(1, 2))] for words in texts]
    result = mtgauge.score(
        list(map(" ".join, hypotheses)), [list(map(" ".join, row)) for row in references], metrics="ter"
    )
    expected = [
        line
        for line, (hypothesis, row) in enumerate(zip(hypotheses, references, strict=True), 1)
        if result["ter"].rows[line - 1, 0] > min(Levenshtein.distance(hypothesis, words) for words in row)
    ]
    assert 20 < len(expected) < 200
    assert [list(notice.lines) for notice in result.notices if notice.kind == "ter-beam"] == [expected]

import random

import pytest

from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.registry import load_metric

# A small alphabet, so that n-grams repeat, with every character class that a tokeniser treats specially.
PIECES = [
    *"     abcA12..,,--'s\"()$&<>/_!?:;",
    *"\t\n\r\x00\x1c\x85\xa0\u2003\u2028\u200b\u3000",
    *"İßΣσकि।१น้ำ中文あア、。，・—“€½²😀\U00020000",
    *["the ", "cat ", "sat ", "'s", "'s ", "3.5", "1,000", "...", "-\n", "\n-"],
    *["&amp;", "&quot;", "&lt;", "&gt;", "&amp;lt;", "<skipped>"],
]


def generate_text(rng):
    length = rng.choice([0, 1, 2, 3, 5, 8, 20, 40])
    return "".join(
        rng.choice(PIECES) if rng.random() < 0.97 else chr(rng.randrange(rng.choice([0x4000, 0x30000])))
        for _ in range(length)
    )


def edit_text(rng, text):
    for _ in range(rng.randrange(4)):
        start = rng.randint(0, len(text))
        text = text[:start] + generate_text(rng)[:4] + text[start + rng.randrange(4) :]
    return text


@pytest.fixture(scope="session")
def random_texts():
    rng = random.Random(0)
    return [generate_text(rng) for _ in range(4000)]


@pytest.fixture(scope="session")
def random_rows(random_texts):
    """Hypotheses, each with one to three references that resemble it."""
    rng = random.Random(1)
    hypotheses = random_texts[:400]
    return hypotheses, [tuple(edit_text(rng, text) for _ in range(rng.randint(1, 3))) for text in hypotheses]


@pytest.fixture(scope="session")
def compute_scores():
    """Return a function that gives a metric's corpus score and segment scores."""

    def compute_scores(name, hypotheses, references, script=None):
        references = [(entry,) if isinstance(entry, str) else entry for entry in references]
        config = ScoringConfig(script=script, references=max(map(len, references)))
        metric = load_metric(name).metric
        rows = metric.compute_statistics(Segments(hypotheses, references, [""] * len(hypotheses), config))
        return float(metric.aggregate_statistics(rows.sum(axis=0))), metric.compute_segment_scores(
            rows
        ).tolist()

    return compute_scores


@pytest.fixture(scope="session")
def assert_equals_sacrebleu(compute_scores):
    def assert_equal_scores(name, oracle, hypotheses, references, sentence_oracle=None, script=None):
        corpus_score, segments = compute_scores(name, hypotheses, references, script)
        count = max(map(len, references))
        streams = list(zip(*(entry + (None,) * (count - len(entry)) for entry in references), strict=True))
        expected = [
            (sentence_oracle or oracle).sentence_score(*row).score
            for row in zip(hypotheses, references, strict=True)
        ]
        assert segments == pytest.approx(expected, abs=1e-9, rel=0)
        assert corpus_score == pytest.approx(oracle.corpus_score(hypotheses, streams).score, abs=1e-9, rel=0)
        if equivalent := load_metric(name).metric.build_equivalent_signature(
            ScoringConfig(script=script, references=1)
        ):
            score = oracle.corpus_score(["a"], [["a"]])
            # A newer sacreBLEU that still gives these scores need not fail the test.
            assert equivalent.rsplit("|", 1)[0] == f"{score.name}|{oracle.get_signature()}".rsplit("|", 1)[0]

    return assert_equal_scores

import numpy as np
import pytest
import sacrebleu

import mtgauge

pytestmark = pytest.mark.filterwarnings("error")

TESTS = ["randomisation", "bootstrap"]
WORDS = np.random.default_rng(0).integers(500, size=(80, 12)).astype(str)
REFERENCES = [" ".join(line) for line in WORDS]


def generate_hypotheses(error_rate, seed):
    is_error = np.random.default_rng(seed).random(WORDS.shape) < error_rate
    return [" ".join(line) for line in np.where(is_error, "x", WORDS)]


@pytest.mark.parametrize("test", TESTS)
def test_identical_systems_get_p_one(test):
    systems = {
        "a": generate_hypotheses(0.2, 1),
        "b": generate_hypotheses(0.2, 1),
        "c": generate_hypotheses(0.5, 2),
    }
    result = mtgauge.compare(systems, REFERENCES, metrics="bleu,chrf,ter,wer", test=test)
    identical = [entry for entry in result.comparisons if entry.system == "b"]
    assert {(entry.delta, entry.p_value, entry.p_uncorrected, entry.outcome) for entry in identical} == {
        (0, 1, 1, "unclear")
    }
    assert "b cannot be told apart from a" in result.verdict


@pytest.mark.parametrize("test", TESTS)
def test_bleu_rejects_about_five_percent_with_no_true_difference(test):
    def compute_p_value(seed):
        systems = [generate_hypotheses(0.3, [seed, 0]), generate_hypotheses(0.3, [seed, 1])]
        result = mtgauge.compare(
            systems, REFERENCES, lang="en", metrics="bleu", test=test, resamples=99, seed=seed
        )
        return result.comparisons[0].p_value

    assert 0.02 <= np.mean([compute_p_value(seed) <= 0.05 for seed in range(300)]) <= 0.08


def test_intervals_match_resampled_sacrebleu():
    systems = [generate_hypotheses(0.2, 1), generate_hypotheses(0.3, 2)]
    metric, generator = sacrebleu.BLEU(), np.random.default_rng(1)
    rows = np.array([metric._extract_corpus_statistics(texts, [REFERENCES]) for texts in systems])
    samples = (rows[:, generator.integers(80, size=80)].sum(1) for _ in range(2000))
    draws = np.array(
        [[metric._compute_score_from_stats(entry.tolist()).score for entry in pair] for pair in samples]
    )
    result = mtgauge.compare(systems, REFERENCES, metrics="bleu", resamples=2000, unit="segment")
    quantiles = [0.025, 0.975]
    assert result.standings["bleu"][0].interval == pytest.approx(np.quantile(draws[:, 0], quantiles), abs=0.5)
    assert result.comparisons[0].interval == pytest.approx(np.quantile(np.diff(draws), quantiles), abs=0.7)


def test_better_follows_each_metrics_direction():
    result = mtgauge.compare(
        {"old": generate_hypotheses(0.4, 1), "new": generate_hypotheses(0.2, 2)},
        REFERENCES,
        metrics="chrf,wer",
    )
    assert [(entry.delta > 0, entry.outcome) for entry in result.comparisons] == [
        (True, "better"),
        (False, "better"),
    ]
    assert [standings[0].system for standings in result.standings.values()] == ["new", "new"]
    assert result.verdict == "new is better than old on chrf and wer."


def test_the_verdict_reports_metrics_that_disagree():
    reordered = [" ".join(line[::-1]) for line in WORDS]
    result = mtgauge.compare(
        [generate_hypotheses(0.4, 1), reordered], REFERENCES, metrics="bleu,bleu:order=1"
    )
    assert result.verdict.startswith("The metrics disagree: system 2 is better")


def test_all_pairs_are_grouped_into_ranks():
    systems = {
        "low": generate_hypotheses(0.6, 1),
        "top": generate_hypotheses(0.1, 2),
        "twin": generate_hypotheses(0.1, 2),
        "middle": generate_hypotheses(0.3, 3),
    }
    result = mtgauge.compare(systems, REFERENCES, metrics="bleu", all_pairs=True)
    assert {entry.system: entry.rank for entry in result.standings["bleu"]} == {
        "top": 1,
        "twin": 1,
        "middle": 2,
        "low": 3,
    }
    assert len(result.comparisons) == 6
    assert result.verdict == "top leads on bleu, but its lead over twin could be chance."


def test_any_system_can_be_the_baseline():
    systems = {
        "a": generate_hypotheses(0.6, 1),
        "b": generate_hypotheses(0.3, 2),
        "c": generate_hypotheses(0.1, 3),
    }
    result = mtgauge.compare(systems, REFERENCES, metrics="bleu", baseline="b")
    assert [(entry.system, entry.outcome) for entry in result.comparisons] == [
        ("a", "worse"),
        ("c", "better"),
    ]


@pytest.mark.parametrize("test", TESTS)
def test_a_gain_in_one_document_is_not_significant(test):
    systems = [generate_hypotheses(0.4, 1), REFERENCES[:10] + generate_hypotheses(0.4, 1)[10:]]
    options = {"metrics": "bleu", "test": test, "documents": np.arange(80) // 10}
    assert mtgauge.compare(systems, REFERENCES, **options).comparisons[0].outcome == "unclear"
    assert mtgauge.compare(systems, REFERENCES, unit="segment", **options).comparisons[0].outcome == "better"


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("lines", [1, 2, 3])
def test_a_few_lines_are_never_significant(test, lines):
    result = mtgauge.compare(
        [["x"] * lines, REFERENCES[:lines]], REFERENCES[:lines], metrics="chrf", test=test
    )
    assert result.comparisons[0].outcome == "unclear"
    assert result.notices[-1].kind == "few-units"


def test_a_verdict_with_no_references_comes_with_a_notice():
    systems, sources = [["Guten Tag."] * 8, ["Gute Nacht."] * 8], ["Good day."] * 8
    assert [notice.kind for notice in mtgauge.compare(systems, None, sources).notices] == ["reference-free"]
    assert not mtgauge.compare(systems, ["Hallo."] * 8, sources, metrics="mre").notices


@pytest.mark.parametrize(
    ("systems", "options", "message"),
    [
        ([REFERENCES], {}, "two systems"),
        (REFERENCES, {}, "must be a list"),
        ([REFERENCES] * 2, {"baseline": "z"}, "not a system"),
        ([REFERENCES] * 2, {"test": "t"}, "Choose from"),
        ([REFERENCES] * 300, {}, "limit"),
    ],
)
def test_bad_requests_name_the_cause(systems, options, message):
    with pytest.raises(mtgauge.MtgaugeError, match=message):
        mtgauge.compare(systems, REFERENCES, metrics="bleu", **options)

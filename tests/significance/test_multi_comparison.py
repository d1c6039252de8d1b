"""The tests of the average and of the gate, on scores whose true differences are known."""

import itertools

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.base import MeanMetric, NoOptions
from mtgauge.metrics.registry import MetricSpec

LANGUAGES = [
    "de", "fr", "es", "it", "pt", "nl", "pl", "cs", "sv", "fi",
    "da", "ro", "hu", "tr", "id", "sw", "ha", "ms", "vi", "et",
]  # fmt: skip


class ParsedScore(MeanMetric):
    """A hypothesis is its own score."""

    required_inputs = ("sources",)

    def compute_scores(self, segments):
        return np.array(list(map(float, segments.hypotheses)))


METRIC = MetricSpec("parsed", "parsed", ParsedScore(NoOptions()), {})


def compare_differences(differences, line_orders=None, **options):
    """`differences` is (pairs, lines): the new system's score minus the baseline's, on the same sources."""
    test_sets = {}
    for index, row in enumerate(differences):
        order = line_orders[index] if line_orders else range(len(row))
        systems = {"old": ["0"] * len(order), "new": [str(row[line]) for line in order]}
        test_sets[f"en-{LANGUAGES[index]}"] = {
            "hypotheses": systems,
            "sources": [f"s{line}" for line in order],
        }
    return mtgauge.compare_sets(test_sets, metrics=[METRIC], **options)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_the_average_s_p_value_is_that_of_swapping_each_source_in_all_pairs(is_shuffled):
    generator = np.random.default_rng(1)
    differences = generator.normal(0.4, 1, 10) + generator.normal(0, 0.3, (6, 10))
    orders = [generator.permutation(10).tolist() for _ in differences] if is_shuffled else None
    [result] = compare_differences(differences, orders, resamples=20_000).average_comparisons
    means = np.array(list(itertools.product([1, -1], repeat=10))) @ differences.mean(axis=0) / 10
    assert result.delta == pytest.approx(differences.mean())
    assert result.p_value == pytest.approx(
        np.mean(np.abs(means) >= abs(differences.mean()) - 1e-12), abs=0.01
    )


@pytest.mark.parametrize("test", ["randomisation", "bootstrap"])
def test_copies_of_a_pair_add_no_evidence(test):
    differences = np.random.default_rng(2).normal(0.2, 1, 30)
    comparison = compare_differences([differences] * 5, test=test)
    [average], [alone] = comparison.average_comparisons, comparison["en-de"].comparisons
    assert (average.p_value, *average.interval) == pytest.approx((alone.p_value, *alone.interval))


def test_a_small_pair_weighs_as_much_as_a_large_one():
    test_sets = {
        lp: {"hypotheses": {"old": ["0"] * count, "new": [score] * count}, "sources": [lp] * count}
        for lp, count, score in [("en-de", 200, "1"), ("fr-it", 1, "3")]
    }
    [result] = mtgauge.compare_sets(test_sets, metrics=[METRIC]).average_comparisons
    assert (result.delta, *result.interval) == pytest.approx((2, 2, 2))


def test_equal_systems_rarely_fail_the_gate_although_some_pair_often_looks_worse():
    generator = np.random.default_rng(3)
    gates = [compare_differences(generator.normal(0, 1, (20, 12)), resamples=200).gate for _ in range(25)]
    assert sum(not gate.has_passed for gate in gates) <= 3
    assert sum(bool(gate.within_chance) for gate in gates) >= 5


def test_the_gate_finds_one_worse_pair_among_better_ones():
    differences = np.random.default_rng(4).normal(0.5, 1, (20, 120))
    differences[7] -= 1.1
    comparison = compare_differences(differences)
    assert comparison.average_comparisons[0].outcome == "better"
    assert [entry.lp for entry in comparison.gate.regressions] == ["en-cs"]
    assert comparison.verdict.endswith("and worse in en-cs.")


def test_the_gate_finds_a_failure_in_a_small_pair_among_large_ones():
    generator = np.random.default_rng(6)
    differences = [*generator.normal(0, 1, (19, 60)), generator.normal(-5, 1, 7)]
    gate = compare_differences(differences, unit="segment").gate
    assert "en-et" in [entry.lp for entry in gate.regressions]


def test_the_gate_finds_a_small_loss_in_every_pair():
    gate = compare_differences(np.random.default_rng(5).normal(-0.1, 1, (20, 120))).gate
    assert None in [entry.lp for entry in gate.regressions]


def test_identical_systems_pass_the_gate():
    comparison = compare_differences(np.zeros((3, 20)))
    assert (comparison.gate.has_passed, comparison.average_comparisons[0].p_value) == (True, 1)


@pytest.mark.parametrize(
    ("test_sets", "message"),
    [
        ({}, "must map each language pair"),
        ({"en-de": ["a"]}, "must be a mapping with 'hypotheses'"),
        ({"en-de": {"hypotheses": ["a"], "refs": ["a"]}}, "no keys but"),
        ({"en-de": {"hypotheses": ["a"], "references": ["a", "b"]}}, "en-de: references has 2 entries"),
        ({"en-de": {"hypotheses": ["a"], "references": ["a"], "labels": {"x": []}}}, "has 0 entries"),
        ({"en-de": {"hypotheses": ["a"], "references": ["a"]}}, "two systems or more"),
    ],
)
def test_invalid_test_sets(test_sets, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.compare_sets(test_sets, metrics="chrf")

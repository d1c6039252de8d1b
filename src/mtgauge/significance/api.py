"""The Python interface: `mtgauge.compare` and `mtgauge.compare_sets`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import get_args

import numpy as np

from mtgauge.data.name_patterns import select_names
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError, OptionError
from mtgauge.io.lists import References, Texts, build_test_set
from mtgauge.metrics.registry import load_metrics
from mtgauge.metrics.stored import wrap_stored_scores
from mtgauge.scoring import MetricChoice, score_test_set
from mtgauge.scoring.api import TestSets, build_test_sets, score_sets
from mtgauge.significance.gate import apply_gate
from mtgauge.significance.multi_comparison import compare_evaluations
from mtgauge.significance.paired_tests import check_systems, compare_evaluation
from mtgauge.significance.results import Comparison, MultiComparison, Test
from mtgauge.stats.resampling import Resampling, Unit


def compare(
    systems: Mapping[str, Texts] | Sequence[Texts],
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metrics: MetricChoice = None,
    scores: Mapping[str, Mapping[str, Iterable[float | None]]] | None = None,
    lower_is_better: Collection[str] = (),
    documents: Iterable[object] | None = None,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: Test = "randomisation",
    resamples: int = 1000,
    alpha: float = 0.05,
    seed: int = 0,
    unit: Unit = "document",
) -> Comparison:
    """Test each system against the baseline, which is the first unless named, or else all pairs.

    `systems` maps names to hypotheses. `documents` names each segment's document, so that whole
    documents are resampled. `scores` has segment scores from elsewhere, by name and system; with it,
    `metrics` defaults to none. The other inputs are those of `mtgauge.score`.
    """
    if not isinstance(systems, Mapping):
        systems = {f"system {number}": texts for number, texts in enumerate(systems, 1)}
    _check_test(test)
    resampling = Resampling(resamples=resamples, alpha=alpha, seed=seed, unit=unit)
    test_set = build_test_set(systems, references, sources, documents)
    baseline = check_systems([test_set], baseline, all_pairs, resampling)
    if scores or lower_is_better:
        penalty_names = select_names(lower_is_better, list(scores or ()), "entry of scores")
        metrics = load_metrics(metrics) if metrics else []
        for name, values in (scores or {}).items():
            test_set = test_set.add_stored_scores(name, _validate_scores(name, values, test_set))
            metrics.append(wrap_stored_scores(name, name, higher_is_better=name not in penalty_names))
    return compare_evaluation(score_test_set(test_set, metrics, lang=lang), resampling, baseline, test)


def compare_sets(
    test_sets: TestSets,
    *,
    metrics: MetricChoice = None,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: Test = "randomisation",
    resamples: int = 1000,
    alpha: float = 0.05,
    seed: int = 0,
    unit: Unit = "document",
) -> MultiComparison:
    """Compare the systems in each of `test_sets` and on average. With a baseline, the result has a `gate`.

    `test_sets` is as for `mtgauge.score_sets`, and the other arguments as for `mtgauge.compare`.
    """
    _check_test(test)
    resampling = Resampling(resamples=resamples, alpha=alpha, seed=seed, unit=unit)
    validated_sets = build_test_sets(test_sets)
    baseline = check_systems(validated_sets.values(), baseline, all_pairs, resampling)
    comparison = compare_evaluations(score_sets(validated_sets, metrics=metrics), resampling, baseline, test)
    return comparison if baseline is None else apply_gate(comparison, baseline)


def _validate_scores(
    name: str, scores: Mapping[str, Iterable[float | None]], test_set: TestSet
) -> dict[str, list[float]]:
    validated = {}
    for system in test_set.systems:
        with suppress(LookupError, TypeError, ValueError):
            values = np.array(list(scores[system]), np.float64)
            if values.shape == (test_set.size,) and not np.isinf(values).any():
                validated[system] = values.tolist()
        if system not in validated:
            raise InputError(
                f"scores[{name!r}][{system!r}] must have {test_set.size} finite numbers or None."
            )
    return validated


def _check_test(test: Test) -> None:
    if test not in get_args(Test):
        raise OptionError(f"test cannot be {test!r}. Choose from {', '.join(get_args(Test))}.")

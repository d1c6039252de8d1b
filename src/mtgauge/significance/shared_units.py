"""Resampling of several test sets at once, in which a sentence that they share is drawn for all of them.

FLORES and IN22 have the same sentences in every language pair, and a system that fails on a document fails
on it in many pairs. Drawing each pair's units separately would count that as independent evidence.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import Evaluation
from mtgauge.significance.paired_tests import list_documents, sum_scored_units
from mtgauge.stats.resampling import Resampling, draw_bootstrap_counts, draw_swap_masks
from mtgauge.stats.significance import compute_swapped_differences


class SharedUnits:
    """The units of all pairs, numbered together. The draws of two calls are from the same resamples."""

    def __init__(self, evaluations: Mapping[str, Evaluation], resampling: Resampling) -> None:
        self._evaluations, self._resampling = evaluations, resampling
        numbers: dict[Hashable, int] = {}
        units_by_text: dict[tuple[str, int], int] = {}
        self._line_units: dict[str, IndexArray] = {}
        for lp, evaluation in evaluations.items():
            line_texts, units = list(_iterate_text_keys(evaluation)), []
            for texts, key in zip(line_texts, _iterate_unit_keys(evaluation, resampling), strict=True):
                unit = next((units_by_text[text] for text in texts if text in units_by_text), None)
                units.append(numbers.setdefault(key, len(numbers)) if unit is None else unit)
            for texts, unit in zip(line_texts, units, strict=True):
                units_by_text |= dict.fromkeys(texts, unit)
            self._line_units[lp] = np.array(units)
        self.unit_count = len(numbers)

    def count_scored_units(self, metric_spec: MetricSpec, lps: Sequence[str]) -> int:
        units = []
        for lp in lps:
            result = self._evaluations[lp].systems[0][metric_spec.key]
            units.append(self._line_units[lp][np.isfinite(result.segment_scores)])
        return len(np.unique(np.concatenate(units)))

    def draw_average_scores(
        self, metric_spec: MetricSpec, lps: Sequence[str], names: Sequence[str]
    ) -> FloatArray:
        """Return the bootstrap means over `lps` of the systems `names`: (resamples, systems)."""
        parts, aggregate = self._sum_units(metric_spec, lps, names), metric_spec.metric.aggregate_statistics

        def score_pair(counts: FloatArray, totals: FloatArray) -> FloatArray:
            # A resample can miss all units of a small pair, whose score is then the observed one.
            counts[~counts.any(axis=1)] = 1
            return aggregate(np.tensordot(counts, totals, 1))

        batches = [
            reduce(np.add, (score_pair(counts[:, units], totals) for units, totals in parts))
            for counts in draw_bootstrap_counts(
                self.unit_count, self._resampling.resamples, self._resampling.seed
            )
        ]
        return np.concatenate(batches) / len(lps)

    def draw_average_differences(
        self, metric_spec: MetricSpec, lps: Sequence[str], names: Sequence[str]
    ) -> FloatArray:
        """Return the differences of the means after random swaps: (resamples, pairs of `names`)."""
        batches = self._iterate_swaps(metric_spec, lps, names)
        return np.concatenate([reduce(np.add, differences) for differences in batches]) / len(lps)

    def draw_pair_differences(
        self, metric_spec: MetricSpec, lps: Sequence[str], baseline: str, name: str
    ) -> FloatArray:
        """Return the system's score minus the baseline's after random swaps: (resamples, `lps`)."""
        batches = self._iterate_swaps(metric_spec, lps, [baseline, name])
        return np.concatenate([np.hstack(list(differences)) for differences in batches])

    def _iterate_swaps(
        self, metric_spec: MetricSpec, lps: Sequence[str], names: Sequence[str]
    ) -> Iterator[Iterator[FloatArray]]:
        """Yield, for each batch of resamples, each language pair's differences."""
        parts, aggregate = self._sum_units(metric_spec, lps, names), metric_spec.metric.aggregate_statistics
        for masks in draw_swap_masks(self.unit_count, self._resampling.resamples, self._resampling.seed):
            yield (compute_swapped_differences(totals, aggregate, masks[:, units]) for units, totals in parts)

    def _sum_units(
        self, metric_spec: MetricSpec, lps: Sequence[str], names: Sequence[str]
    ) -> list[tuple[IndexArray, FloatArray]]:
        return [
            sum_scored_units(
                [self._evaluations[lp][name][metric_spec.key] for name in names], self._line_units[lp]
            )
            for lp in lps
        ]


def _iterate_unit_keys(evaluation: Evaluation, resampling: Resampling) -> Iterator[Hashable]:
    """Yield each line's document, or else a key that is equal for the same lines of equally long test sets.

    Pairs with no language in common can still hold the same sentences. Drawing unrelated units together
    leaves a test valid.
    """
    documents = list_documents(evaluation)
    has_documents = resampling.choose_unit(documents) == "document"
    for document, unit in zip(documents, resampling.assign_units(documents).tolist(), strict=True):
        yield document if has_documents and document else (evaluation.line_count, unit)


def _iterate_text_keys(evaluation: Evaluation) -> Iterator[list[tuple[str, int]]]:
    """Yield each line's source and first reference, numbered so that repeats of a text stay distinct."""
    test_set = evaluation.test_set
    assert test_set
    occurrence_counts: Counter[str] = Counter()
    sources, references = (
        test_set.sources or [""] * test_set.size,
        test_set.references or [()] * test_set.size,
    )
    for source, line_references in zip(sources, references, strict=True):
        texts = [text for text in dict.fromkeys(map(str.strip, chain([source], line_references[:1]))) if text]
        occurrence_counts.update(texts)
        yield [(text, occurrence_counts[text]) for text in texts]

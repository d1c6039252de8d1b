"""The formulas that turn an alignment into one score per pair of texts."""

from collections.abc import Sequence

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.metrics.lexical.ngrams import count_clipped_matches, count_ngrams
from mtgauge.metrics.lexical.packing import IntArray, PackedArray
from mtgauge.metrics.rekha.alignment import Alignment, Stage

TYPICAL_LENGTH = 20
"""The reference length, in words, at which the exponent of `rekha+` is 1."""
LENGTH_RANGE = (5, 80)


def compute_rekha(alignment: Alignment, weights: Sequence[float]) -> FloatArray:
    """Return the brevity penalty times the weighted geometric mean of the n-gram precisions."""
    length, reference_length = np.split(alignment.vocabulary.texts.lengths, 2)
    exact = _count_ngram_matches(alignment, alignment.vocabulary.keys, len(weights))
    soft, _ = alignment.sum_by_text(alignment.stages > Stage.EXACT)
    precisions = (exact + 1) / (count_ngrams(length, len(weights)) + 1)
    precisions[:, 0] = (exact[:, 0] + soft) / np.maximum(length, 1)
    # The paper prints exp((1 - r) / c), which gives 0.38 for equal lengths; BLEU's form is meant.
    scores = np.exp(np.minimum(0, 1 - reference_length / np.maximum(length, 1)))
    for precision, weight in zip(precisions.T, weights, strict=True):
        scores *= precision ** (weight / sum(weights))
    return np.where((length > 0) & (reference_length > 0), scores, 0)


def compute_rekha_plus(
    alignment: Alignment, word_weights: IntArray, alpha: float, word_order: float, length_power: float
) -> FloatArray:
    """Return the F-measure of graded matches, with a word order penalty and a length exponent."""
    vocabulary = alignment.vocabulary
    length, reference_length = np.split(np.maximum(vocabulary.texts.lengths, 1), 2)
    weights = word_weights[vocabulary.texts.symbols]
    precision = alignment.sum_by_text(alignment.similarities)[0] / length
    total_weight = np.maximum(alignment.sum_by_text(weights)[1], 1)
    recall = alignment.sum_by_text(alignment.similarities * weights)[1] / total_weight
    mean = precision * recall / np.maximum(recall + alpha * (precision - recall), 1e-12)
    in_order = (_count_ngram_matches(alignment, vocabulary.stems, 2)[:, 1] + 1) / reference_length
    # Human scores fall with the error count, so the same error rate costs a long sentence more.
    exponent = (np.clip(reference_length, *LENGTH_RANGE) / TYPICAL_LENGTH) ** length_power
    return (mean * (1 - word_order * (1 - in_order))) ** exponent


def _count_ngram_matches(alignment: Alignment, classes: IntArray, order: int) -> IntArray:
    """Return clipped n-gram match counts, treating words with the same entry of `classes` as equal."""
    texts, rows = alignment.vocabulary.texts, np.arange(alignment.pair_count + 1, dtype=np.int32)
    packed_classes = PackedArray(classes[texts.symbols], texts.offsets)
    return count_clipped_matches(packed_classes, rows[:-1], rows + alignment.pair_count, order)

"""The compiled matching against SciPy's assignment solver."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mtgauge.metrics.rekha.alignment import Alignment, Stage
from mtgauge.metrics.rekha.vectors import compute_cosines
from mtgauge.metrics.rekha.vocabulary import Vocabulary
from mtgauge.text.guards import get_guards
from mtgauge.text.stems import get_stemmer

ROOTS = ["walk", "talk", "jump", "park", "look", "cook", "paint", "print"]


class RandomVectors:
    """In three dimensions many cosines are high, so that candidate matches conflict."""

    def __init__(self, words, generator):
        self.table = dict(zip(words, generator.integers(-127, 128, (len(words), 3), np.int8), strict=True))

    def get_vectors(self, texts):
        return np.array([self.table[text] for text in texts])


def generate_cases(seed):
    """Return pairs with no exact match, their vectors, and their cosine and same-stem matrices."""
    generator = np.random.default_rng(seed)
    hypothesis_words, reference_words = (
        [root + end for root in ROOTS for end in ends] for ends in (("", "ing"), ("s", "ed"))
    )
    vectors = RandomVectors(hypothesis_words + reference_words, generator)
    sides = [
        [generator.choice(words, generator.integers(1, 30)) for _ in range(60)]
        for words in (hypothesis_words, reference_words)
    ]
    texts = [" ".join(words) for side in sides for words in side]
    vocabulary = Vocabulary(texts, "en", get_stemmer("en"), get_guards("en", "Latn"))
    grids = []
    for hypothesis, reference in zip(*sides, strict=True):
        first, second = (words.ravel() for words in np.meshgrid(hypothesis, reference, indexing="ij"))
        cosine = compute_cosines(vectors.get_vectors(first), vectors.get_vectors(second)).reshape(
            len(hypothesis), -1
        )
        same_stem = (first.astype("U4") == second.astype("U4")).reshape(cosine.shape)
        grids.append((cosine, same_stem, np.char.str_len(reference)))
    return Alignment.from_exact_matches(vocabulary, 4), vectors, grids


def compute_max_weight(weights):
    return weights[linear_sum_assignment(weights, maximize=True)].sum()


@pytest.mark.parametrize(("seed", "threshold"), [(0, 0.3), (1, 0.7), (2, 0.95)])
def test_the_matching_maximises_matches_then_stem_matches(seed, threshold):
    alignment, vectors, grids = generate_cases(seed)
    alignment.match_remaining_words(vectors, threshold)
    pairs, stems = (
        alignment.sum_by_text(alignment.partners >= 0)[0],
        alignment.sum_by_text(alignment.stages == Stage.STEM)[0],
    )
    expected = [
        compute_max_weight(100 * (same_stem | (cosine >= threshold + 1e-4)) + same_stem)
        for cosine, same_stem, _ in grids
    ]
    assert (100 * pairs + stems).tolist() == expected


@pytest.mark.parametrize(("seed", "threshold"), [(3, 0.1), (4, 0.6), (5, 0.9)])
def test_the_weighted_matching_maximises_total_credit(seed, threshold):
    alignment, vectors, grids = generate_cases(seed)
    word_weights = np.array([len(word) for word in alignment.vocabulary.words], np.int32)
    alignment.match_remaining_words(vectors, threshold, word_weights, 0.8)
    actual = alignment.sum_by_text(alignment.similarities * word_weights[alignment.vocabulary.texts.symbols])[
        1
    ]
    expected = [
        compute_max_weight(
            np.where(same_stem, np.maximum(cosine, 0.8), cosine * (cosine >= threshold + 1e-4)) * lengths
        )
        for cosine, same_stem, lengths in grids
    ]
    assert actual == pytest.approx(expected, rel=1e-3)


def test_exact_matches_take_the_longest_ngram_then_the_leftmost():
    vocabulary = Vocabulary(["a b a b c a", "a a b c"], "en", None, get_guards("en", "Latn"))
    alignment = Alignment.from_exact_matches(vocabulary, 4)
    assert alignment.partners.tolist() == [6, -1, 7, 8, 9, -1, 0, 2, 3, 4]
    assert alignment.orders[:6].tolist() == [1, 0, 3, 3, 3, 0]

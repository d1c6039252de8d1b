"""Attributes a translation's penalty to its tokens, using the other translations of the same source.

Human scores do not locate errors, but an n-gram that also occurs in a better translation or in the
reference is unlikely to be one.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mtgauge.models.aligned.examples import Example
from mtgauge.models.aligned.texts import Text

Ngram = tuple[int | None, ...]


def attribute_errors(examples: Sequence[Example], penalties: Sequence[float]) -> list[NDArray[np.float32]]:
    """Return a weight per hypothesis token. A hypothesis's weights sum to 1, or less on weak evidence."""
    hypothesis_ngrams = [_list_ngrams(example.sides[0].text) for example in examples]
    # For each n-gram, the lowest penalty of a translation that has it, minus the group's lowest penalty.
    min_excess_penalty: dict[Ngram, float] = {}
    min_penalty = min(penalties)
    for ngrams, penalty in zip(hypothesis_ngrams, penalties, strict=True):
        for ngram in ngrams:
            min_excess_penalty[ngram] = min(min_excess_penalty.get(ngram, math.inf), penalty - min_penalty)
    if examples[0].has_reference:
        min_excess_penalty |= dict.fromkeys(_list_ngrams(examples[0].sides[1].text), 0.0)
    attributions = []
    for ngrams in hypothesis_ngrams:
        excesses = np.array([min_excess_penalty[ngram] for ngram in ngrams], np.float32)
        unigrams, bigrams = np.split(excesses, [len(ngrams) // 2])
        weights = (2 * unigrams + bigrams[:-1] + bigrams[1:]) / 4
        attributions.append(weights * (min(1.0, float(weights.max())) / (weights.sum() or 1)))
    return attributions


def _list_ngrams(text: Text) -> list[Ngram]:
    """Return the unigrams, then the bigrams, with None for the start and the end of the text."""
    symbols = text.symbols.tolist()
    return [*zip(symbols), *zip([None, *symbols], [*symbols, None], strict=True)]

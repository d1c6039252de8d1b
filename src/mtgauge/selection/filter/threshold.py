"""The threshold that keeps a given number of rows, found without holding all scores in memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtgauge.data.arrays import FloatArray

_DIGIT_BITS = 16
_SIGN_BIT = np.uint64(1 << 63)


@dataclass(frozen=True, slots=True)
class Threshold:
    """Keeps the scores above `score`, and the first `tie_count` that equal it."""

    score: float
    tie_count: float = math.inf


def find_threshold(score_chunks: Iterable[FloatArray], keep_count: int) -> Threshold:
    """Radix selection. `score_chunks` is iterated four times, and has at least `keep_count` scores."""
    if not keep_count:
        return Threshold(math.inf)
    prefix = 0
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        histogram = np.zeros(1 << _DIGIT_BITS, np.int64)
        for scores in score_chunks:
            leading_bits = _encode_scores(scores) >> shift
            digits = leading_bits[leading_bits >> _DIGIT_BITS == prefix] % len(histogram)
            np.add.at(histogram, digits, 1)
        digit = int(np.flatnonzero(histogram[::-1].cumsum()[::-1] >= keep_count)[-1])
        keep_count -= int(histogram[digit + 1 :].sum())
        prefix = prefix << _DIGIT_BITS | digit
    key = np.uint64(prefix)
    return Threshold(float((key ^ _SIGN_BIT if key & _SIGN_BIT else ~key).view(np.float64)), keep_count)


def _encode_scores(scores: FloatArray) -> NDArray[np.uint64]:
    """Return integers in the same order as `scores`. Adding zero turns -0.0 into 0.0."""
    bits = (scores + 0.0).view(np.uint64)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)

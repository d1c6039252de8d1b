"""The relation between MQM penalties and `mre`'s scores."""

import math
from typing import Any

from numpy.typing import NDArray

HALF_SCORE_PENALTY = 8.0
"""The penalty, in MQM points, that scores 0.5."""
NON_TRANSLATION_PENALTY = 25.0
_PARAGRAPH_TOKENS = 256


def compute_score[Number: (float, NDArray[Any])](penalty: Number) -> Number:
    return HALF_SCORE_PENALTY / (HALF_SCORE_PENALTY + penalty)


def compute_penalty(score: float) -> float:
    return HALF_SCORE_PENALTY * (1 / score - 1) if score else math.inf


def count_paragraphs(anchor_token_count: int) -> float:
    """Return max(1, anchor_token_count / 256), the divisor of a long segment's penalty.

    It is independent of the hypothesis's length, so that padding a hypothesis cannot raise its score.
    """
    return max(1.0, anchor_token_count / _PARAGRAPH_TOKENS)

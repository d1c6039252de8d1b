"""The default selection: the consensus of the candidates that `mre` finds about as good as the best.

Alone, `mre` with no reference detects broken translations, but ranks sound ones no better than chance. Both
constants were chosen on development rows.
"""

import numpy as np

from mtgauge.data.arrays import FloatArray

QUALITY_METRIC, CONSENSUS_METRIC = "mre", "chrf"
_CONSENSUS_WEIGHT = 2 / 3
_MAX_QUALITY_GAP = 0.15
"""Less than a major error costs, so that a majority cannot elect a candidate with an evident one."""


def combine_scores(qualities: FloatArray, consensuses: FloatArray) -> FloatArray:
    """Both arguments have a value from 0 to 1 for each candidate of one source."""
    is_eligible = qualities >= qualities.max() - _MAX_QUALITY_GAP
    return _CONSENSUS_WEIGHT * np.where(is_eligible, consensuses, 0) + (1 - _CONSENSUS_WEIGHT) * qualities

"""Turns the severity head's token probabilities into marks on whole words."""

from collections.abc import Iterator

import numpy as np

from mtgauge.data.marks import Mark
from mtgauge.data.segments import Side
from mtgauge.models.cross.inference import Severities
from mtgauge.models.cross.tokens import TokenisedText
from mtgauge.text.words import find_word_spans

ERROR_THRESHOLD = 0.1
"""Chosen for word-level F1 on development rows. Tune it again when the bundled weights change much."""
OMISSION_THRESHOLD = 0.5


def mark_words(side: Side, text: TokenisedText, severities: Severities) -> Iterator[Mark]:
    """A mark's value is the highest error probability among its word's tokens."""
    starts, ends = text.offsets.T
    for start, end in find_word_spans(text.text):
        tokens = severities[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)]
        minor, major = max(tokens.tolist(), key=sum, default=(0.0, 0.0))
        if side == "hypothesis" and minor + major >= ERROR_THRESHOLD:
            yield Mark(side, start, end, "major" if major > minor else "minor", value=minor + major)
        elif side != "hypothesis" and major >= OMISSION_THRESHOLD:
            yield Mark(side, start, end, "untranslated", value=major)

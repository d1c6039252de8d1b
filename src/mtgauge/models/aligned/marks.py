"""Converts tokens' error masses to marks on words."""

from collections.abc import Sequence

import numpy as np

from mtgauge.data.marks import Mark
from mtgauge.data.segments import Side
from mtgauge.models.aligned.examples import Array, Example
from mtgauge.models.aligned.texts import CONTINUES, Text

# In MQM points. The first was chosen for `meta`'s span_f1 against experts' spans.
_MINOR_THRESHOLD, _MAJOR_THRESHOLD, _OMISSION_THRESHOLD = 0.08, 0.5, 0.08
_SMOOTHING_KERNEL = (0.1, 0.2, 0.4, 0.2, 0.1)
_ATTENTION_COLUMN = 4
"""The column of a match that holds the softmax weight that a token's partner gives it."""


def mark_errors(example: Example, masses: Sequence[Array]) -> list[Mark]:
    """Return the hypothesis's errors, then the omitted words of the reference, or else of the source."""
    hypothesis, anchor = example.sides
    spans, (word_masses,) = _sum_by_word(hypothesis.text, masses[0])
    # Errors occur in spans, so adjacent masses count for a word, unless its own is far below the mean.
    smoothed = np.convolve(np.sqrt(word_masses), _SMOOTHING_KERNEL)[2:-2] ** 2
    marks = [
        Mark(
            "hypothesis",
            *spans[word],
            "major" if word_masses[word] >= _MAJOR_THRESHOLD else "minor",
            value=float(word_masses[word]),
        )
        for word in np.flatnonzero(
            (word_masses >= _MAJOR_THRESHOLD)
            | ((smoothed >= _MINOR_THRESHOLD) & (word_masses >= 0.4 * word_masses.mean()))
        )
    ]
    side: Side = "reference" if example.has_reference else "source"
    spans, (word_masses, attention, token_counts) = _sum_by_word(
        anchor.text, masses[1], anchor.match[:, _ATTENTION_COLUMN], np.ones(len(anchor.text))
    )
    # A word with a high weight from its nearest hypothesis word is mistranslated, not omitted.
    return marks + [
        Mark(side, *spans[word], "untranslated", value=float(word_masses[word]))
        for word in np.flatnonzero((word_masses >= _OMISSION_THRESHOLD) & (attention < 0.25 * token_counts))
    ]


def _sum_by_word(text: Text, *columns: Array) -> tuple[list[tuple[int, int]], list[Array]]:
    """Return each word's span, and each column summed over its tokens. A Chinese character is a word."""
    starts = np.flatnonzero(text.traits[:, CONTINUES] == 0).tolist()
    ends = [*starts[1:], len(text)]
    spans = [
        (text.offsets[start][0], text.offsets[end - 1][1]) for start, end in zip(starts, ends, strict=True)
    ]
    return spans, [np.add.reduceat(column, starts) for column in columns]

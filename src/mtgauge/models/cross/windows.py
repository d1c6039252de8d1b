"""Cuts a long segment into windows, each with corresponding parts of hypothesis, source and reference.

Sentences are aligned monotonically, so a sentence that is out of order has no counterpart in its window.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtgauge.models.cross.tokens import TokenisedText
from mtgauge.models.sentences import find_sentence_ranges

MAX_TEXT_TOKENS = 400
"""A segment with no longer text is one window."""
WINDOW_TOKENS = 200
"""The preferred size of a window's longest part. Few training texts are longer."""

Window = tuple[slice, ...]
"""A range of tokens for each text."""

# (sentences of the first text, sentences of the second): the prior cost of aligning them as one unit.
_STEP_COSTS = {(1, 1): 0.0, (1, 2): 1.5, (2, 1): 1.5, (1, 3): 3.0, (3, 1): 3.0, (1, 0): 4.0, (0, 1): 4.0}
_OVERLAP_WEIGHT = 8.0
_BAND_SENTENCES = 30
"""How far the alignment may leave the diagonal. It makes the time linear in the text's length."""


@dataclass(frozen=True, slots=True)
class _Sentences:
    boundaries: list[int]
    """Token indices, from 0 to the text's length."""
    token_sets: list[frozenset[int]]

    def count_tokens(self, start: int, end: int) -> int:
        return self.boundaries[end] - self.boundaries[start]

    def get_tokens(self, start: int, end: int) -> frozenset[int]:
        return self.token_sets[start].union(*self.token_sets[start + 1 : end])


def split_windows(texts: Sequence[TokenisedText]) -> list[Window]:
    """Return windows that cover every token once. The others are aligned with the last of `texts`."""
    if max(map(len, texts)) <= MAX_TEXT_TOKENS:
        return [tuple(slice(0, len(text)) for text in texts)]
    *others, pivot = map(_split_sentences, texts)
    alignments = [dict(_align_sentences(pivot, other)) for other in others]
    # Cut only where every alignment has a boundary.
    cuts = [
        (
            *(
                other.boundaries[alignment[index]]
                for other, alignment in zip(others, alignments, strict=True)
            ),
            boundary,
        )
        for index, boundary in enumerate(pivot.boundaries)
        if index and all(index in alignment for alignment in alignments)
    ]
    selected = [(0,) * len(texts)]
    for cut, next_cut in itertools.pairwise(cuts):
        if max(np.subtract(next_cut, selected[-1])) > WINDOW_TOKENS:
            selected.append(cut)
    selected.append(cuts[-1])
    return [window for start, end in itertools.pairwise(selected) for window in _split_evenly(start, end)]


def _split_evenly(starts: Sequence[int], ends: Sequence[int]) -> list[Window]:
    """Divide a range in which the alignments share no boundary."""
    window_count = math.ceil(max(np.subtract(ends, starts)) / MAX_TEXT_TOKENS)
    edges = np.linspace(starts, ends, window_count + 1).round().astype(int).tolist()
    return [tuple(map(slice, start, end, strict=True)) for start, end in itertools.pairwise(edges)]


def _split_sentences(text: TokenisedText) -> _Sentences:
    ranges = find_sentence_ranges(text.text, text.offsets.tolist())
    token_sets = [frozenset(text.ids[start:end].tolist()) for start, end in ranges]
    return _Sentences([0, *(end for _, end in ranges)], token_sets)


def _align_sentences(first: _Sentences, second: _Sentences) -> list[tuple[int, int]]:
    """Return the sentence boundaries on the cheapest monotonic path, by length and shared tokens."""
    first_count, second_count = len(first.token_sets), len(second.token_sets)
    # Clipped, since a hypothesis that omits half of the text does not have sentences of half the length.
    ratio = (second.boundaries[-1] / max(second_count, 1)) / (first.boundaries[-1] / first_count) or 1.0
    ratio = min(max(ratio, 0.5), 2.0)
    band = _BAND_SENTENCES + math.ceil(second_count / first_count)
    best: dict[tuple[int, int], tuple[float, tuple[int, int]]] = {(0, 0): (0.0, (0, 0))}
    for i in range(first_count + 1):
        diagonal = i * second_count // first_count
        for j in range(max(0, diagonal - band), min(second_count, diagonal + band) + 1):
            candidates = []
            for (first_step, second_step), cost in _STEP_COSTS.items():
                if (origin := (i - first_step, j - second_step)) not in best:
                    continue
                if first_step and second_step:
                    expected, actual = (
                        first.count_tokens(origin[0], i) * ratio,
                        second.count_tokens(origin[1], j),
                    )
                    left, right = first.get_tokens(origin[0], i), second.get_tokens(origin[1], j)
                    cost += abs(actual - expected) / math.sqrt(actual + expected)
                    cost -= _OVERLAP_WEIGHT * len(left & right) / (len(left) + len(right))
                candidates.append((best[origin][0] + cost, origin))
            if candidates:
                best[i, j] = min(candidates)
    path = [(first_count, second_count)]
    while path[-1] != (0, 0):
        path.append(best[path[-1]][1])
    return path[::-1]

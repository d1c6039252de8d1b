"""Hypotheses that are shifted against their references although the line counts agree."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from mtgauge.text.scripts import UNSPACED_SCRIPTS

_OFFSETS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)
_PROBE_COUNT = 8
"""Of each kind: evenly spaced lines, and those whose length differs most from their reference's."""
_MINIMUM_GAIN = 0.2
"""How much higher the Dice coefficient with a shifted reference must be than with the line's own."""
_ALIGNED_DICE = 0.5
_MINIMUM_SHIFTED_LINES = 3
_MAXIMUM_GAP_LINES = 3


def find_drifted_lines(hypotheses: Sequence[str], references: Sequence[str], script: str | None) -> list[int]:
    """Return the indices of runs of hypotheses that match the references at one non-zero offset.

    Comparing every line would cost more than a lexical metric, so a few lines are probed, and a run is
    followed in both directions from each probe that is shifted.
    """
    line_count = len(hypotheses)
    if line_count <= _MINIMUM_SHIFTED_LINES:
        return []

    @cache
    def split_tokens(text: str) -> set[object]:
        return set(pairwise(text) if script in UNSPACED_SCRIPTS else text.lower().split())

    @cache
    def compute_dice(index: int, offset: int) -> float:
        if not 0 <= index + offset < line_count:
            return 0
        first, second = split_tokens(hypotheses[index]), split_tokens(references[index + offset])
        return 2 * len(first & second) / (len(first) + len(second) or 1)

    def compute_gain(index: int, offset: int) -> float:
        return compute_dice(index, offset) - compute_dice(index, 0)

    def follow_run(start: int, offset: int, step: int) -> list[int]:
        run = [start]
        for index in range(start + step, line_count if step > 0 else -1, step):
            gain = compute_gain(index, offset)
            if gain <= -_MINIMUM_GAIN / 2 or abs(index - run[-1]) > _MAXIMUM_GAP_LINES + 1:
                break
            if gain >= _MINIMUM_GAIN / 2:
                run.append(index)
        return run

    drifted: set[int] = set()
    for probe in _choose_probes(hypotheses, references):
        if probe in drifted or compute_dice(probe, 0) >= _ALIGNED_DICE:
            continue
        offset = max(_OFFSETS, key=lambda offset: compute_dice(probe, offset))
        if compute_gain(probe, offset) >= _MINIMUM_GAIN:
            run = {*follow_run(probe, offset, -1), *follow_run(probe, offset, 1)}
            if sum(compute_gain(index, offset) >= _MINIMUM_GAIN for index in run) >= _MINIMUM_SHIFTED_LINES:
                start = min(run)
                # The line that was joined or split precedes the shifted ones, and shows in its length.
                if start and not 0.8 < len(hypotheses[start - 1]) / (len(references[start - 1]) or 1) < 1.25:
                    start -= 1
                drifted.update(range(start, max(run) + 1))
    return sorted(drifted)


def _choose_probes(hypotheses: Sequence[str], references: Sequence[str]) -> list[int]:
    first, second = (np.fromiter(map(len, texts), float, len(texts)) for texts in (hypotheses, references))
    mismatches = np.abs(first - second) / np.sqrt(first + second + 1)
    # Summed over a window, so that a shifted run outranks a single bad translation.
    mismatches = np.convolve(mismatches, np.ones(_MINIMUM_SHIFTED_LINES), "same")
    evenly_spaced = np.linspace(0, len(hypotheses) - 1, _PROBE_COUNT + 2, dtype=int)[1:-1]
    probe_count = min(_PROBE_COUNT, len(hypotheses))
    return [*np.argpartition(mismatches, -probe_count)[-probe_count:].tolist(), *evenly_spaced.tolist()]

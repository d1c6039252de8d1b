"""Builds the network's sequences for one segment, for scoring and for training."""

from collections.abc import Mapping
from dataclasses import dataclass

from mtgauge.data.segments import Side
from mtgauge.models.cross.tokens import SIDES, IntArray, TokenisedText, build_sequence
from mtgauge.models.cross.windows import split_windows

Texts = Mapping[Side, TokenisedText]
"""The hypothesis, and the source, the reference or both, in the order of `SIDES`."""


@dataclass(frozen=True, slots=True)
class WindowInput:
    ranges: Mapping[Side, slice]
    """The tokens of each text that the window holds."""
    sequence: IntArray | None
    """None if the window has no hypothesis tokens, or no other tokens to compare them with."""


def build_inputs(texts: Texts) -> list[WindowInput]:
    inputs = []
    for window in split_windows(list(texts.values())):
        ranges = {
            side: token_range
            for side, token_range in zip(texts, window, strict=True)
            if token_range.stop > token_range.start
        }
        token_ids = [texts[side].ids[ranges[side]] if side in ranges else None for side in SIDES]
        is_comparable = "hypothesis" in ranges and len(ranges) > 1
        inputs.append(WindowInput(ranges, build_sequence(token_ids) if is_comparable else None))
    return inputs

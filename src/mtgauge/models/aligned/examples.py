"""Builds the head's input from encoded texts. Training and scoring both build it here.

A hypothesis is aligned with one other text, its anchor: the reference, or the source if there is none.
Beside a reference, the source is read only for its spelling, which shows what was left untranslated.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.models.aligned.texts import TRAITS, Text

Array = NDArray[Any]
Row = tuple[str, str, str]
"""The texts of `COLUMNS`; "" where absent."""
Stage = Callable[..., Sequence[Array]]
"""One of the model's networks, called with its inputs by name."""

COLUMNS = ("hypothesis", "reference", "source")
SIDES = ("hypothesis", "anchor")
CONTENT = 256
MATCH = 15
"""Features of a token's match: those of `alignment.Aligner`, then one for spelling."""
IN_SOURCE = 2
FEATURES = MATCH + IN_SOURCE + TRAITS
CONTEXT = 3
"""Whether there is a reference, whether a source is beside it, and the log of their lengths' ratio."""

_WINDOW_TOKENS, _MARGIN_TOKENS = 1024, 512


@dataclass(frozen=True, slots=True)
class Tokens:
    """One text of an example."""

    text: Text
    content: Array
    match: Array
    in_source: Array


@dataclass(frozen=True, slots=True)
class Example:
    sides: tuple[Tokens, Tokens]
    partners: Array
    """For each token of the hypothesis, its nearest in the anchor."""
    context: tuple[float, float, float]

    @property
    def has_reference(self) -> bool:
        return bool(self.context[0])

    def without_source(self) -> Example:
        """Requires `has_reference`."""
        return Example(self.sides, self.partners, (1, 0, 0))


def select_anchor(row: Row, texts: Mapping[str, Text]) -> str:
    return row[1] if texts[row[1]] else row[2]


def build_examples(
    aligner: Stage,
    texts: Mapping[str, Text],
    get_views: Callable[[str], Array],
    rows: Sequence[Row],
    dtype: type[np.floating] = np.float32,
) -> dict[Row, Example]:
    """`rows` should share texts. `get_views` returns a text's output of `alignment.Views`."""
    strings = dict.fromkeys(string for row in rows for string in (row[0], select_anchor(row, texts)))
    views = {string: get_views(string) for string in strings}
    contents = {string: token_views[:, -CONTENT:].astype(dtype) for string, token_views in views.items()}

    @functools.cache
    def compare_with_source(string: str, source: str) -> Array:
        text, other = texts[string], texts[source]
        return np.column_stack([text.compare_spelling(other), text.find_shared_tokens(other)]).astype(dtype)

    def build_tokens(string: str, other: str, aligned: Array, source: str) -> Tokens:
        match = np.column_stack([aligned, texts[string].compare_spelling(texts[other])]).astype(dtype)
        return Tokens(texts[string], contents[string], match, compare_with_source(string, source))

    examples = {}
    for row in rows:
        (hypothesis, reference, source), anchor = row, select_anchor(row, texts)
        hypothesis_match, anchor_match, partners = _align_texts(
            aligner, texts[hypothesis], views[hypothesis], texts[anchor], views[anchor]
        )
        has_both = bool(texts[reference] and texts[source])
        ratio = math.log(len(texts[reference]) / len(texts[source])) if has_both else 0.0
        second_anchor = (
            source if texts[reference] else reference
        )  # Empty where the source is itself the anchor.
        sides = (
            build_tokens(hypothesis, anchor, hypothesis_match, second_anchor),
            build_tokens(anchor, hypothesis, anchor_match, second_anchor),
        )
        examples[row] = Example(sides, partners, (bool(texts[reference]), has_both, ratio))
    return examples


def _align_texts(aligner: Stage, text: Text, views: Array, other: Text, other_views: Array) -> list[Array]:
    """Return each text's features, and the first one's partners. Long texts are compared in proportional
    windows, which keeps time and memory linear."""
    window_count, outputs = -(-max(len(text), len(other)) // _WINDOW_TOKENS), []
    for window_index in range(window_count):
        window, core = _get_window(len(text), window_index, window_count)
        other_window, other_core = _get_window(len(other), window_index, window_count)
        features, other_features, partners = aligner(
            views=views[window],
            symbols=text.symbols[window],
            other_views=other_views[other_window],
            other_symbols=other.symbols[other_window],
        )
        outputs.append((features[core], other_features[other_core], partners[core] + other_window.start))
    return list(map(np.concatenate, zip(*outputs, strict=True)))


def _get_window(length: int, window_index: int, window_count: int) -> tuple[slice, slice]:
    """Return the window's range with its margins, and the range within it that excludes them."""
    start, end = length * window_index // window_count, length * (window_index + 1) // window_count
    window_start = max(0, start - _MARGIN_TOKENS)
    return slice(window_start, end + _MARGIN_TOKENS), slice(start - window_start, end - window_start)


def pack_examples(examples: Sequence[Example]) -> dict[str, Array]:
    """Return the head's inputs: for each side, the concatenated tokens of all `examples`."""
    inputs: dict[str, Array] = {"context": np.array([example.context for example in examples], np.float32)}
    lengths = np.array([[len(side.text) for side in example.sides] for example in examples])
    for side_index, name in enumerate(SIDES):
        sides = [example.sides[side_index] for example in examples]
        rows = np.repeat(np.arange(len(examples)), lengths[:, side_index])
        features = [
            np.concatenate([side.match for side in sides]),
            np.concatenate([side.in_source for side in sides]) * inputs["context"][rows, 1:2],
            np.concatenate([side.text.traits for side in sides]),
        ]
        inputs[f"{name}_features"] = np.hstack(features, dtype=np.float32)
        inputs[f"{name}_content"] = np.concatenate([side.content for side in sides], dtype=np.float32)
        inputs[f"{name}_rows"] = rows
    starts = np.cumsum(lengths[:, 1]) - lengths[:, 1]
    partners = np.concatenate([example.partners for example in examples]) + starts[inputs["hypothesis_rows"]]
    return inputs | {"partners": partners}

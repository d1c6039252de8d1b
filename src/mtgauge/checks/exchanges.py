"""Detects two swapped numbers by their context words in the reference."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mtgauge.checks.quantities import Quantity, is_same_value
from mtgauge.data.findings import Finding
from mtgauge.text.language_data import expand_forms, read_language_data
from mtgauge.text.words import split_words

_CONTEXT_WORDS = 4
_CONTEXT_CHARACTERS = 80
_MAX_INDEX_DISTANCE = 3


@dataclass(frozen=True, slots=True)
class _Context:
    quantity: Quantity
    words: tuple[list[str], list[str]]
    """The preceding and the following words up to the neighbouring numbers, nearest first."""


def find_exchanged_numbers(
    hypothesis: str, quantities: Sequence[Quantity], reference: str, reference_quantities: Sequence[Quantity]
) -> Iterator[Finding]:
    """Find two numbers each of which stands in the context that the reference gives the other."""
    expected_contexts = _list_contexts(reference, reference_quantities)
    pairs = []
    for actual in _list_contexts(hypothesis, quantities):
        equal = [other for other in expected_contexts if is_same_value(actual.quantity, other.quantity)]
        if len(equal) == 1:
            pairs.append((actual, equal[0]))
    conjunctions = expand_forms(read_language_data("quantities")["conjunctions"])
    for index, (first, first_expected) in enumerate(pairs):
        for second, second_expected in pairs[index + 1 : index + 1 + _MAX_INDEX_DISTANCE]:
            quantity, other = first.quantity, second.quantity
            between = split_words(hypothesis[quantity.end : other.start][:_CONTEXT_CHARACTERS])
            if (
                not all(word in conjunctions for word in between)  # The order of a list is free.
                and _is_closer_context(first, second_expected, first_expected)
                and _is_closer_context(second, first_expected, second_expected)
            ):
                message = f"{quantity.digits} and {other.digits} are exchanged"
                yield Finding("number", "major", "hypothesis", quantity.start, quantity.end, message)


def _list_contexts(text: str, quantities: Sequence[Quantity]) -> list[_Context]:
    edges = [0, *(edge for quantity in quantities for edge in (quantity.start, quantity.end)), len(text)]
    gaps = [split_words(text[start:end]) for start, end in itertools.batched(edges, 2, strict=True)]
    return [
        _Context(quantity, (preceding[::-1][:_CONTEXT_WORDS], following[:_CONTEXT_WORDS]))
        for quantity, (preceding, following) in zip(quantities, itertools.pairwise(gaps), strict=True)
    ]


def _count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second, strict=False)))


def _is_closer_context(actual: _Context, other: _Context, original: _Context) -> bool:
    """Return whether `actual` shares more context words with `other`, and fewer on neither side."""
    gains = [
        _count_common_prefix(words, other_words) - _count_common_prefix(words, original_words)
        for words, other_words, original_words in zip(actual.words, other.words, original.words, strict=True)
    ]
    return min(gains) >= 0 and max(gains) > 0

"""Cuts a text's tokens into the sentences that are encoded, each on its own.

LaBSE was trained on sentences, and a sentence that several systems share is then encoded once.
"""

import itertools
from collections.abc import Sequence

import regex

MIN_TOKENS = 6
MAX_TOKENS = 128

# A full stop after a number or a short word is more often an ordinal or an abbreviation.
_BOUNDARY = regex.compile(
    r"""(?: (?: (?<= [\p{L}\p{M}]{3} | [\p{Pe}\p{Pf}"“%] ) \.+ | [!?।॥۔؟]+ ) [\p{Pe}\p{Pf}"'“]* \s+ (?!\p{Ll})
          | [。！？]+ [\p{Pe}\p{Pf}]* )""",
    regex.VERBOSE,
)


def find_sentence_ranges(text: str, offsets: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return ranges of tokens that cover all of them, given each token's character offsets."""
    cuts = [0]
    if len(offsets) >= 2 * MIN_TOKENS:
        boundaries = {match.end() for match in _BOUNDARY.finditer(text)}
        for index in range(MIN_TOKENS, len(offsets) - MIN_TOKENS + 1):
            if offsets[index][0] in boundaries and index - cuts[-1] >= MIN_TOKENS:
                cuts.append(index)
    ranges: list[tuple[int, int]] = []
    for start, end in itertools.pairwise([*cuts, len(offsets)]):
        range_count = -((start - end) // MAX_TOKENS)
        ranges += [
            (start + (end - start) * index // range_count, start + (end - start) * (index + 1) // range_count)
            for index in range(range_count)
        ]
    return ranges

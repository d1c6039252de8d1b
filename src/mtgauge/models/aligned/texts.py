"""The aligned model's input before encoding: tokens, their lexical features and character n-grams."""

import bisect
import functools
import math
import re
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.encoders.labse import Labse
from mtgauge.encoders.wordpiece import UNKNOWN
from mtgauge.models.sentences import find_sentence_ranges

Sentence = tuple[int, ...]

TRAITS = 9
CONTINUES = 1
"""The column of `Text.traits` that is 1 for a token that is not its word's first."""
_SENTENCE_START, _IS_NEGATION = 0, 8
_NGRAM_ORDER = 4
_NUMBER = re.compile(r"[0-9]+(?:[.,' ][0-9]{3}(?![0-9]))*")
_CHANGED_NUMBER, _LONE_NEGATION = -2.0, -1.0
_NEGATIONS = tomllib.loads(Path(__file__).with_name("negations.toml").read_text(encoding="utf-8"))
NEGATION = regex.compile(
    r"\b\L<words>\b|\L<parts>",
    regex.IGNORECASE,
    **{kind: entries.split() for kind, entries in _NEGATIONS.items()},
)


@dataclass(frozen=True, slots=True)
class Text:
    offsets: Sequence[tuple[int, int]]
    sentences: Sequence[Sentence]
    """All the token ids, in the sequences that are encoded."""
    symbols: NDArray[np.int64]
    """Equal for equal tokens. Unknown tokens share one id, so their symbols are negative and by spelling."""
    traits: NDArray[np.float32]
    """(tokens, TRAITS)"""
    grams: NDArray[np.int64]
    """A hash of each run of `_GRAM` lower-case characters of the tokens, ignoring spaces."""
    gram_tokens: NDArray[np.intp]
    """The token at the centre of each run."""
    numbers: Sequence[tuple[str, slice]]
    """The digits of each number, less leading zeros and thousands separators, and its tokens."""

    def __len__(self) -> int:
        return len(self.symbols)

    def find_shared_tokens(self, other: Text) -> NDArray[np.bool_]:
        """Return, for each token, whether the other text has it too."""
        other_symbols = set(other.symbols.tolist())
        return np.array([symbol in other_symbols for symbol in self.symbols.tolist()], bool)

    def compare_spelling(self, other: Text) -> NDArray[np.float32]:
        """Return, for each token, the fraction of its character n-grams that occur in `other`.

        The encoder barely distinguishes numbers, so a number's tokens all get 1 or 0, or `_CHANGED_NUMBER`
        if `other` has a different number instead. A negation gets `_LONE_NEGATION` if `other` has none.
        """
        if not len(other):
            return np.zeros(len(self), np.float32)
        other_ngrams = np.sort(other.grams)
        is_shared = other_ngrams[np.searchsorted(other_ngrams[:-1], self.grams)] == self.grams
        counts = np.bincount(self.gram_tokens, minlength=len(self))
        fractions = (np.bincount(self.gram_tokens, is_shared, len(self)) / np.maximum(counts, 1)).astype(
            np.float32
        )
        if self.numbers:
            number_counts, other_counts = (
                Counter(digits for digits, _ in text.numbers) for text in (self, other)
            )
            unmatched, missing = (
                number_counts - other_counts,
                _CHANGED_NUMBER if other_counts - number_counts else 0.0,
            )
            for digits, tokens in self.numbers:
                fractions[tokens] = missing if digits in unmatched else 1.0
        if not other.traits[:, _IS_NEGATION].any():
            fractions[self.traits[:, _IS_NEGATION] > 0] = _LONE_NEGATION
        return fractions


def read_texts(labse: Labse, strings: Iterable[str]) -> dict[str, Text]:
    """Return a `Text` for each of the normalised `strings`."""
    distinct = list(dict.fromkeys(strings))
    return {
        string: _build_text(string, encoding.ids, encoding.offsets, encoding.tokens)
        for string, encoding in zip(distinct, labse.tokenise_texts(distinct), strict=True)
    }


def _build_text(string: str, ids: list[int], offsets: list[tuple[int, int]], tokens: list[str]) -> Text:
    ranges = find_sentence_ranges(string, offsets)
    spellings = [string[start:end] for start, end in offsets]
    symbols = [
        -1 - zlib.crc32(spelling.encode()) if token == UNKNOWN else token
        for token, spelling in zip(ids, spellings, strict=True)
    ]
    traits = np.array(list(map(_compute_traits, ids, tokens, strict=True)), np.float32).reshape(-1, TRAITS)
    traits[[start for start, _ in ranges], _SENTENCE_START] = 1
    for negation in NEGATION.finditer(string):
        traits[_find_token_range(negation.span(), offsets), _IS_NEGATION] = 1
    lowered = [spelling.lower() for spelling in spellings]
    padded = " " * (_NGRAM_ORDER // 2) + "".join(lowered) + " " * (_NGRAM_ORDER - 1 - _NGRAM_ORDER // 2)
    characters = np.frombuffer(padded.encode("utf-32-le"), np.uint32).astype(np.int64)
    grams = np.convolve(characters, 1009 ** np.arange(_NGRAM_ORDER), "valid") if ids else characters[:0]
    gram_tokens = np.repeat(np.arange(len(ids)), list(map(len, lowered)))
    sentences = [tuple(ids[start:end]) for start, end in ranges]
    return Text(
        offsets,
        sentences,
        np.array(symbols, np.int64),
        traits,
        grams,
        gram_tokens,
        _find_numbers(string, offsets),
    )


def _find_numbers(string: str, offsets: Sequence[tuple[int, int]]) -> list[tuple[str, slice]]:
    return [
        (re.sub("[^0-9]", "", number[0]).lstrip("0"), _find_token_range(number.span(), offsets))
        for number in _NUMBER.finditer(string)
    ]


def _find_token_range(span: tuple[int, int], offsets: Sequence[tuple[int, int]]) -> slice:
    return slice(
        bisect.bisect_right(offsets, span[0], key=lambda token: token[1]),
        bisect.bisect_left(offsets, span[1], key=lambda token: token[0]),
    )


@functools.lru_cache(maxsize=100_000)
def _compute_traits(token_id: int, token: str) -> tuple[float, ...]:
    """Columns `_SENTENCE_START` and `_IS_NEGATION` depend on the context, and are left at 0."""
    piece = token.removeprefix("##") if token_id != UNKNOWN else ""
    return (
        0.0,
        piece != token and token_id != UNKNOWN,
        token_id == UNKNOWN,
        piece[:1].isupper(),
        any(map(str.isdigit, piece)),
        len(piece) == 1 and piece == token and not piece.isalnum(),
        math.log1p(len(piece)) - 1.3,
        # LaBSE's vocabulary lists its characters, then its other tokens from the most frequent.
        math.log(max(token_id - 14_950, 30)) / 3 - 3,
        0.0,
    )

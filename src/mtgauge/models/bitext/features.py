"""The network's input: for each token, what it is and how well the other text matches it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.encoders.bert import IdArray, States
from mtgauge.encoders.labse import Labse
from mtgauge.encoders.wordpiece import UNKNOWN

FEATURE_COUNT = 22
_MAX_WINDOW_TOKENS = 256
"""Matching is quadratic, so longer pairs are split into windows."""
_FIRST_MULTICHARACTER_ID = 14_978
"""LaBSE's vocabulary lists single characters, then the other pieces by descending frequency."""
_PIECE_CLASSES = [
    regex.compile(pattern)
    for pattern in (r"##.", r"\p{P}$", r"\p{Sentence_Terminal}$", r"(##)?\d", r"\p{Lu}", r"\p{Han}")
]
# WordPiece maps a word of over 100 characters to the unknown token, and Thai has no spaces between words.
_LONG_WORD = regex.compile(r"\S{90}(?=\S)")
_THAI_OR_LAO = regex.compile(r"[\p{Thai}\p{Lao}]{2}")
_FINAL_PUNCTUATION = regex.compile(r"(?r)(?<=\P{P})\p{P}+$")


@dataclass(frozen=True, slots=True)
class _Vocabulary:
    """The distinct tokens of some texts. Each array has one row per token."""

    vectors: NDArray[np.int8]
    inverse_norms: States
    properties: States


def compute_features(pairs: Sequence[tuple[str, str]]) -> Iterator[list[tuple[States, States]]]:
    """Yield, for each pair of normalised texts, the two (tokens, FEATURE_COUNT) arrays of each window."""
    labse = Labse.get_shared()
    encodings = labse.tokenise_texts([text for pair in pairs for text in _prepare_pair(*pair)])
    pieces = {UNKNOWN: "[UNK]"}
    for encoding in encodings:
        pieces.update(zip(encoding.ids, encoding.tokens, strict=True))
    ids = np.array(sorted(pieces))
    vocabulary = _build_vocabulary(ids, [pieces[id] for id in ids.tolist()], labse.read_word_embeddings(ids))
    sequences = [np.searchsorted(ids, encoding.ids or [UNKNOWN]) for encoding in encodings]
    for first, second in zip(sequences[::2], sequences[1::2], strict=True):
        window_count = -(-max(len(first), len(second)) // _MAX_WINDOW_TOKENS)
        windows = zip(_split_tokens(first, window_count), _split_tokens(second, window_count), strict=True)
        yield [_match_tokens(vocabulary, *window) for window in windows]


def _prepare_pair(*texts: str) -> list[str]:
    # These scripts end a sentence with no mark, which elsewhere is evidence of truncation.
    if any(map(_THAI_OR_LAO.search, texts)):
        texts = tuple(_FINAL_PUNCTUATION.sub("", text) for text in texts)
    return [_LONG_WORD.sub(r"\g<0> ", text) if len(text) > 90 else text for text in texts]


def _split_tokens(tokens: IdArray, window_count: int) -> list[IdArray]:
    """Return non-empty windows, which repeat tokens if there are fewer than `window_count`."""
    bounds = [len(tokens) * index // window_count for index in range(window_count + 1)]
    return [tokens[start : max(end, start + 1)] for start, end in pairwise(bounds)]


def _build_vocabulary(ids: IdArray, pieces: Sequence[str], vectors: NDArray[np.int8]) -> _Vocabulary:
    is_character = ids < _FIRST_MULTICHARACTER_ID
    rarity = np.where(is_character, 0, np.log(np.maximum(ids - _FIRST_MULTICHARACTER_ID, 0) / 100 + 1) / 8)
    lengths = np.log([len(piece.removeprefix("##")) or 1 for piece in pieces]) / 2
    classes = [[bool(pattern.match(piece)) for piece in pieces] for pattern in _PIECE_CLASSES]
    properties = np.stack([rarity, lengths, is_character, ids == UNKNOWN, *classes], 1).astype(np.float32)
    squared_norms = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)
    return _Vocabulary(vectors, (ids != UNKNOWN) / np.sqrt(squared_norms), properties)


def _match_tokens(vocabulary: _Vocabulary, first: IdArray, second: IdArray) -> tuple[States, States]:
    # Sums of these integer products are exact in float32. BLAS would start threads for each small product.
    first_vectors, second_vectors = (vocabulary.vectors[side].astype(np.float32) for side in (first, second))
    cosines = np.einsum("ik,jk->ij", first_vectors, second_vectors)
    cosines *= vocabulary.inverse_norms[first, None] * vocabulary.inverse_norms[second]
    # The pieces of a name or a compound match in sequence.
    padded = np.zeros((len(first) + 2, len(second) + 2), np.float32)
    padded[1:-1, 1:-1] = cosines
    bigrams = np.minimum(cosines, np.maximum(padded[:-2, :-2], padded[2:, 2:]))
    first_properties, second_properties = vocabulary.properties[first], vocabulary.properties[second]
    return (
        _describe_tokens(cosines, bigrams, first_properties, second_properties),
        _describe_tokens(cosines.T, bigrams.T, second_properties, first_properties),
    )


def _describe_tokens(
    cosines: States, bigrams: States, properties: States, other_properties: States
) -> States:
    """`cosines` and `bigrams` have a row per token of this text and a column per token of the other."""
    row_count, column_count = cosines.shape
    partners, ranked = cosines.argmax(1), np.sort(cosines, 1)
    best, positions = ranked[:, -1], (np.arange(row_count) + 0.5) / row_count
    partner_positions = (partners + 0.5) / column_count
    columns = [
        4 * np.minimum(best, 0.6),
        best > 0.999,  # The same token.
        4 * np.minimum(ranked[:, -min(2, column_count)], 0.6),
        10 * ranked[:, column_count // 2],
        4 * np.minimum(bigrams.max(1), 0.6),
        4 * np.minimum(cosines.max(0)[partners] - best, 0.4),
        cosines.argmax(0)[partners] == np.arange(row_count),
        positions,
        partner_positions,
        2 * np.abs(positions - partner_positions),
    ]
    return np.concatenate(
        [np.array(columns).T, properties, other_properties[partners, :2]], 1, dtype=np.float32
    )

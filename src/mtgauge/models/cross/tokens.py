"""Tokenises texts and builds the network's input, for scoring and for training."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtgauge.data.segments import Side
from mtgauge.encoders.xlm_roberta import END, START, UNKNOWN, load_tokenizer

SIDES: tuple[Side, ...] = ("hypothesis", "source", "reference")
"""In input order. A side's index is its segment type."""
POSITION_COUNT = 512
TOKEN_COLUMN, POSITION_COLUMN, SEGMENT_COLUMN = range(3)

IntArray = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class TokenisedText:
    text: str
    ids: NDArray[np.int32]
    offsets: NDArray[np.int32]
    """(tokens, 2): each token's span in `text`, without a leading space."""

    def __len__(self) -> int:
        return len(self.ids)


class TextTokenizer:
    def __init__(self, path: Path) -> None:
        self._tokenizer = load_tokenizer(path)
        self._control_ids = list(self._tokenizer.get_added_tokens_decoder())

    def get_vocabulary(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    def tokenise_texts(self, texts: Iterable[str]) -> dict[str, TokenisedText]:
        distinct = list(dict.fromkeys(texts))
        encodings = self._tokenizer.encode_batch(distinct, add_special_tokens=False)
        result = {}
        for text, encoding in zip(distinct, encodings, strict=True):
            ids = np.array(encoding.ids, np.int32)
            if "<" in text:  # A literal "</s>" in a text must not act as a separator.
                ids[np.isin(ids, self._control_ids)] = UNKNOWN
            offsets = [(start + text.startswith(" ", start, end), end) for start, end in encoding.offsets]
            result[text] = TokenisedText(text, ids, np.array(offsets, np.int32).reshape(-1, 2))
        return result


def build_sequence(token_ids: Iterable[NDArray[np.int32] | None]) -> IntArray:
    """Return (length, 3) token ids, positions and segment types of `<s> hyp </s></s> src </s></s> ref </s>`.

    `token_ids` is in the order of `SIDES`, with None for an absent text. Positions continue across
    texts, and restart at 0 for a text that would pass `POSITION_COUNT`.
    """
    blocks, position = [], 0
    for segment_type, ids in enumerate(token_ids):
        if ids is None:
            continue
        length = len(ids) + 2
        position = position if position + length <= POSITION_COUNT else 0
        block = np.full((length, 3), END, np.int64)
        block[1:-1, TOKEN_COLUMN] = ids
        block[:, POSITION_COLUMN] = np.arange(position, position + length)
        block[:, SEGMENT_COLUMN] = segment_type
        blocks.append(block)
        position += length
    blocks[0][0, TOKEN_COLUMN] = START
    return np.concatenate(blocks)


def get_text_indices(sequence: IntArray, side: Side) -> NDArray[np.intp]:
    """Return the rows of `sequence` that hold the tokens of `side`, without its separators."""
    return np.flatnonzero(sequence[:, SEGMENT_COLUMN] == SIDES.index(side))[1:-1]

"""Clipped n-gram matches between all pairs of a list of texts, with each text's n-grams extracted once.

The k-th occurrence of an n-gram in a text is one feature. A pair's clipped match count is then the size of
the intersection of two sets of features, which are stored as bits.
"""

import numpy as np
from numpy.typing import NDArray

from mtgauge.data.arrays import BoolArray, IndexArray
from mtgauge.metrics.lexical.ngrams import count_ngrams
from mtgauge.metrics.lexical.packing import IntArray, PackedArray

_BLOCK_WORDS = 2**16
"""The size of an intermediate array, which should stay in the CPU cache."""


class NgramSets:
    def __init__(self, tokens: PackedArray, order: int) -> None:
        self.lengths = tokens.lengths
        self.ngram_counts = count_ngrams(self.lengths, order)
        text_count = len(tokens)
        texts = np.repeat(np.arange(text_count), self.lengths)
        starts = np.arange(len(texts))
        ngram_ids = symbols = np.unique(tokens.symbols[: len(texts)], return_inverse=True)[1]
        bit_sets = []
        for offset in range(order):
            if offset:
                is_in_text = starts + offset < tokens.offsets[texts + 1]
                starts, texts = starts[is_in_text], texts[is_in_text]
                ngram_ids = ngram_ids[is_in_text] * len(symbols) + symbols[starts + offset]
            keys = ngram_ids * text_count + texts
            permutation = np.argsort(keys)
            starts, texts = starts[permutation], texts[permutation]
            # An n-gram's new id is the index of its first occurrence in this order, which keeps `keys` small.
            ngram_ids = _find_run_starts(ngram_ids[permutation])
            occurrences = np.arange(len(keys)) - _find_run_starts(keys[permutation])
            bit_sets.append(_pack_shared_features(ngram_ids + occurrences, texts, text_count))
        self._bits = np.vstack(bit_sets)
        self._order_starts = np.cumsum([0, *map(len, bit_sets[:-1])])

    def count_matches(self, indices: IndexArray) -> IntArray:
        """Return the matches of the texts at `indices` with every text: (len(indices), texts, order)."""
        matches = np.empty((len(self._order_starts), len(indices), len(self.lengths)), np.int32)
        step = max(1, _BLOCK_WORDS // self._bits.size)
        for start in range(0, len(indices), step):
            rows = slice(start, start + step)
            counts = np.bitwise_count(self._bits[:, indices[rows], None] & self._bits[:, None])
            for order_matches, words in zip(matches, np.split(counts, self._order_starts[1:]), strict=True):
                words.sum(axis=0, out=order_matches[rows])
        matches[:, np.arange(len(indices)), indices] = self.ngram_counts[indices].T
        return np.moveaxis(matches, 0, -1)


def _find_run_starts(values: IndexArray) -> IndexArray:
    """Return, for each of the sorted `values`, the index of the first that equals it."""
    indices = np.arange(len(values))
    indices[1:] *= values[1:] != values[:-1]
    return np.maximum.accumulate(indices)


def _pack_shared_features(features: IndexArray, texts: IndexArray, text_count: int) -> NDArray[np.uint64]:
    """Return (words, texts) bits. A feature of a single text is left out, since it matches no other text."""
    is_shared: BoolArray = np.bincount(features) > 1
    selected = is_shared[features]
    bit_indices = (np.cumsum(is_shared) - 1)[features[selected]]
    bits = np.zeros((np.count_nonzero(is_shared) // 64 + 1) * text_count, np.uint64)
    # A text has each feature once, so addition sets bits, and NumPy has a fast loop for it.
    masks = np.uint64(1) << (bit_indices & 63).astype(np.uint64)
    np.add.at(bits, (bit_indices >> 6) * text_count + texts[selected], masks)
    return bits.reshape(-1, text_count)

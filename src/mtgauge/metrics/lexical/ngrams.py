# cython: infer_types=True
"""Clipped n-gram match counts for BLEU, chrF and Rekha.

An n-gram is identified by the hash slot of its first n - 1 symbols and by its last symbol. That pair fits
one 64-bit key, so the counts are exact and an n-gram costs one look-up whatever its order.
"""

import cython
import numpy as np

from mtgauge.metrics.lexical.packing import IntArray, PackedArray, get_address


def count_clipped_matches(texts: PackedArray, hypotheses: IntArray, bounds: IntArray, order: int) -> IntArray:
    """Return the match counts for n = 1..order, with shape (rows, order).

    Row `i` compares text `hypotheses[i]` with texts `bounds[i]` up to `bounds[i + 1]`. An n-gram
    counts at most as often as it occurs in any one of those references.
    """
    matches = np.zeros((len(hypotheses), order), np.int32)
    counter: _NgramCounter = _NgramCounter(texts, hypotheses, bounds, order)
    hypothesis, first, matched = _to_pointer(hypotheses), _to_pointer(bounds), _to_pointer(matches)
    row_count: cython.Py_ssize_t = len(hypotheses)
    with cython.nogil:
        for row in range(row_count):
            counter.count_matches(hypothesis[row], first[row], first[row + 1], matched, row * counter.order)
    return matches


def count_ngrams(lengths: IntArray, order: int) -> IntArray:
    """Return the n-gram counts of texts with these `lengths`, with shape (texts, order)."""
    return np.maximum(lengths[:, None] - np.arange(order, dtype=np.int32), 0)


@cython.cfunc
def _to_pointer(array: IntArray) -> cython.p_int:
    return cython.cast(cython.p_int, cython.cast(cython.size_t, get_address(array)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_table_bits(length: cython.Py_ssize_t) -> cython.int:
    # A low load factor helps branch prediction, but only while the table fits in the CPU cache.
    min_size: cython.Py_ssize_t = max(min(8 * length, 1 << 15), 2 * length)
    bits: cython.int = 4
    while (1 << bits) < min_size:
        bits += 1
    return bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(
    keys: cython.p_ulonglong, counts: cython.p_int, bits: cython.int, prefix: cython.uint, symbol: cython.uint
) -> cython.int:
    """Return the n-gram's slot or, if it is absent, the empty slot for it. Store the key in either case."""
    key: cython.ulonglong = cython.cast(cython.ulonglong, prefix) << 32 | symbol
    multiplier: cython.ulonglong = 0x9E3779B97F4A7C15
    slot: cython.int = cython.cast(cython.int, key * multiplier >> (64 - bits))
    # One branch instead of two: occupancy is unpredictable, but a collision is rare.
    while (counts[slot] != 0) & (keys[slot] != key):
        slot = (slot + 1) & ((1 << bits) - 1)
    keys[slot] = key
    return slot


@cython.final
@cython.cclass
class _NgramCounter:
    """A hash table of one hypothesis's n-grams of one order, emptied after each use."""

    arrays: object
    order: cython.int
    symbols: cython.p_int
    offsets: cython.p_int
    keys: cython.p_ulonglong
    counts: cython.p_int  # the count of the slot's n-gram in the hypothesis; 0 for an empty slot
    unmatched: cython.p_int  # the part of that count which the current reference has not matched
    min_unmatched: cython.p_int  # the minimum of `unmatched` over the references
    slots: cython.p_int  # for each position of the hypothesis, the slot of the n-gram that starts there
    reference_slots: cython.p_int

    def __init__(self, texts: PackedArray, hypotheses: IntArray, bounds: IntArray, order: int) -> None:
        max_length = int(texts.lengths[hypotheses].max(initial=0))
        # Padding, because rows a power of two apart map to the same cache sets.
        table = np.zeros((5, (1 << _compute_table_bits(max_length)) + 208), np.int32)
        slots = np.empty(max_length, np.int32)
        reference_slots = np.empty(np.diff(texts.offsets[bounds]).max(initial=0), np.int32)
        self.arrays = (texts, table, slots, reference_slots)
        self.order = order
        self.symbols, self.offsets = _to_pointer(texts.symbols), _to_pointer(texts.offsets)
        self.keys = cython.cast(cython.p_ulonglong, _to_pointer(table))
        self.counts, self.unmatched = _to_pointer(table[2]), _to_pointer(table[3])
        self.min_unmatched = _to_pointer(table[4])
        self.slots, self.reference_slots = _to_pointer(slots), _to_pointer(reference_slots)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_matches(
        self,
        text: cython.int,
        first: cython.int,
        end: cython.int,
        matches: cython.p_int,
        output_offset: cython.Py_ssize_t,
    ) -> cython.void:
        symbols, offsets, keys, slots = self.symbols, self.offsets, self.keys, self.slots
        counts, unmatched = self.counts, self.unmatched
        min_unmatched, reference_slots = self.min_unmatched, self.reference_slots
        start: cython.Py_ssize_t = offsets[text]
        length: cython.Py_ssize_t = offsets[text + 1] - start
        origin: cython.Py_ssize_t = offsets[first]
        bits: cython.int = _compute_table_bits(length)
        i: cython.Py_ssize_t
        n: cython.Py_ssize_t
        for i in range(length):
            slots[i] = 0
        for i in range(offsets[end] - origin):
            reference_slots[i] = 0
        for n in range(self.order):
            for i in range(length - n):
                slot = _find_slot(keys, counts, bits, slots[i], symbols[start + i + n])
                slots[i] = slot
                counts[slot] = unmatched[slot] = min_unmatched[slot] = counts[slot] + 1
            matched: cython.int = 0
            for reference in range(first, end):
                # An n-gram absent from the hypothesis gets an empty slot, which is the prefix of no key.
                for i in range(offsets[reference] - origin, offsets[reference + 1] - origin - n):
                    slot = _find_slot(keys, counts, bits, reference_slots[i], symbols[origin + i + n])
                    reference_slots[i] = slot
                    remaining, minimum = unmatched[slot] - 1, min_unmatched[slot]
                    is_match: cython.int = (remaining < minimum) & (minimum > 0)
                    unmatched[slot], min_unmatched[slot] = remaining, minimum - is_match
                    matched += is_match
                if reference + 1 < end:
                    for i in range(length - n):
                        unmatched[slots[i]] = counts[slots[i]]
            for i in range(length - n):
                counts[slots[i]] = min_unmatched[slots[i]] = 0
            matches[output_offset + n] = matched
            if matched == 0:
                break

# cython: infer_types=True
"""A single-pass tokeniser over code points, driven by a table of character classes."""

import cython
import numpy as np

from mtgauge.metrics.lexical.packing import IntArray, PackedArray, get_address

LETTER, SPACE, DIGIT, SYMBOL, PUNCTUATION, DASH, EDGE = range(7)
"""A SYMBOL is always a token. PUNCTUATION is one unless digits surround it, and a DASH is one after a
digit. An EDGE is one at the end of a word, or else at its start."""

_SPACE = cython.declare(cython.int, SPACE)
_DIGIT = cython.declare(cython.int, DIGIT)
_SYMBOL = cython.declare(cython.int, SYMBOL)
_PUNCTUATION = cython.declare(cython.int, PUNCTUATION)
_DASH = cython.declare(cython.int, DASH)
_EDGE = cython.declare(cython.int, EDGE)


@cython.cfunc
def _to_pointer(array: IntArray) -> cython.p_int:
    return cython.cast(cython.p_int, cython.cast(cython.size_t, get_address(array)))


def drop_spaces(texts: PackedArray, classes: IntArray) -> PackedArray:
    result = PackedArray(np.empty_like(texts.symbols), np.zeros_like(texts.offsets))
    points, offsets, class_of = _to_pointer(texts.symbols), _to_pointer(texts.offsets), _to_pointer(classes)
    output, ends = _to_pointer(result.symbols), _to_pointer(result.offsets)
    item_count: cython.Py_ssize_t = len(texts)
    size: cython.int = 0
    with cython.nogil:
        for text in range(item_count):
            for i in range(offsets[text], offsets[text + 1]):
                output[size] = points[i]
                size += class_of[points[i]] != _SPACE
            ends[text + 1] = size
    return result


def find_tokens(
    texts: PackedArray, classes: IntArray, is_padded: cython.bint
) -> tuple[PackedArray, IntArray]:
    """Return the tokens' start offsets in `texts.symbols`, packed by text, and their end offsets.

    The boundaries of a text count as spaces if `is_padded`, and otherwise as digits.
    """
    tokens = PackedArray(np.empty(len(texts.symbols) + 1, np.int32), np.zeros_like(texts.offsets))
    token_ends = np.empty_like(tokens.symbols)
    points, offsets, class_of = _to_pointer(texts.symbols), _to_pointer(texts.offsets), _to_pointer(classes)
    starts, ends, bounds = _to_pointer(tokens.symbols), _to_pointer(token_ends), _to_pointer(tokens.offsets)
    item_count: cython.Py_ssize_t = len(texts)
    boundary_class: cython.int = _SPACE if is_padded else _DIGIT
    size: cython.int = 0
    with cython.nogil:
        for text in range(item_count):
            start, end = offsets[text], offsets[text + 1]
            word_start, last_split = start, start - 2
            for i in range(start, end):
                char_class = class_of[points[i]]
                if char_class == 0 or char_class == _DIGIT:
                    continue
                if char_class != _SPACE and char_class != _SYMBOL:
                    before = class_of[points[i - 1]] if i > start else boundary_class
                    after = class_of[points[i + 1]] if i + 1 < end else boundary_class
                    if char_class == _PUNCTUATION:
                        # mteval matches a mark together with the character before it, and matches never
                        # overlap: in a run of marks, every second one depends only on what follows.
                        if before != _DIGIT and last_split != i - 1:
                            last_split = i
                        elif after == _DIGIT:
                            continue
                    elif char_class == _DASH:
                        if before != _DIGIT or i == start:
                            continue
                    elif after != _SPACE and (before != _SPACE or _ends_in_edge(points, class_of, i, end)):
                        continue
                starts[size], ends[size] = word_start, i
                size += word_start < i
                starts[size], ends[size] = i, i + 1
                size += char_class != _SPACE
                word_start = i + 1
            starts[size], ends[size] = word_start, end
            size += word_start < end
            bounds[text + 1] = size
    return tokens, token_ends


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _ends_in_edge(
    points: cython.p_int, class_of: cython.p_int, i: cython.int, end: cython.int
) -> cython.bint:
    while i + 1 < end and class_of[points[i + 1]] != _SPACE:
        i += 1
    return class_of[points[i]] == _EDGE


def compute_token_ids(texts: PackedArray, classes: IntArray, is_padded: cython.bint) -> PackedArray:
    """Return token ids. Two ids are equal if and only if the tokens are."""
    tokens, token_ends = find_tokens(texts, classes, is_padded)
    item_count: cython.int = tokens.offsets[len(tokens)]
    bits: cython.int = int(2 * item_count + 1).bit_length()
    table, result = np.full(1 << bits, -1, np.int32), np.empty(item_count, np.int32)
    points, starts, ends = _to_pointer(texts.symbols), _to_pointer(tokens.symbols), _to_pointer(token_ends)
    first_token, ids = _to_pointer(table), _to_pointer(result)
    multiplier: cython.ulonglong = 0x9E3779B97F4A7C15
    with cython.nogil:
        for token in range(item_count):
            start, end = starts[token], ends[token]
            digest: cython.ulonglong = 1
            for i in range(start, end):
                digest = (digest + cython.cast(cython.uint, points[i])) * multiplier
            slot: cython.int = cython.cast(cython.int, digest >> (64 - bits))
            while first_token[slot] >= 0 and not _is_same_token(
                points, start, end, starts[first_token[slot]], ends[first_token[slot]]
            ):
                slot = (slot + 1) & ((1 << bits) - 1)
            if first_token[slot] < 0:
                first_token[slot] = token
            ids[token] = first_token[slot]
    return PackedArray(result, tokens.offsets)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_same_token(
    points: cython.p_int, start: cython.int, end: cython.int, other: cython.int, other_end: cython.int
) -> cython.bint:
    if end - start != other_end - other:
        return False
    difference: cython.int = 0
    for i in range(end - start):
        difference |= points[start + i] ^ points[other + i]
    return difference == 0

# cython: infer_types=True
"""One-to-one word matching: exact n-grams first, then an optimal matching of the remaining words.

The input is one packed array: all hypotheses, then their references in the same order. A word is identified
by its position in that array.
"""

import math
from typing import Any

import cython
import numpy as np
from numpy.typing import NDArray

from mtgauge.metrics.lexical.packing import IntArray, PackedArray
from mtgauge.metrics.rekha.vocabulary import MAX_OPPOSITES, Vocabulary

COSINE_SCALE = 10_000
"""Similarities are fixed-point integers with this scale, so that sums and ties are exact."""


@cython.cfunc
def _to_pointer(array: NDArray[Any]) -> cython.p_int:
    return cython.cast(cython.p_int, cython.cast(cython.size_t, array.ctypes.data))


@cython.cfunc
def _to_long_pointer(array: NDArray[Any]) -> cython.p_longlong:
    return cython.cast(cython.p_longlong, cython.cast(cython.size_t, array.ctypes.data))


def match_exact_words(texts: PackedArray, order: int) -> tuple[IntArray, IntArray]:
    """Return each word's partner or -1, and its n-gram order. Longer n-grams match first, then leftmost."""
    partners, orders = np.full_like(texts.symbols, -1), np.zeros_like(texts.symbols)
    # A linked list per word id holds its reference positions, so a search skips other words.
    heads = np.full(texts.symbols.max(initial=0) + 1, -1, np.int32)
    links = np.empty_like(texts.symbols)
    words, offsets = _to_pointer(texts.symbols), _to_pointer(texts.offsets)
    partner, output = _to_pointer(partners), _to_pointer(orders)
    head, link = _to_pointer(heads), _to_pointer(links)
    pair_count: cython.int = len(texts) // 2
    max_order: cython.int = order
    i: cython.int
    j: cython.int
    n: cython.int
    run: cython.int
    for pair in range(pair_count):
        end, reference_end = offsets[pair + 1], offsets[pair_count + pair + 1]
        for j in range(reference_end - 1, offsets[pair_count + pair] - 1, -1):
            link[j], head[words[j]] = head[words[j]], j
        for n in range(max_order, 0, -1):
            for i in range(offsets[pair], end - n + 1):
                j = head[words[i]]
                while j >= 0 and partner[i] < 0:
                    run = 0
                    while (
                        i + run < end
                        and j + run < reference_end
                        and words[i + run] == words[j + run]
                        and partner[i + run] < 0
                        and partner[j + run] < 0
                    ):
                        run += 1
                    # A longer run consists of overlapping n-grams, and the paper removes the words of all.
                    for step in range(run if run >= n else 0):
                        partner[i + step], partner[j + step] = j + step, i + step
                        output[i + step] = output[j + step] = n
                    j = link[j]
        for j in range(offsets[pair_count + pair], reference_end):
            head[words[j]] = -1
    return partners, orders


@cython.final
@cython.cclass
class Assignment:
    """A maximum-weight matching of a sparse bipartite graph, by shortest augmenting paths.

    Row `r`'s edges are those from `first[r]` up to `last[r]`; rows may share them, or stay unmatched.
    """

    arrays: object
    edge_arrays: object
    capacity: cython.Py_ssize_t
    column: cython.p_longlong  # by edge, as are the next two
    weight: cython.p_longlong
    similarity: cython.p_longlong
    first: cython.p_longlong  # by row, as are the next three
    last: cython.p_longlong
    matched_edge: cython.p_longlong  # the row's edge in the matching, or -1
    profit: cython.p_longlong  # dual variables: profit[row] + price[column] is at least each edge's weight
    price: cython.p_longlong  # by column, as are the rest
    matched_row: cython.p_longlong
    distance: cython.p_longlong  # -1 until the search reaches the column
    via_row: cython.p_longlong
    via_edge: cython.p_longlong
    reached: cython.p_longlong  # the columns that the search has settled, then the others that it has reached

    def __init__(self, size: int) -> None:
        self.arrays = a = np.full((10, size + 1), -1, np.int64)
        self.first, self.last = _to_long_pointer(a[0]), _to_long_pointer(a[1])
        self.matched_edge, self.profit = _to_long_pointer(a[2]), _to_long_pointer(a[3])
        self.price, self.matched_row = _to_long_pointer(a[4]), _to_long_pointer(a[5])
        self.distance = _to_long_pointer(a[6])
        self.via_row, self.via_edge = _to_long_pointer(a[7]), _to_long_pointer(a[8])
        self.reached = _to_long_pointer(a[9])
        self.edge_arrays = np.empty((3, 0), np.int64)
        self.capacity = 0

    @cython.cfunc
    def reserve_edges(self, edge_count: cython.Py_ssize_t) -> cython.void:
        if edge_count > self.capacity:
            resized = np.empty((3, 2 * edge_count), np.int64)
            resized[:, : self.capacity] = self.edge_arrays
            self.edge_arrays, self.capacity = resized, 2 * edge_count
            self.column, self.weight = _to_long_pointer(resized[0]), _to_long_pointer(resized[1])
            self.similarity = _to_long_pointer(resized[2])

    @cython.cfunc
    def solve_matching(self, rows: cython.int, columns: cython.int) -> cython.void:
        for column in range(columns):
            self.price[column], self.matched_row[column] = 0, -1
        for row in range(rows):
            self.matched_edge[row], self.profit[row] = -1, 0
            for edge in range(self.first[row], self.last[row]):
                self.profit[row] = max(self.profit[row], self.weight[edge] - self.price[self.column[edge]])
            if self.profit[row] > 0:
                self.augment_matching(row)

    @cython.cfunc
    def augment_matching(self, start: cython.longlong) -> cython.void:
        """Find the minimum-cost path, by Dijkstra's algorithm, to a free column or to a row to unmatch."""
        distance, reached = self.distance, self.reached
        count: cython.int = 0
        settled: cython.int = 0
        path_length: cython.longlong = 0
        free_column: cython.longlong = -1
        row, dropped_row, cost = start, start, self.profit[start]
        while True:
            for edge in range(self.first[row], self.last[row]):
                column = self.column[edge]
                length = path_length + self.profit[row] + self.price[column] - self.weight[edge]
                if distance[column] < 0:
                    reached[count] = column
                    count += 1
                elif length >= distance[column]:
                    continue
                distance[column], self.via_row[column], self.via_edge[column] = length, row, edge
                if self.matched_row[column] < 0 and length < cost:
                    free_column, cost = column, length
            nearest: cython.int = settled
            for index in range(settled, count):
                if distance[reached[index]] < distance[reached[nearest]]:
                    nearest = index
            if settled == count or distance[reached[nearest]] >= cost:
                break
            reached[settled], reached[nearest] = reached[nearest], reached[settled]
            row, path_length = self.matched_row[reached[settled]], distance[reached[settled]]
            settled += 1
            if path_length + self.profit[row] < cost:
                free_column, dropped_row, cost = -1, row, path_length + self.profit[row]
        self.profit[start] -= cost
        for index in range(count):
            column = reached[index]
            if index < settled:
                self.price[column] += cost - distance[column]
                self.profit[self.matched_row[column]] -= cost - distance[column]
            distance[column] = -1
        if free_column < 0 and dropped_row != start:
            free_column, self.matched_edge[dropped_row] = self.column[self.matched_edge[dropped_row]], -1
        while free_column >= 0:
            row = self.via_row[free_column]
            old_edge = self.matched_edge[row]
            self.matched_edge[row], self.matched_row[free_column] = self.via_edge[free_column], row
            free_column = self.column[old_edge] if old_edge >= 0 else -1


def match_remaining_words(
    vocabulary: Vocabulary,
    partners: IntArray,
    vector_rows: IntArray,
    vectors: NDArray[np.int8],
    threshold: float,
    word_weights: IntArray | None = None,
    stem_credit: float = 0,
) -> IntArray:
    """Match the words that have no partner, updating `partners`, and return the new similarities.

    Two words can match if they have the same stem, or the same kind and a cosine above `threshold`.
    `vector_rows` maps a word id to its row of `vectors`, or -1. The matching maximises the number of matches,
    then of stem matches. With `word_weights` it maximises the sum of similarity times the reference word's
    weight instead, and a stem match has a similarity of at least `stem_credit`.
    """
    texts = vocabulary.texts
    similarities = np.zeros_like(partners)
    size = int(texts.lengths.max(initial=0))
    graph: Assignment = Assignment(size)
    positions = np.empty((2, size + 1), np.int32)
    # The last edges and cosine computed for each word id, since long texts repeat their words.
    memos = np.full((4, len(vocabulary.words) + 1), -1, np.int32)
    wide = np.ascontiguousarray(vectors, np.int16)  # SIMD multiply-add instructions take 16-bit inputs.
    norms = np.sqrt(np.einsum("ij,ij->i", wide, wide, dtype=np.int32))
    scales = math.sqrt(COSINE_SCALE) / np.maximum(norms, 1)
    words, offsets, partner = _to_pointer(texts.symbols), _to_pointer(texts.offsets), _to_pointer(partners)
    stem, kind = _to_pointer(vocabulary.stems), _to_pointer(vocabulary.kinds)
    opposite = _to_pointer(vocabulary.opposites)
    vector_row, output = _to_pointer(vector_rows), _to_pointer(similarities)
    rows, columns = _to_pointer(positions[0]), _to_pointer(positions[1])
    last_pair, last_row = _to_pointer(memos[0]), _to_pointer(memos[1])
    compared_with, cosine = _to_pointer(memos[2]), _to_pointer(memos[3])
    table = cython.cast(cython.p_short, _to_pointer(wide))
    scale = cython.cast(cython.p_double, _to_pointer(scales))
    is_weighted: cython.bint = word_weights is not None
    word_weight = _to_pointer(partners if word_weights is None else word_weights)
    width: cython.Py_ssize_t = wide.shape[1]
    slot_count: cython.int = MAX_OPPOSITES
    min_cosine: cython.int = round(threshold * COSINE_SCALE)
    min_stem_similarity: cython.int = round(stem_credit * COSINE_SCALE)
    unit: cython.int = COSINE_SCALE
    pair_count: cython.int = len(texts) // 2
    # Each bonus exceeds the sum of the lower terms over 50,000 matches, the limit for a reference.
    pair_bonus: cython.longlong = 1 << 46
    stem_bonus: cython.longlong = 1 << 30
    edge_count: cython.Py_ssize_t
    for pair in range(pair_count):
        row_count = _list_unmatched(partner, offsets[pair], offsets[pair + 1], rows)
        reference = pair_count + pair
        column_count = _list_unmatched(partner, offsets[reference], offsets[reference + 1], columns)
        edge_count = 0
        for row in range(row_count):
            a = words[rows[row]]
            if last_pair[a] == pair:
                graph.first[row], graph.last[row] = graph.first[last_row[a]], graph.last[last_row[a]]
                continue
            last_pair[a], last_row[a], graph.first[row] = pair, row, edge_count
            graph.reserve_edges(edge_count + column_count)
            for column in range(column_count):
                b = words[columns[column]]
                if kind[a] != kind[b]:
                    continue
                if compared_with[b] != a:
                    compared_with[b], cosine[b] = a, 0
                    if vector_row[a] >= 0 and vector_row[b] >= 0:
                        vector_a, vector_b = table + width * vector_row[a], table + width * vector_row[b]
                        dot = _compute_dot_product(vector_a, vector_b, width)
                        product = dot * (scale[vector_row[a]] * scale[vector_row[b]])
                        cosine[b] = max(0, min(unit, cython.cast(cython.int, product)))
                same_stem: cython.bint = stem[a] == stem[b]
                allowed: cython.bint = same_stem or cosine[b] > min_cosine
                for slot in range(slot_count if allowed else 0):
                    allowed &= opposite[slot_count * a + slot] != stem[b]
                    allowed &= opposite[slot_count * b + slot] != stem[a]
                if allowed:
                    similarity = max(cosine[b], min_stem_similarity) if same_stem else cosine[b]
                    graph.column[edge_count], graph.similarity[edge_count] = column, similarity
                    if is_weighted:
                        graph.weight[edge_count] = similarity * word_weight[b]
                    else:
                        graph.weight[edge_count] = pair_bonus + stem_bonus * same_stem + similarity
                    edge_count += 1
            graph.last[row] = edge_count
        graph.solve_matching(row_count, column_count)
        for row in range(row_count):
            if graph.matched_edge[row] >= 0:
                i, j = rows[row], columns[graph.column[graph.matched_edge[row]]]
                partner[i], partner[j] = j, i
                output[i] = output[j] = graph.similarity[graph.matched_edge[row]]
    return similarities


@cython.cfunc
@cython.exceptval(check=False)
def _list_unmatched(
    partner: cython.p_int, start: cython.int, end: cython.int, positions: cython.p_int
) -> cython.int:
    count: cython.int = 0
    for position in range(start, end):
        positions[count] = position
        count += partner[position] < 0
    return count


@cython.cfunc
@cython.exceptval(check=False)
def _compute_dot_product(a: cython.p_short, b: cython.p_short, width: cython.Py_ssize_t) -> cython.int:
    total: cython.int = 0
    for index in range(width):
        total += a[index] * b[index]
    return total

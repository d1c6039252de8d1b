# cython: infer_types=True
"""TER's search: shift the block that most lowers the edit distance, until none does.

The limits and tie-breaks are Tercom's, with sacreBLEU's beam and its limit on candidates; each of them
affects scores. Costs are stored for both prefixes and suffixes of the hypothesis, so evaluating a shift
recomputes only the rows that it changes. Time and memory are linear in the length.
"""

import cython
import numpy as np

from mtgauge.metrics.lexical.packing import IntArray, PackedArray, get_address

BEAM_WIDTH = 25

_MAX_BLOCK_SIZE = cython.declare(cython.int, 10)
_MAX_SHIFT_DISTANCE = cython.declare(cython.int, 50)
_BEAM_WIDTH = cython.declare(cython.int, BEAM_WIDTH)
_MAX_CANDIDATES = cython.declare(cython.int, 1000)
_INFINITY = cython.declare(cython.int, 1 << 29)


def count_ter_edits(texts: PackedArray, hypotheses: IntArray, references: IntArray) -> IntArray:
    """Return shifts plus insertions, deletions and substitutions, for pairs of indices into `texts`."""
    edits = np.empty(len(hypotheses), np.int32)
    search: _ShiftSearch = _ShiftSearch(int(texts.lengths.max(initial=0)))
    symbols, offsets, output = _to_pointer(texts.symbols), _to_pointer(texts.offsets), _to_pointer(edits)
    firsts, seconds = _to_pointer(hypotheses), _to_pointer(references)
    pair_count: cython.Py_ssize_t = len(hypotheses)
    with cython.nogil:
        for pair in range(pair_count):
            first, second = firsts[pair], seconds[pair]
            search.length = offsets[first + 1] - offsets[first]
            for i in range(search.length):
                search.words[i] = symbols[offsets[first] + i]
            search.reference = cython.address(symbols[offsets[second]])
            search.reference_length = offsets[second + 1] - offsets[second]
            output[pair] = search.count_edits()
    return edits


@cython.cfunc
def _to_pointer(array: IntArray) -> cython.p_int:
    return cython.cast(cython.p_int, cython.cast(cython.size_t, get_address(array)))


@cython.final
@cython.cclass
class _ShiftSearch:
    """Row i and column j correspond to the first i hypothesis words and the first j reference words.

    Only the columns `low[i]` up to `high[i]` of a row exist, at `origin[i] + j` in a table of costs.
    """

    arrays: list[IntArray]
    words: cython.p_int
    length: cython.int
    reference: cython.p_int
    reference_length: cython.int
    low: cython.p_int
    high: cython.p_int
    origin: cython.p_int
    prefix_costs: cython.p_int
    suffix_costs: cython.p_int
    trial: cython.p_int
    next_trial: cython.p_int
    shifted_words: cython.p_int
    aligned: cython.p_int  # for each word of the reference, the last word of the hypothesis up to it
    errors: cython.p_int
    reference_errors: cython.p_int
    candidates: cython.p_int  # start, size and target of each

    def __init__(self, max_length: int) -> None:
        self.arrays = []
        size = max_length + 1
        self.words, self.shifted_words = self.allocate_array(size), self.allocate_array(size)
        self.aligned = self.allocate_array(size)
        self.low, self.high = self.allocate_array(size), self.allocate_array(size)
        self.origin = self.allocate_array(size)
        self.errors, self.reference_errors = self.allocate_array(size), self.allocate_array(size)
        self.trial, self.next_trial = self.allocate_array(size), self.allocate_array(size)
        # The beam, its widening for a much longer reference, and the complete first row.
        cells = size * (2 * _BEAM_WIDTH + 2) + 2 * size
        self.prefix_costs, self.suffix_costs = self.allocate_array(cells), self.allocate_array(cells)
        self.candidates = self.allocate_array(3 * _MAX_CANDIDATES)

    @cython.cfunc
    def allocate_array(self, size: int) -> cython.p_int:
        array = np.empty(size, np.int32)
        self.arrays.append(array)
        return _to_pointer(array)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_edits(self) -> cython.int:
        if self.length == 0 or self.reference_length == 0:
            return self.length + self.reference_length
        self.compute_beam()
        shift_count: cython.int = 0
        budget = _MAX_CANDIDATES
        while True:
            distance = self.align_words()
            count = self.list_candidates(budget)
            budget -= count
            # sacreBLEU discards the iteration that exhausts the budget, so it is not evaluated.
            if count == 0 or budget == 0 or not self.apply_best_shift(count, distance):
                return shift_count + distance
            shift_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def compute_beam(self) -> cython.void:
        slope: cython.double = cython.cast(cython.double, self.reference_length) / self.length
        beam = _BEAM_WIDTH
        if slope / 2 > _BEAM_WIDTH:
            beam += (self.reference_length + 2 * self.length - 1) // (2 * self.length)
        cell_count: cython.int = 0
        for i in range(self.length + 1):
            centre = cython.cast(cython.int, i * slope)
            self.low[i] = max(0, centre - beam)
            self.high[i] = min(self.reference_length + 1, centre + beam if i else _INFINITY)
            self.origin[i] = cell_count - self.low[i]
            cell_count += self.high[i] - self.low[i]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def get_cost(self, table: cython.p_int, origin: cython.int, i: cython.int, j: cython.int) -> cython.int:
        return table[origin + j] if self.low[i] <= j < self.high[i] else _INFINITY

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill_row(
        self, i: cython.int, word: cython.int, above: cython.p_int, row: cython.p_int
    ) -> cython.void:
        """Compute row i from row i - 1, which is `above`. Both are indexed by column."""
        reference, low, end_above = self.reference, self.low[i], self.high[i - 1]
        diagonal, left = self.get_cost(above, 0, i - 1, low - 1), _INFINITY
        for j in range(low, self.high[i]):
            up = above[j] if j < end_above else _INFINITY
            differs: cython.int = j == 0 or word != reference[j - 1]
            left = min(min(diagonal + differs, up + 1), left + 1)
            row[j], diagonal = left, up

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def get_row(self, i: cython.int) -> cython.p_int:
        return cython.address(self.prefix_costs[self.origin[i]])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def align_words(self) -> cython.int:
        """Return the edit distance, and record the alignment and the errors of the minimum-cost path."""
        for j in range(self.reference_length + 1):
            self.prefix_costs[j] = j
        for i in range(self.length):
            self.fill_row(i + 1, self.words[i], self.get_row(i), self.get_row(i + 1))
        i, j = self.length, self.reference_length
        while i > 0 or j > 0:
            cost = self.get_row(i)[j]
            differs: cython.int = i == 0 or j == 0 or self.words[i - 1] != self.reference[j - 1]
            if i > 0 and self.get_cost(self.get_row(i - 1), 0, i - 1, j - 1) + differs == cost:
                i, j = i - 1, j - 1
                self.aligned[j] = i
                self.errors[i] = self.reference_errors[j] = differs
            elif i > 0 and self.get_cost(self.get_row(i - 1), 0, i - 1, j) + 1 == cost:
                i -= 1
                self.errors[i] = 1
            else:
                j -= 1
                self.aligned[j], self.reference_errors[j] = i - 1, 1
        return self.get_row(self.length)[self.reference_length]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill_suffix_costs(self) -> cython.void:
        table, last = self.suffix_costs, self.reference_length
        for j in range(self.low[self.length], last + 1):
            table[self.origin[self.length] + j] = last - j
        for i in range(self.length - 1, 0, -1):
            below, right = self.origin[i + 1], _INFINITY
            diagonal = self.get_cost(table, below, i + 1, self.high[i])
            for j in range(self.high[i] - 1, self.low[i] - 1, -1):
                down = self.get_cost(table, below, i + 1, j)
                differs: cython.int = j == last or self.words[i] != self.reference[j]
                right = min(min(diagonal + differs, down + 1), right + 1)
                table[self.origin[i] + j], diagonal = right, down

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_candidates(self, budget: cython.int) -> cython.int:
        """List the blocks with an error that equal a nearby reference block with an error."""
        count: cython.int = 0
        for start in range(self.length):
            word, reference, nearest = self.words[start], self.reference, max(0, start - _MAX_SHIFT_DISTANCE)
            for match in range(nearest, min(self.reference_length, start + _MAX_SHIFT_DISTANCE + 1)):
                if word != reference[match]:
                    continue
                has_error: cython.int = 0
                reference_has_error: cython.int = 0
                for last in range(min(_MAX_BLOCK_SIZE, self.length - start, self.reference_length - match)):
                    if self.words[start + last] != reference[match + last]:
                        break
                    has_error |= self.errors[start + last]
                    reference_has_error |= self.reference_errors[match + last]
                    if (
                        not has_error
                        or not reference_has_error
                        or start <= self.aligned[match] <= start + last
                    ):
                        continue
                    previous: cython.int = -1
                    for after in range(match - 1, match + last + 1):
                        target = self.aligned[after] + 1 if after >= 0 else 0
                        if target != previous:
                            previous = target
                            self.candidates[3 * count] = start
                            self.candidates[3 * count + 1] = last + 1
                            self.candidates[3 * count + 2] = target
                            count += 1
                            if count == budget:
                                return count
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def apply_best_shift(self, count: cython.int, distance: cython.int) -> cython.bint:
        """Apply the shift with the greatest positive gain. Ties go to the longest, then the leftmost."""
        self.fill_suffix_costs()
        best_rank: cython.longlong = 0
        best_start: cython.int = 0
        best_size: cython.int = 0
        best_target: cython.int = 0
        for k in range(count):
            start, size = self.candidates[3 * k], self.candidates[3 * k + 1]
            target = self.candidates[3 * k + 2]
            gain: cython.longlong = distance - self.evaluate_shift(start, size, target, False)
            rank = gain * (_MAX_BLOCK_SIZE + 1) + size
            # Candidates come in order of their start.
            if gain > 0 and (
                rank > best_rank or (rank == best_rank and start == best_start and target < best_target)
            ):
                best_rank, best_start, best_size, best_target = rank, start, size, target
        if best_rank:
            self.evaluate_shift(best_start, best_size, best_target, True)
        return best_rank > 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def evaluate_shift(
        self, start: cython.int, size: cython.int, target: cython.int, apply: cython.bint
    ) -> cython.int:
        """Return the edit distance after moving the block before `target`, and keep the move if `apply`."""
        # A target inside the block moves it right by `target - start`.
        destination = target - size if target > start + size else min(target, self.length - size)
        first, end = min(start, destination), max(start, destination) + size
        source = start if destination < start else start + size
        above = self.get_row(first)
        for i in range(first, end):
            source = first if source == end else source
            self.shifted_words[i] = self.words[source]
            source += 1
            self.fill_row(i + 1, self.shifted_words[i], above, self.trial)
            above, self.trial, self.next_trial = self.trial, self.next_trial, self.trial
        if apply:
            for i in range(first, end):
                self.words[i] = self.shifted_words[i]
        distance = _INFINITY
        for j in range(self.low[end], self.high[end]):
            distance = min(distance, above[j] + self.suffix_costs[self.origin[end] + j])
        return distance

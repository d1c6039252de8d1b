import random
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.metrics.lexical.ngrams import count_clipped_matches
from mtgauge.metrics.lexical.packing import pack_ids

ids = st.lists(st.sampled_from([0, 1, 2, -1, 2**31 - 1]), max_size=30)


def count_with_hash_table(hypotheses, references, order=4):
    rows = np.arange(len(hypotheses) + 1, dtype=np.int32)
    return count_clipped_matches(
        pack_ids([*hypotheses, *references]), rows[:-1], rows + len(hypotheses), order
    )


def count_with_counters(hypothesis, reference, order):
    def count_ngrams(words, n):
        return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))

    return [(count_ngrams(hypothesis, n) & count_ngrams(reference, n)).total() for n in range(1, order + 1)]


@given(st.lists(st.tuples(ids, ids), max_size=5), st.integers(1, 7))
def test_counts_equal_those_of_plain_counters(pairs, order):
    actual = count_with_hash_table([pair[0] for pair in pairs], [pair[1] for pair in pairs], order)
    assert actual.tolist() == [count_with_counters(*pair, order) for pair in pairs]


def test_counts_are_exact_at_a_high_load_factor():
    rng = random.Random(0)
    hypothesis, reference = (rng.choices(range(20), k=length) for length in (32768, 50000))
    assert count_with_hash_table([hypothesis], [reference]).tolist() == [
        count_with_counters(hypothesis, reference, 4)
    ]

from hypothesis import given
from hypothesis import strategies as st

from mtgauge.encoders.batches import map_sequences


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=6), max_size=40), st.integers(1, 20))
def test_results_are_in_input_order(sequences, batch_tokens):
    assert map_sequences(lambda ids: ids.tolist(), sequences, "", batch_tokens) == sequences

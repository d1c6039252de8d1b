import itertools
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.models.cross.tokens import TokenisedText
from mtgauge.models.cross.windows import MAX_TEXT_TOKENS, split_windows


def build_text(sentences):
    """Each sentence is a list of token ids. Each token is the word "Word", and a sentence ends in a stop."""
    words = [f"Word{'.' * (i == len(ids) - 1)}" for ids in sentences for i in range(len(ids))]
    starts = list(itertools.accumulate((len(word) + 1 for word in words), initial=0))
    offsets = np.array([(start, start + len(word)) for start, word in zip(starts, words, strict=False)])
    return TokenisedText(" ".join(words), np.array([*itertools.chain(*sentences)]), offsets.reshape(-1, 2))


def build_sentences(count):
    """The hundreds of a token id are its sentence's index."""
    generator = random.Random(0)
    return [list(range(100 * index, 100 * index + generator.randint(8, 50))) for index in range(count)]


def list_sentence_indices(texts):
    return [
        [set(text.ids[part] // 100) for text, part in zip(texts, window, strict=True)]
        for window in split_windows(texts)
    ]


@given(st.lists(st.lists(st.integers(1, 900), max_size=25), min_size=2, max_size=3))
def test_windows_cover_each_token_once_within_the_limit(sentence_lengths):
    sentence_lengths[-1].append(1)
    texts = [build_text([list(range(length)) for length in lengths]) for lengths in sentence_lengths]
    for text, parts in zip(texts, zip(*split_windows(texts), strict=True), strict=True):
        assert [index for part in parts for index in range(part.start, part.stop)] == list(range(len(text)))
        assert all(part.stop - part.start <= MAX_TEXT_TOKENS for part in parts)


def test_an_omission_does_not_shift_the_other_windows():
    sentences = build_sentences(80)
    omitted = set(range(10, 22))
    hypothesis = build_text([ids for index, ids in enumerate(sentences) if index not in omitted])
    for actual, expected in list_sentence_indices([hypothesis, build_text(sentences)]):
        assert actual == expected - omitted


def test_a_source_with_no_shared_token_is_aligned_by_length():
    sentences = build_sentences(80)
    source = build_text([[10**6 + ids[0]] * round(len(ids) * 1.3) for ids in sentences])
    for actual, expected in list_sentence_indices([build_text(sentences), source]):
        assert actual == {index - 10**4 for index in expected}


def test_reversed_sentences_do_not_meet_their_counterparts():
    sentences = build_sentences(80)
    windows = list_sentence_indices([build_text(sentences[::-1]), build_text(sentences)])
    assert sum(len(actual & expected) for actual, expected in windows) <= 10

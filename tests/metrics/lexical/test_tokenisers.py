import itertools
import sys

import numpy as np
import pytest
from sacrebleu import BLEU

from mtgauge.metrics.lexical.tokenisers import SPACES, TOKENISERS


def assign_ids(texts):
    """Tokens numbered by first appearance, so that ids and strings can be compared."""
    numbers = {}
    return [[numbers.setdefault(token, len(numbers)) for token in text] for text in texts]


def assert_same_tokens(name, texts):
    oracle = BLEU(tokenize=name).tokenizer
    actual = TOKENISERS[name](texts).to_lists(np.arange(len(texts)))
    assert assign_ids(actual) == assign_ids(oracle(text.rstrip()).split() for text in texts)


@pytest.mark.parametrize("name", TOKENISERS)
def test_tokens_equal_sacrebleus_on_random_text(name, random_texts):
    assert_same_tokens(name, random_texts)


@pytest.mark.parametrize("name", ["13a", "zh", "intl"])
def test_every_short_run_of_digits_and_marks(name):
    assert_same_tokens(name, ["".join(run) for run in itertools.product("1.-a $", repeat=5)])


@pytest.mark.parametrize("name", ["zh", "intl"])
def test_every_character_is_classed_alike(name):
    pages = range(0, 0x21000, 256)
    assert_same_tokens(name, ["a".join(map(chr, range(page, page + 256))) for page in pages])


def test_spaces_are_those_that_python_splits_on():
    assert set(SPACES) == set(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))

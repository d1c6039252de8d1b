import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from mtgauge.encoders.labse import TOKENIZER, Labse
from mtgauge.encoders.wordpiece import WordPiece, write_vocabulary


@pytest.fixture(scope="module")
def published_tokenizer():
    tokenizer = Tokenizer.from_file(str(TOKENIZER.fetch_file()))
    tokenizer.encode_special_tokens = True
    return tokenizer


def assert_same_encodings(published_tokenizer, texts):
    encodings, expected = (
        Labse.get_shared().tokenise_texts(texts),
        published_tokenizer.encode_batch(texts, add_special_tokens=False),
    )
    assert [(encoding.ids, encoding.offsets, encoding.tokens) for encoding in encodings] == [
        (encoding.ids, encoding.offsets, encoding.tokens) for encoding in expected
    ]


@given(st.lists(st.text() | st.text("ab #.\x00\x1c\u200b\u0301äकि्中ᱥ😀"), max_size=4))
@example(["[SEP] [UNK] ##ing", "a" * 100, "a" * 101, "Donaudampfschiffᱥ", ""])
def test_any_text_is_tokenised_as_by_the_published_tokenizer(published_tokenizer, texts):
    assert_same_encodings(published_tokenizer, texts)


def test_the_examples_are_tokenised_as_by_the_published_tokenizer(published_tokenizer, examples):
    assert_same_encodings(
        published_tokenizer, [path.read_text(encoding="utf-8") for path in examples.glob("*/*.txt")]
    )


def test_the_vocabulary_opens_under_a_non_ascii_path(tmp_path):
    directory = tmp_path / "शब्द"
    directory.mkdir()
    (directory / "tokenizer.json").write_text('{"model": {"vocab": {"walk": 7, "##ing": 8}}}')
    write_vocabulary(directory / "tokenizer.json", directory)
    assert WordPiece(directory).encode_texts(["walking"])[0].ids == [7, 8]

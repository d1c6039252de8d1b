import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from mtgauge.models.joint.prompts import (
    Texts,
    build_windows,
    compute_hints,
    compute_window_weights,
    configure_tokenizer,
)


def build_byte_tokenizer():
    """A token for each byte, and T5's end token."""
    alphabet = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 0)])
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.enable_truncation(20)
    return configure_tokenizer(tokenizer)


TOKENIZER = build_byte_tokenizer()
TEXT = st.lists(st.sampled_from(["word", " ", ". ", "वाक्य", "। ", "中文", "。", "x" * 50]), max_size=80).map(
    "".join
)


def test_the_prompt_is_source_reference_hypothesis():
    (window,) = build_windows(TOKENIZER, [Texts(hypothesis="h</s>", reference="r", source="s")], 512)
    assert "".join(map(TOKENIZER.id_to_token, window.ids)).replace("Ġ", " ") == "s [SEP] r [SEP] h</s></s>"
    assert window.ids.count(0) == 1


@given(
    st.lists(st.builds(Texts, TEXT, TEXT, TEXT.map(lambda text: text + "!")), min_size=1, max_size=3),
    st.integers(32, 300),
)
def test_windows_fit_and_lose_nothing(rows, limit):
    windows = build_windows(TOKENIZER, rows, limit)
    for window in windows:
        assert len(window.ids) <= limit
        assert window.ids == TOKENIZER.encode(" [SEP] ".join(window.texts)).ids
    for row, texts in enumerate(rows):
        for side, text in enumerate(texts):
            joined = "".join(window.texts[side] for window in windows if window.row == row)
            assert joined.replace(" ", "") == text.replace(" ", "")
    assert np.bincount([window.row for window in windows], compute_window_weights(windows)) == pytest.approx(
        1
    )


def test_windows_hold_the_same_sentences_of_each_text():
    source = "".join(f"第{number}句。" for number in range(30))
    reference = " ".join(f"Sentence {number}{' is long' * (number < 9) * 4}." for number in range(30))
    hypothesis = " ".join(f"वाक्य {number}।" for number in range(30))
    windows = build_windows(TOKENIZER, [Texts(source, reference, hypothesis)], 256)
    assert len(windows) > 4
    for window in windows:
        assert len({"".join(filter(str.isdigit, text)) for text in window.texts}) == 1


def test_hints_are_source_hypothesis_reference_and_zero_where_absent():
    windows = build_windows(TOKENIZER, [Texts("s", "rr", "hhh"), Texts("s", "", "h")], 512)
    vectors = compute_hints(
        windows, lambda texts: np.array([[len(text)] * 768 for text in texts], np.float32)
    )
    assert vectors[:, ::768].tolist() == [[1, 3, 2], [1, 1, 0]]

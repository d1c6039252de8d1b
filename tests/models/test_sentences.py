import re

from hypothesis import given
from hypothesis import strategies as st

from mtgauge.models.sentences import MAX_TOKENS, find_sentence_ranges


def find_offsets(text):
    return [match.span() for match in re.finditer(r"\w+|\S", text)]


def test_text_is_cut_after_sentences_but_not_after_ordinals_or_abbreviations():
    first = "Wir feiern wie jedes Jahr am 3. Oktober z. B. Dinge, die uns wichtig sind."
    text = f"{first} Danach gehen alle müde nach Hause."
    offsets = find_offsets(text)
    assert [text[offsets[a][0] : offsets[b - 1][1]] for a, b in find_sentence_ranges(text, offsets)] == [
        first,
        "Danach gehen alle müde nach Hause.",
    ]


@given(st.lists(st.sampled_from(["word", "Word", "end.", "Yes!", "。", "word " * 70]), max_size=40))
def test_ranges_cover_every_token_once(words):
    text = " ".join(words)
    offsets = find_offsets(text)
    ranges = find_sentence_ranges(text, offsets)
    assert [token for start, end in ranges for token in range(start, end)] == list(range(len(offsets)))
    assert all(0 < end - start <= MAX_TOKENS for start, end in ranges)

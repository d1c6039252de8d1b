import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.text.normalise import normalise_text
from mtgauge.text.words import find_word_spans, split_punctuation, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t pay $3.5 (−5%), ever!", "dont pay $ 3.5 -5 % ever"),
        ("l'homme, COVID-19: 10-15 at 9:30.", "l homme covid 19 10 15 at 9:30"),
        ("किताबें, पढ़ीं।", "किताबें पढ़ीं"),
        ("ল'ৰাটো আহিল।", "লৰাটো আহিল"),
        ("ਮੈਂ ਘਰ। હું ઘરે. ମୁଁ ଘରେ।", "ਮੈਂ ਘਰ હું ઘરે ମୁଁ ଘରେ"),
        ("வீட்டில், ఇంట్లో, ಮನೆಯಲ್ಲಿ, വീട്ടിൽ.", "வீட்டில் ఇంట్లో ಮನೆಯಲ್ಲಿ വീട്ടിൽ"),
        ("یہ کتاب، ہے۔", "یہ کتاب ہے"),
        ("ᱥᱟᱱᱛᱟᱲᱤ᱾ ꯃꯤꯇꯩ꯫", "ᱥᱟᱱᱛᱟᱲᱤ ꯃꯤꯇꯩ"),
        ("我买了iPhone 15，好。", "我 买 了 iphone 15 好"),
        ("本を読む。", "本 を 読 む"),
        ("ไปบ้านเมื่อ", "ไป บ้า น เมื่ อ"),
    ],
)
def test_text_is_split_into_words(text, words):
    assert split_words(text) == words.split()


def test_turkish_has_two_letters_i():
    assert split_words("Irmak İçin", "tr") == ["ırmak", "için"]


@given(st.text() | st.text("a1-.,' (nt्क我เก"))
def test_splitting_at_spaces_first_changes_nothing_and_each_word_has_a_span(text):
    text = normalise_text(text)
    words = split_words(text)
    assert words == [word for run in text.split() for word in split_words(run)]
    assert len(find_word_spans(text)) == len(words or split_punctuation(text))

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.text.normalise import map_to_original_spans, normalise_text

EDGE_CASE_TEXT = st.text("अआएरडक़्ािेंॅ।| \u200d\u200c\xa0१a\u0301ന്ൻറെകേകোে়ত্یئہهےَﻛﻻ\n", max_size=12)


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("\u095bरा", "ज\u093cरा"),
        ("अ\u093eम अ\u093e\u0947र", "आम ओर"),
        ("दुसर्\u200dया", "दुसऱ्या"),
        ("है  | हाँ ||", "है। हाँ॥"),
        ("१२ ১২ ੧੨ ૧૨ ୧୨ ௧௨ ౧౨ ೧೨ ൧൨ ۱۲ ᱑᱒ ꯱꯲", " ".join(["12"] * 12)),
        ("হঠাত্\u200d ৷", "হঠাৎ।"),
        ("അവന്\u200d എന്\u200dറെ", "അവൻ എന്റെ"),
        ("\u0a72\u0a3fਕ", "ਇਕ"),
        ("\u0a85\u0abeજ", "આજ"),
        ("\u0b5c \u0b05\u0b3e", "\u0b21\u0b3c ଆ"),
        ("\u0b95\u0bc6\u0bbe", "கொ"),
        ("يه ﻛﺘﺎﺏ اُس کـی هے ۔", "یہ کتاب اس کی ہے۔"),
        ("\ufeffsoft\xadware\u200e\xa0 ﬁle", "software file"),
    ],
)
def test_equivalent_spellings(variant, expected):
    assert normalise_text(variant) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Größe: 5 m², „gut“ | ok",
        "Йошкар-Ола, ёж",
        "我们，走吧！（好）",
        "がっこうへ行きます。",
        "ذَهَبَ الولد إلى المدرسة في الصباح",
        "من به خانه رفتم",
        "سنڌي ٻولي ڪتاب",
        "මම ගෙදර යනවා",
        "ฉันทำน้ำ",
    ],
)
def test_normalised_text_is_unchanged(text):
    assert normalise_text(text) == text


@given(EDGE_CASE_TEXT | st.text())
def test_nfc_and_nfd_normalise_identically(text):
    assert normalise_text(unicodedata.normalize("NFD", text)) == normalise_text(
        unicodedata.normalize("NFC", text)
    )


@given(EDGE_CASE_TEXT | st.text())
def test_every_character_maps_back_in_order(text):
    spans = map_to_original_spans(text, [(offset, offset + 1) for offset in range(len(normalise_text(text)))])
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(text) for start, end in spans)


def test_spans_cover_whole_clusters_of_the_original():
    text = "  \u095bरा\u200b  किताब | ok"
    assert normalise_text(text) == "ज\u093cरा किताब। ok"
    spans = map_to_original_spans(text, [(0, 1), (5, 6), (10, 11), (12, 14)])
    assert [text[start:end] for start, end in spans] == ["\u095b", "कि", "|", "ok"]

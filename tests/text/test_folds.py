import pytest

from mtgauge.text.normalise import map_to_original_spans, normalise_text

FOLDS = ("acronyms", "lakh_grouping", "glued_digits")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("एन. जी. ओ. ने", "एनजीओ ने"),
        ("बी.जे.पी के", "बीजेपी के"),
        ("એન.જી.ઓ. એ", "એનજીઓ એ"),
        ("এন.জি.ও. গ্রামে", "এনজিও গ্রামে"),
        ("எஸ்.பி.ஐ. வங்கி", "எஸ்பிஐ வங்கி"),
        ("तो घरी आहे. ती गेली. हो.", "तो घरी आहे. ती गेली. हो."),
        ("1,00,000 and 12,34,567.50", "100,000 and 1,234,567.50"),
        ("250درخت", "250 درخت"),
        ("15मिनट, 15minutes, 5kg, 3rd", "15 मिनट, 15 minutes, 5kg, 3rd"),
    ],
)
def test_notations_with_one_meaning_get_one_form(text, expected):
    assert normalise_text(text, FOLDS) == expected


def test_spans_of_folded_text_map_to_the_original():
    text = "एन. जी. ओ. ने 1,00,000रुपये दिए"
    spans = map_to_original_spans(text, [(0, 5), (9, 16), (17, 22)], FOLDS)
    assert [text[start:end] for start, end in spans] == ["एन. जी. ओ.", "1,00,000", "रुपये"]

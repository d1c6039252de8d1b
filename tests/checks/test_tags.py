import pytest

from mtgauge.checks.tags import check_inline_codes
from mtgauge.data.findings import Translation
from mtgauge.data.segments import InlineCodes


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("<b>Save</b> <i>now</i>", "<i>Jetzt</i> <B>speichern</B>", []),
        ("<b>Save</b>", "</b>Speichern<b>", ["</b>"]),
        ("<b><i>Save</i></b>", "<b><i>Speichern</b></i>", ["</b>"]),
        ("Save", "<em>Speichern</em>", ["<em>", "</em>"]),
        ("<0>Save</0>", "Speichern", ["<0>", "</0>"]),
        ("One<br>two", "Eins<br />zwei", []),
        ("One<br>two", "Eins zwei", ["<br>"]),
        ('<a href="a">x</a> <a href="b">y</a>', '<a href="b">y</a> x</a>', ['<a href="a">']),
        ('<a href="a">Help</a>', "<a href=“a”>Hilfe</a>", ['<a href="a">']),
        ('<a href="a">Help</a>', "<a>Hilfe</a>", ['<a href="a">', "<a>"]),
        ("Run with <filename>", "Mit <Dateiname> starten", []),
        ("{n, plural, one {<b>#</b>} other {<b>#</b>}}", "{n, plural, other {<b>#</b>}}", []),
    ],
)
def test_tags_are_preserved_and_balanced(check_pair, source, hypothesis, expected):
    assert check_pair("tag", source, hypothesis) == [("major", text) for text in expected]


def test_inline_codes_that_overlap_are_unbalanced():
    codes = InlineCodes(("<bx>", "<ex>"), ("<ex>", "<bx>"), ("<ex>",))
    findings = check_inline_codes(Translation("Hallo", "Hello", inline_codes=codes))
    assert [finding.message for finding in findings] == ["the inline code <ex> is unbalanced"]

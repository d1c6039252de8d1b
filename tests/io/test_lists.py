import pytest

from mtgauge import score
from mtgauge.io.lists import build_test_set


@pytest.mark.parametrize(
    ("hypothesis", "tokens"),
    [("the ferry leaves", ["the", "ferry", "leaves"]), ("渡轮中午出发", ["渡轮", "中午", "开"])],
)
def test_tokens_given_as_references_get_a_notice(hypothesis, tokens):
    notices = score([hypothesis], references=[tokens], metrics="chrf").notices
    assert ("tokenised-references", (1,)) in [(notice.kind, tuple(notice.lines)) for notice in notices]


@pytest.mark.parametrize(
    ("hypothesis", "references"),
    [
        ("Sichern", ["Speichern", "Sichern", "Ablegen"]),
        ("渡轮中午出发", ["渡轮中午开船", "渡船正午出发"]),
        ("the ferry leaves at noon", ["the boat departs", "ferry"]),
    ],
)
def test_short_or_unspaced_references_get_no_notice(hypothesis, references):
    assert not build_test_set({"a": [hypothesis]}, [references]).notices

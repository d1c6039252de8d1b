import pytest

from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.registry import load_metric

SANTALI = "ᱤᱧ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"
ROWS = [
    ("die Katze", ("die Katze", SANTALI), "the cat"),
    ("die Katze", ("die Katze",), SANTALI),
    (SANTALI, ("die Katze",), "the cat"),
    ("", ("die Katze",), "the cat"),
]


@pytest.mark.parametrize(
    ("kind", "expected_index"), [("regression_metric", 0), ("referenceless_regression_metric", 1)]
)
def test_a_row_is_unscorable_if_the_text_that_it_is_compared_with_is_unreadable(kind, expected_index, tiny):
    segments = Segments(*zip(*ROWS, strict=True), ScoringConfig(references=2, has_sources=True))
    causes = load_metric(tiny(kind).name).metric.find_unscorable_rows(segments)
    assert list(causes) == [expected_index]
    assert "Ol Chiki" in causes[expected_index]

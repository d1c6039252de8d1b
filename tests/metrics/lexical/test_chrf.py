import pytest
from sacrebleu import CHRF

from mtgauge.errors import OptionError
from mtgauge.metrics.registry import load_metric


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("chrf", {}),
        ("chrf++", {"word_order": 2}),
        ("chrf++:eps_smoothing=yes", {"word_order": 2, "eps_smoothing": True}),
        ("chrf:lowercase=yes:whitespace=yes", {"lowercase": True, "whitespace": True}),
        ("chrf:beta=1:char_order=10:word_order=1", {"beta": 1, "char_order": 10, "word_order": 1}),
        ("chrf++:char_order=0", {"char_order": 0, "word_order": 2}),
    ],
)
def test_equals_sacrebleu_on_random_text(name, settings, random_rows, assert_equals_sacrebleu):
    assert_equals_sacrebleu(name, CHRF(**settings), *random_rows)


@pytest.mark.parametrize("option", ["char_order=0", "word_order=-1", "char_order=1000000", "beta=-2"])
def test_out_of_range_options_are_rejected(option):
    with pytest.raises(OptionError, match="chrf"):
        load_metric(f"chrf:{option}")

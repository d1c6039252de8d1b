from types import SimpleNamespace

import numpy as np
import pytest

from mtgauge.training.aligned.attribution import attribute_errors


def build_examples(hypotheses, reference=None):
    def build_side(text):
        return SimpleNamespace(text=SimpleNamespace(symbols=np.array(list(map(ord, text)))))

    return [
        SimpleNamespace(sides=(build_side(text), build_side(reference or "?")), has_reference=bool(reference))
        for text in hypotheses
    ]


def test_a_token_absent_from_better_translations_has_the_highest_weight():
    best, worse = attribute_errors(build_examples(["abcd", "abXd"]), [0.0, 2.0])
    assert not best.any()
    assert worse == pytest.approx([0, 1 / 6, 4 / 6, 1 / 6])


def test_tokens_of_the_reference_have_zero_weight():
    _, worse = attribute_errors(build_examples(["abcd", "aXbY"], reference="aXbd"), [1.0, 3.0])
    assert worse[:2].sum() == 0
    assert worse.argmax() == 3


def test_the_only_translation_of_a_source_has_zero_weights():
    assert not attribute_errors(build_examples(["abc"], reference="xyz"), [3.0])[0].any()

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mtgauge.checks.identification import compute_probabilities


def test_probabilities_equal_py3langids(examples):
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    texts = [line for path in examples.glob("en-*/*.txt") for line in path.read_text("utf-8").splitlines()]
    for text in [*texts, "DER ZUG IST SPÄT", "Добар дан", "ab " * 400]:
        for language in "de", "hi", "sr":
            expected = dict(identifier.rank(text))
            target = expected.pop(language)
            del expected["zxx"]
            actual = compute_probabilities(text, language, merge_confusable=False)
            assert actual == pytest.approx((target, max(expected.values())), abs=1e-4), text


def test_an_unknown_language_has_no_probabilities():
    assert compute_probabilities("Der Zug ist spät.", "sat") is None

import numpy as np
import pytest

from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.registry import load_metric


@pytest.mark.parametrize(
    "name",
    [
        "chrf",
        "chrf++:lowercase=yes:beta=1",
        "chrf:whitespace=yes:eps_smoothing=yes:char_order=9",
        "chrf++:tokenize=indic",
        "bleu",
        "bleu:tokenize=char:smooth=add-k:order=6",
    ],
)
def test_pair_scores_equal_segment_scores(name, random_rows, compute_scores):
    metric = load_metric(name).metric
    related = [
        text
        for hypothesis, references in zip(*random_rows, strict=True)
        for text in (hypothesis, *references)
    ]
    for texts in related[:70], related[70:75], ["a" * 300, "a" * 200, "ab" * 90], ["", " "], ["a b"]:
        indices = np.arange(len(texts))[::-2]
        scores = metric.score_pairs(metric.encode_texts(texts, "", ScoringConfig(script="Deva")), indices)
        hypotheses = [texts[index] for index in indices for _ in texts]
        _, expected = compute_scores(name, hypotheses, texts * len(indices), "Deva")
        assert scores.ravel().tolist() == expected

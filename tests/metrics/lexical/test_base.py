import os

import numpy as np
import polars as pl
import pytest
from sacrebleu import BLEU, CHRF, TER

from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import InputError
from mtgauge.metrics.registry import load_metric

NAMES = ["bleu", "chrf", "chrf++", "ter", "wer"]


def compute_rows(name, hypotheses, references, config=None):
    segments = Segments(hypotheses, references, [""] * len(hypotheses), config or ScoringConfig(references=3))
    return load_metric(name).metric.compute_statistics(segments)


@pytest.mark.parametrize("name", NAMES)
def test_a_row_does_not_depend_on_its_batch(name, random_rows):
    hypotheses, references = random_rows
    rows = compute_rows(name, hypotheses, references)
    assert np.array_equal(compute_rows(name, hypotheses * 9, references * 9), np.tile(rows, (9, 1)))
    assert np.array_equal(compute_rows(name, hypotheses[7:8], references[7:8]), rows[7:8])
    assert compute_rows(name, [], []).shape == (0, rows.shape[1])


@pytest.mark.parametrize("name", NAMES)
def test_aggregation_is_vectorised_over_any_shape(name, random_rows):
    rows, metric = compute_rows(name, *random_rows), load_metric(name).metric
    expected = [float(metric.aggregate_statistics(row)) for row in rows]
    assert metric.aggregate_statistics(rows.reshape(20, 20, -1)).ravel().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("script", ["Latn", "Hans", "Thai"])
@pytest.mark.parametrize("name", [*NAMES, "bleu:smooth=floor:smooth_value=0.125", "chrf:beta=0.5"])
def test_a_signature_reproduces_the_score(name, script, random_rows):
    config = ScoringConfig(script=script, references=3)
    signature = load_metric(name).build_signature(config)
    # With no script known, only the signature can choose the tokeniser.
    assert load_metric(signature).build_signature(ScoringConfig(references=3)) == signature
    assert np.array_equal(compute_rows(signature, *random_rows), compute_rows(name, *random_rows, config))


def test_a_row_without_a_reference_is_refused():
    with pytest.raises(InputError, match="no reference"):
        compute_rows("bleu", ["a", "b"], [("a",), ()])


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf++", "ter"])
def test_equals_sacrebleu_on_real_translations(name, data, assert_equals_sacrebleu):
    oracle = {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2), "ter": TER()}[name]
    sentence_oracle = BLEU(effective_order=True) if name == "bleu" else None
    for path in sorted((data / "test").glob("*.parquet")):
        rows = pl.read_parquet(path, columns=["system", "hypothesis", "reference"])
        # sacreBLEU's TER takes up to seconds on a paragraph.
        size = 40 if name != "ter" else 1 if "wmt23" in path.name else 10
        every_system = os.environ.get("MTGAUGE_EVERY_SYSTEM")
        for system_rows in rows.partition_by("system") if every_system else [rows.sample(size, seed=0)]:
            references = list(zip(system_rows["reference"]))
            assert_equals_sacrebleu(
                name, oracle, system_rows["hypothesis"].to_list(), references, sentence_oracle
            )

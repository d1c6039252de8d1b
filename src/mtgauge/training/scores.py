"""Scores frames of translations through the path that `mtgauge score` uses."""

import logging
from pathlib import Path

import numpy as np
import polars as pl

from mtgauge.data.arrays import FloatArray
from mtgauge.data.test_set import TestSet
from mtgauge.io.language_pairs import is_language_code
from mtgauge.metrics.mre import Mre
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import score_test_sets

logger = logging.getLogger(__name__)

SYSTEM = "hypotheses"


def build_test_set(rows: pl.DataFrame, lang: str) -> TestSet:
    """`rows` has the columns hypothesis, reference and source, with "" for an absent text."""
    return TestSet(
        {SYSTEM: rows["hypothesis"].to_list()},
        references=rows.select("reference").rows() if any(rows["reference"]) else None,
        sources=rows["source"].to_list() if any(rows["source"]) else None,
        lang=lang if is_language_code(lang) else None,
    )


def score_with_model(model: str | Path, rows: pl.DataFrame) -> FloatArray:
    """Score development rows, which are sorted by set, as `mre:model=MODEL`. An unscorable row gets NaN."""
    # Not parsed from a string, since a path may contain the option separator.
    metric_spec = MetricSpec("mre", "mre", Mre(Mre.Options(model=str(model))), {})
    test_sets = [build_test_set(frame, frame["lp"][0]) for frame in rows.partition_by("set")]
    set_scores = [
        evaluation[SYSTEM]["mre"].segment_scores if evaluation.metrics else np.full(test_set.size, np.nan)
        for test_set, evaluation in zip(test_sets, score_test_sets(test_sets, [metric_spec]), strict=True)
    ]
    scores = np.concatenate(set_scores)
    if unscored_count := np.isnan(scores).sum():
        logger.warning("The model cannot score %d of the %d development rows.", unscored_count, len(rows))
    return scores

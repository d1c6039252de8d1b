"""Labels translations with the mean of the teachers' scores, each scaled to 0..1."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import InputError
from mtgauge.io.judgements import read_judgements
from mtgauge.io.options import ReadOptions
from mtgauge.metrics.registry import load_metric
from mtgauge.scoring import Executor, score_test_set
from mtgauge.training.scores import SYSTEM, build_test_set
from mtgauge.training.synthesis.recipe import Teacher

logger = logging.getLogger(__name__)


class Teachers:
    """The constructor loads the metrics, so that an invalid one fails before the translation starts."""

    def __init__(self, teachers: Sequence[Teacher], lang: str, config: ScoringConfig) -> None:
        self._teachers, self._lang = teachers, lang
        self.columns = [teacher.column for teacher in teachers if teacher.column]
        self._metrics = {name: load_metric(name) for teacher in teachers if (name := teacher.metric)}
        for metric_spec in self._metrics.values():
            metric_spec.metric.load_models()
        self.signatures = {key: spec.build_signature(config) for key, spec in self._metrics.items()}

    def label_rows(self, rows: pl.DataFrame, scores_path: Path | None, executor: Executor) -> pl.DataFrame:
        """Return the rows that every teacher scored, with each teacher's score and their mean."""
        scores = {name: _read_score_column(rows, name, scores_path) for name in self.columns if scores_path}
        if self._metrics:
            test_set = build_test_set(rows, self._lang)
            evaluation = score_test_set(test_set, self._metrics.values(), keep="segments", executor=executor)
            for key in self._metrics.keys() - evaluation[SYSTEM].keys():
                raise InputError(f"the teacher {key} can score none of the rows. Remove it from the recipe.")
            scores |= {key: result.segment_scores for key, result in evaluation[SYSTEM].items()}
        scaled = [self._scale_scores(teacher, scores[teacher.name]) for teacher in self._teachers]
        labelled = rows.with_columns(
            pl.Series("score", np.mean(scaled, axis=0)),
            *(pl.Series(f"teacher:{name}", values) for name, values in scores.items()),
        ).drop_nans("score")
        if len(labelled) < len(rows):
            logger.warning("Skipped %d rows that a teacher cannot score.", len(rows) - len(labelled))
        return labelled

    def _scale_scores(self, teacher: Teacher, values: FloatArray) -> FloatArray:
        worst, best = 0.0, 1.0
        if teacher.scale:
            worst, best = teacher.scale
        elif teacher.metric:
            metric = self._metrics[teacher.metric].metric
            worst, best = (0.0, metric.score_scale) if metric.higher_is_better else (metric.score_scale, 0.0)
        elif not 0 <= (median := np.median(values)) <= 1:
            raise InputError(
                f"the median of {teacher.column} is {median:g}, which is outside the default scale [0, 1]. "
                "Give its teacher a scale = [worst, best]."
            )
        # BLEURT can exceed 1, and TER 100.
        return np.clip((values - worst) / (best - worst), 0, 1)


def _read_score_column(rows: pl.DataFrame, column: str, path: Path) -> FloatArray:
    """Join on the texts, so that row order is irrelevant and a stale file is detected."""
    keys = ["source", "hypothesis"]
    texts = pl.col(keys).cast(pl.String).fill_null("").str.strip_chars()
    scored = read_judgements([path], ReadOptions(columns=[f"score={column}"])).select(texts, "score")
    scored = scored.filter(pl.col("score").is_finite()).unique(keys, keep="first")
    matched = rows.select(texts).join(scored, on=keys, how="left", maintain_order="left")
    if len(missing := matched.filter(pl.col("score").is_null())):
        raise InputError(
            f"{path} has no {column} for {len(missing)} of the {len(rows)} translations, such as that of "
            f"{missing['source'][0]!r}. Score every row of translations.jsonl, and leave its text unchanged."
        )
    return matched["score"].to_numpy()

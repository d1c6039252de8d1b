"""Scoring: from test sets and metrics to statistics rows, scores, signatures and notices."""

from mtgauge.scoring.config import MetricChoice, choose_metrics, infer_config
from mtgauge.scoring.evaluation import score_test_set, score_test_sets
from mtgauge.scoring.multi_evaluation import MultiEvaluation
from mtgauge.scoring.results import Evaluation, MetricResult
from mtgauge.scoring.rows import Executor, execute_locally

__all__ = [
    "Evaluation",
    "Executor",
    "MetricChoice",
    "MetricResult",
    "MultiEvaluation",
    "choose_metrics",
    "execute_locally",
    "infer_config",
    "score_test_set",
    "score_test_sets",
]

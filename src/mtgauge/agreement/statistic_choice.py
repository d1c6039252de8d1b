"""The names of the statistics, and which of them a run computes."""

from collections.abc import Iterable, Sequence

import polars as pl

from mtgauge.agreement.scorers import Scorer
from mtgauge.data.name_patterns import select_names
from mtgauge.errors import InputError, OptionError
from mtgauge.io.challenge import is_challenge_set
from mtgauge.io.raw import SPANS
from mtgauge.io.spans import has_spans
from mtgauge.metrics.registry import EXPLAINING_METRICS

DEFAULT_STATISTICS = (
    "kendall",
    "pearson",
    "spearman",
    "acc_eq",
    "pair_accuracy",
    "document_kendall",
    "document_pearson",
    "system_pearson",
    "system_accuracy",
    "spa",
)
SPAN_STATISTICS = ("span_precision", "span_recall", "span_f1")
CHALLENGE_STATISTICS = ("accuracy",)
STATISTICS = (
    *DEFAULT_STATISTICS,
    "document_spearman",
    "system_spearman",
    *SPAN_STATISTICS,
    *CHALLENGE_STATISTICS,
)


def choose_statistics(
    requested: str | Iterable[str],
    judgements: pl.DataFrame,
    scorers: Sequence[Scorer],
    required: Sequence[str],
    is_local: bool,
) -> tuple[str, ...]:
    """Return `requested` and `required`, or if there are none, those that suit the judgements and scorers.

    Marks are computed only in this process, so they are a default only if scoring `is_local`.
    """
    names = tuple(dict.fromkeys([*select_names(requested or (), STATISTICS, "statistic"), *required]))
    knows_spans = has_spans(judgements) and judgements[SPANS].is_not_null().any()
    if not names:
        if is_challenge_set(judgements):
            return CHALLENGE_STATISTICS
        with_spans = is_local and knows_spans and any(map(Scorer.can_mark_words, scorers))
        return DEFAULT_STATISTICS + (SPAN_STATISTICS if with_spans else ())
    if name := next((name for name in names if name in SPAN_STATISTICS), None):
        if not knows_spans:
            raise InputError(
                f"{name} needs error spans, and the judgements have none. Give MQM ratings with <v> tags, or "
                "Parquet, JSON Lines or TSV whose column spans lists each error's start and end."
            )
        if not any(map(Scorer.can_mark_words, scorers)):
            raise OptionError(
                f"{name} needs a metric that marks words: add one of {', '.join(EXPLAINING_METRICS)}."
            )
    return names

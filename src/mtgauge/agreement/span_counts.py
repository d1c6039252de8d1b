"""Word-level overlap between a metric's marks and the error spans of raters."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import regex

from mtgauge.data.arrays import FloatArray
from mtgauge.data.marks import Explanation
from mtgauge.io.raw import SPANS

# In a script without spaces a run of letters is a whole clause, so each letter counts as a word.
_UNSPACED = r"[\w&&[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|[\w--{_UNSPACED}]+", regex.V1)
_ERROR_LABELS = ("minor", "major", "critical", "unmatched")
_NEUTRAL_SEVERITIES = ("neutral", "no-error")


def count_words(rows: pl.DataFrame, explanations: Sequence[Explanation]) -> FloatArray:
    """Return (rows, 3): the words that are both marked and in an error, marked, and in an error.

    Each count is the mean over the row's raters, and is 0 where its spans are unknown.
    """
    rater_counts = pl.col("raters") if "raters" in rows else pl.lit(1)
    rater_counts = rater_counts.cast(pl.Int64, strict=False).fill_null(1).clip(1)
    counts = np.zeros((len(rows), 3))
    for index, (text, spans, rater_count) in enumerate(
        rows.select("hypothesis", SPANS, rater_counts).iter_rows()
    ):
        if spans is not None:
            counts[index] = _count_row(text, spans, rater_count, explanations[index])
    return counts


def _count_row(
    text: str, spans: list[dict[str, Any]], rater_count: int, explanation: Explanation
) -> tuple[float, float, float]:
    words = list(_WORD.finditer(text))
    starts, ends = [word.start() for word in words], [word.end() for word in words]

    def find_overlapped_words(start: int, end: int) -> range:
        return range(bisect_right(ends, start), bisect_left(starts, end)) if start < end else range(0)

    marked = {
        word
        for mark in explanation.marks
        if mark.side == "hypothesis" and mark.label in _ERROR_LABELS
        for word in find_overlapped_words(mark.start, mark.end)
    }
    # Where the file does not say who marked a span, overlapping spans are taken to be different raters'.
    votes = {
        (word, index if span["rater"] is None else span["rater"])
        for index, span in enumerate(spans)
        if span["severity"] not in _NEUTRAL_SEVERITIES
        for word in find_overlapped_words(span["start"], span["end"])
    }
    weights = {
        word: min(1, count / rater_count) for word, count in Counter(word for word, _ in votes).items()
    }
    return sum(weights.get(word, 0) for word in marked), len(marked), sum(weights.values())

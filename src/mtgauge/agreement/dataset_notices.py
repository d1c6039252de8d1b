"""Notices about gaps in one data set's judgements and scores."""

from collections.abc import Iterator, Sequence

import numpy as np

from mtgauge.agreement.frame_scoring import FrameScores, format_row_count
from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.row_scores import RowScores, find_common_rows
from mtgauge.data.notices import Notice
from mtgauge.io.raw import SPANS
from mtgauge.stats.correlation import compute_kendall


def find_mixed_signatures(result: FrameScores) -> Iterator[Notice]:
    for (key, signature), row_count in result.signature_counts.items():
        if signature != result.signatures[key]:
            rows = format_row_count(row_count)
            yield Notice("mixed-inputs", f"{rows} with other inputs than the rest: scored as {signature}")


def find_unknown_spans(rows: JudgementSet) -> Iterator[Notice]:
    if row_count := rows.frame[SPANS].null_count():
        yield Notice(
            "no-spans", f"span statistics leave out {format_row_count(row_count)} with unknown spans"
        )


def find_missing_inputs(result: FrameScores, keys: Sequence[str]) -> Iterator[Notice]:
    for (key, missing_input), row_count in result.missing_counts.items():
        if row_count and key in keys:
            rows = format_row_count(row_count)
            yield Notice("unscored", f"{key} leaves out {rows} for lack of {missing_input}")


def find_unshared_segments(rows: JudgementSet) -> Iterator[Notice]:
    shared_count = len(np.unique(rows.segments[rows.find_shared_rows()]))
    if not shared_count:
        message = (
            "no segment is shared by all systems, so system-level statistics are undefined, and each "
            "system's scores are on its own segments and cannot be compared"
        )
        yield Notice("ragged", message)
    elif shared_count < (segment_count := len(rows.segment_documents)):
        message = f"systems are compared on the {shared_count:,} of {segment_count:,} segments that all share"
        yield Notice("ragged", message)


def find_reversed_scores(rows: JudgementSet, columns: tuple[RowScores, ...]) -> Iterator[Notice]:
    """Report human scores that correlate negatively with every metric, as penalties do."""
    mask = find_common_rows(columns)
    human = rows.human_scores.sign * rows.human_scores.values[mask]
    metrics = [column.sign * column.values[mask] for column in columns if column.is_scored.any()]
    if len(human) > 2 and metrics and all(compute_kendall(human, scores) < 0 for scores in metrics):
        message = (
            "every metric disagrees with the human scores. If they are penalties, add --lower-is-better score"
        )
        yield Notice("reversed", message)

"""The page for `meta`: the statistics, and plots of each metric's scores against human scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from mtgauge.agreement.judgement_set import Level
from mtgauge.agreement.levels import list_level_scores
from mtgauge.agreement.results import Group, MetaEvaluation
from mtgauge.data.arrays import FloatArray
from mtgauge.report.agreement import (
    format_resampling_note,
    list_defined_statistics,
    list_footnotes,
    list_overall_agreements,
)
from mtgauge.report.html.axes import Axis
from mtgauge.report.html.pages import render_page

WIDTH, HEIGHT = 250, 180
_MAX_POINTS = 1500
_MAX_NAMED_POINTS = 60
_TREND_POINTS = 10


@dataclass(frozen=True, slots=True)
class Plot:
    """x is the metric score and y the human score, in SVG coordinates within WIDTH by HEIGHT."""

    level: str
    point_count: int
    x: Axis
    y: Axis
    points: list[tuple[float, float]]
    """A sample of at most `_MAX_POINTS`."""
    names: list[str]
    """One per point, or empty if there are more than `_MAX_NAMED_POINTS`."""
    trend: list[tuple[float, float]]
    """The mean of each decile of x."""


def render_agreement_page(meta: MetaEvaluation) -> str:
    unlabelled_groups = [group for group in meta.groups if group.label is None]
    tabs = [
        {
            "heading": group.title,
            "group": group,
            "plots": [] if meta.is_challenge else list(_build_plots(group)),
        }
        for group in (*unlabelled_groups, *meta.means[:1])
    ]
    return render_page(
        "agreement.html",
        ["tabs.js"],
        meta.notices,
        meta=meta,
        tabs=tabs,
        overall_agreements=list_overall_agreements(meta) if meta.overall else [],
        statistics=list_defined_statistics(meta),
        method=format_resampling_note(meta) if meta.resampling else "",
        signatures=list_footnotes(meta),
        width=WIDTH,
        height=HEIGHT,
    )


def _build_plots(group: Group) -> Iterator[tuple[str, list[Plot]]]:
    if group.judged is None:
        return
    for agreement, column in zip(group.agreements, group.columns, strict=True):
        plots = []
        for level in get_args(Level) if column.is_scored.any() else ():
            items, scores = list_level_scores(group.judged, (column,), level)
            is_scored = np.isfinite(scores).all(axis=1)
            if (point_count := is_scored.sum()) > 1:
                keys = items.drop("rows").filter(is_scored).rows() if point_count <= _MAX_NAMED_POINTS else []
                names = [", ".join(map(str, key)) for key in keys]
                plots.append(_build_plot(level, scores[is_scored, ::-1], names))
        yield agreement.metric, plots


def _build_plot(level: str, scores: FloatArray, names: list[str]) -> Plot:
    trim = 0.002 if len(scores) > 500 else 0
    x, y = (Axis.from_values(values, margin=0.04, trim=trim) for values in scores.T)

    def compute_coordinates(points: FloatArray) -> list[tuple[float, float]]:
        left, top = WIDTH * x.compute_fraction(points[:, 0]), HEIGHT * (1 - y.compute_fraction(points[:, 1]))
        return list(zip(left.round(1).tolist(), top.round(1).tolist(), strict=True))

    sample = scores if len(scores) <= _MAX_POINTS else np.random.default_rng(0).permutation(scores)
    deciles = [] if names else np.array_split(scores[np.argsort(scores[:, 0])], _TREND_POINTS)
    trend = compute_coordinates(np.array([decile.mean(0) for decile in deciles]).reshape(-1, 2))
    return Plot(level, len(scores), x, y, compute_coordinates(sample[:_MAX_POINTS]), names, trend)

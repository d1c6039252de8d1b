"""What `meta -m` names: metrics, and columns of scores."""

import difflib
import fnmatch
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from mtgauge.errors import OptionError
from mtgauge.metrics.registry import MetricSpec, list_metric_names, load_single_metric


@dataclass(frozen=True, slots=True)
class Scorer:
    """A metric, or the name of a column that holds another tool's scores."""

    key: str
    source: MetricSpec | str
    sign: int
    """-1 where lower is better."""

    def can_mark_words(self) -> bool:
        return isinstance(self.source, MetricSpec) and self.source.metric.can_mark_words()


def find_column(frame: pl.DataFrame, name: str, purpose: str) -> str:
    """Return the column of scalars called `name`, ignoring case if that is unambiguous."""
    columns = [column.name for column in frame if not column.dtype.is_nested()]
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if name in matches or len(matches) == 1:
        return name if name in matches else matches[0]
    choices = list(dict.fromkeys([*difflib.get_close_matches(name, columns, 5, 0.5), *columns]))
    raise OptionError(f"there is no column {name!r} {purpose}. The files have {', '.join(choices[:30])}.")


def choose_scorers(
    entries: Iterable[str | MetricSpec], frame: pl.DataFrame, lower_is_better: Sequence[str]
) -> list[Scorer]:
    """A metric's exact name means the metric, even beside a column of that name; `column:` overrides."""
    scorers, names = {}, list_metric_names()
    for entry in entries:
        if (
            isinstance(entry, MetricSpec)
            or entry in names
            or (entry.partition(":")[0].lower() in names and entry not in frame.columns)
        ):
            metric_spec = load_single_metric(entry)
            sign = 1 if metric_spec.metric.higher_is_better else -1
            scorers[metric_spec.key] = Scorer(metric_spec.key, metric_spec, sign)
            continue
        name = entry.removeprefix("column:")
        matches = [] if name in frame.columns else fnmatch.filter(frame.columns, name)
        purpose = f"and no such metric (the metrics are {', '.join(names)})"
        for column in (find_column(frame, match, purpose) for match in matches or [name]):
            key = column if matches else entry
            scorers[key] = Scorer(key, column, -1 if column in lower_is_better else 1)
    return list(scorers.values())

"""The result types of a meta-evaluation. An undefined statistic is NaN."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.row_scores import Aggregation, RowScores
from mtgauge.agreement.scorers import Scorer
from mtgauge.data.notices import Notice
from mtgauge.stats.resampling import Resampling


@dataclass(frozen=True, slots=True)
class Difference:
    """How much better one metric agrees with people than another, on the rows that all metrics scored."""

    statistic: str
    baseline: str
    metric: str
    delta: float
    p_value: float
    """Corrected for all the pairs of metrics."""
    p_uncorrected: float
    interval: tuple[float, float]
    """Of `delta`, uncorrected."""


@dataclass(frozen=True, slots=True)
class Agreement:
    """One metric's agreement with people."""

    metric: str
    rows: int
    values: Mapping[str, float]
    human_score: float
    metric_score: float
    """The human mean and the metric's aggregate over the rows, each on its own scale."""
    signature: str | None = None
    """None for a column."""
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Group:
    """One data set and language pair, or the mean of several; all of it, or its rows with given labels."""

    dataset: str
    lp: str | None
    labels: tuple[str, ...]
    """The value of each `by` column, or none for all rows."""
    agreements: tuple[Agreement, ...]
    differences: tuple[Difference, ...] = ()
    judged: JudgementSet | None = field(default=None, repr=False)
    columns: tuple[RowScores, ...] = field(default=(), repr=False)
    """Each metric's scores of the rows. A mean has neither these nor `judged`."""

    @property
    def label(self) -> str | None:
        return " / ".join(self.labels) or None

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.dataset, self.lp, self.label)))

    def count_systems(self) -> int:
        return self.judged.frame["system"].n_unique() if self.judged else 0

    def list_ranked(self, statistic: str) -> list[Agreement]:
        """Return the agreements for which `statistic` is defined, best first."""
        defined = [entry for entry in self.agreements if not math.isnan(entry.values[statistic])]
        return sorted(defined, key=lambda entry: -entry.values[statistic])

    def get_tests_against_best(self, statistic: str) -> dict[str, tuple[float, float]]:
        """Return each other metric's difference from the best, and its p-value."""
        best = [entry.metric for entry in self.list_ranked(statistic)[:1]]
        tests = [entry for entry in self.differences if entry.statistic == statistic]
        after_best = {entry.metric: (entry.delta, entry.p_value) for entry in tests if entry.baseline in best}
        return after_best | {
            entry.baseline: (-entry.delta, entry.p_value) for entry in tests if entry.metric in best
        }

    def is_best(self, agreement: Agreement, statistic: str) -> bool:
        best_values = [entry.values[statistic] for entry in self.list_ranked(statistic)[:1]]
        return len(self.agreements) > 1 and agreement.values[statistic] in best_values


@dataclass(frozen=True, slots=True)
class MetaEvaluation:
    groups: tuple[Group, ...]
    means: tuple[Group, ...]
    """Empty for a single data set and language pair."""
    scorers: tuple[Scorer, ...]
    statistics: tuple[str, ...]
    by: tuple[str, ...]
    aggregate: Aggregation
    resampling: Resampling | None
    notices: tuple[Notice, ...]
    is_challenge: bool = False
    """Whether the data sets are challenge sets, whose `rows` count pairs and which have no scores."""
    ranking: str | None = None
    overall: Group | None = None
    """With `ranking`: all data sets together, with the one statistic of that name."""


def average_groups(groups: Sequence[Group]) -> Group:
    """Each group counts once. The mean is undefined if one group's value is, since a mean over fewer
    groups could not be compared with another metric's."""
    agreements = []
    for members in zip(*(group.agreements for group in groups), strict=True):
        first, row_count = members[0], sum(member.rows for member in members)
        values = {name: sum(entry.values[name] for entry in members) / len(members) for name in first.values}
        agreements.append(Agreement(first.metric, row_count, values, math.nan, math.nan))
    return Group("mean", None, groups[0].labels, tuple(agreements))

"""The result types of a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from mtgauge.data.notices import Notice
from mtgauge.scoring import Evaluation, MultiEvaluation
from mtgauge.stats.resampling import Resampling, Unit

Test = Literal["randomisation", "bootstrap"]
Outcome = Literal["better", "worse", "unclear"]


@dataclass(frozen=True, slots=True)
class Standing:
    """One system's score and rank on one metric."""

    system: str
    score: float
    interval: tuple[float, float]
    rank: int
    """Its cluster, from 1. Every system is significantly better than all those of later clusters."""


@dataclass(frozen=True, slots=True)
class Difference:
    """One system against another, on one metric."""

    metric: str
    baseline: str
    system: str
    delta: float
    """The system's score minus the baseline's."""
    interval: tuple[float, float]
    p_value: float
    """Two-sided, and corrected for all of this metric's comparisons."""
    p_uncorrected: float
    outcome: Outcome

    def swap_systems(self) -> Difference:
        """Return the difference with `baseline` and `system` exchanged."""
        opposite: dict[Outcome, Outcome] = {"better": "worse", "worse": "better", "unclear": "unclear"}
        low, high = self.interval
        swapped = replace(self, baseline=self.system, system=self.baseline, outcome=opposite[self.outcome])
        return replace(swapped, delta=-self.delta, interval=(-high, -low))


@dataclass(frozen=True, slots=True)
class Comparison:
    verdict: str
    comparisons: tuple[Difference, ...]
    standings: Mapping[str, tuple[Standing, ...]]
    """By metric, best first."""
    evaluation: Evaluation = field(repr=False)
    baseline: str | None
    """None if all pairs were compared."""
    test: Test
    resampling: Resampling
    unit: Unit
    unit_count: int
    """The kind of unit that was resampled, and their number."""
    notices: tuple[Notice, ...]


@dataclass(frozen=True, slots=True)
class Regression:
    """A test that the gate made, in which a system is worse than the baseline when taken alone."""

    lp: str | None
    """None for the average."""
    metric: str
    system: str
    delta: float
    p_value: float
    """One-sided, and corrected for all of the gate's tests."""


@dataclass(frozen=True, slots=True)
class Gate:
    """Whether any system is significantly worse than the baseline, in any pair and on any metric."""

    regressions: tuple[Regression, ...]
    within_chance: tuple[Regression, ...]
    """The differences that are significant in their own pair, but not among `test_count` tests."""
    missing_pairs: Mapping[str, tuple[str, ...]]
    """By system: the language pairs that the baseline has and the system lacks."""
    untestable_pairs: tuple[str, ...]
    """Those in which a system scores worse, but too few documents allow any difference to be significant."""
    test_count: int

    @property
    def has_passed(self) -> bool:
        return not (self.regressions or self.missing_pairs or self.untestable_pairs)


@dataclass(frozen=True, eq=False)
class MultiComparison(Mapping[str, Comparison]):
    """One comparison per language pair, each equal to that of the pair's own run."""

    verdict: str
    pairs: Mapping[str, Comparison] = field(repr=False)
    """A pair that lacks the baseline, or has no other system, has standings but no `comparisons`."""
    average_comparisons: tuple[Difference, ...]
    average_standings: Mapping[str, tuple[Standing, ...]]
    """By metric, best first. Empty if there is no average, or only one pair."""
    evaluation: MultiEvaluation = field(repr=False)
    baseline: str | None
    test: Test
    resampling: Resampling
    notices: tuple[Notice, ...]
    gate: Gate | None = None

    def __getitem__(self, lp: str) -> Comparison:
        return self.pairs[lp]

    def __iter__(self) -> Iterator[str]:
        return iter(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

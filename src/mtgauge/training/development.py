"""Agreement with human scores on the development rows."""

import math
from dataclasses import astuple, dataclass

import polars as pl

from mtgauge.data.arrays import FloatArray
from mtgauge.stats.correlation import compute_kendall
from mtgauge.stats.pairs import compute_pair_accuracy


@dataclass(frozen=True, slots=True)
class Agreement:
    """A statistic is None if it is undefined, such as pair accuracy with one translation per source."""

    rows: int
    kendall: float | None
    pair_accuracy: float | None

    @property
    def selection_score(self) -> float:
        """The checkpoint selection criterion. It includes pair accuracy because length alone raises tau."""
        return (self.kendall or 0.0) + (0.0 if self.pair_accuracy is None else 2 * self.pair_accuracy - 1)

    def __str__(self) -> str:
        statistics = {"tau": self.kendall, "pair accuracy": self.pair_accuracy}
        formatted = [f"{name} {value:.3f}" for name, value in statistics.items() if value is not None]
        return ", ".join(formatted) or "agreement undefined"


def compute_agreement_by_set(rows: pl.DataFrame, predictions: FloatArray) -> dict[str, Agreement]:
    """Rows whose prediction is NaN are not counted."""
    agreements = {}
    for (name,), set_rows in rows.with_columns(prediction=predictions).group_by("set", maintain_order=True):
        scored = set_rows.drop_nans("prediction")
        human, metric, groups = (scored[column].to_numpy() for column in ("score", "prediction", "group"))
        statistics = compute_kendall(human, metric), compute_pair_accuracy(human, metric, groups)
        kendall, accuracy = (None if math.isnan(value) else value for value in statistics)
        agreements[name] = Agreement(len(scored), kendall, accuracy)
    return agreements


def compute_mean_agreement(sets: dict[str, Agreement]) -> Agreement:
    """Return the unweighted mean over sets."""

    def compute_mean(values: tuple[float | None, ...]) -> float | None:
        defined = [value for value in values if value is not None]
        return sum(defined) / len(defined) if defined else None

    rows, kendalls, accuracies = zip(*map(astuple, sets.values()), strict=True)
    return Agreement(sum(rows), compute_mean(kendalls), compute_mean(accuracies))

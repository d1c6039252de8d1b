"""The options of filtering."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from mtgauge.errors import OptionError
from mtgauge.metrics.registry import MetricEntry

OptionalCheck = Literal["untranslated", "language", "length"]

DEFAULT_METRIC = "bitext"


@dataclass(frozen=True, slots=True)
class FilterOptions:
    lang: str | None = None
    keep_fraction: Fraction | None = None
    """Of all rows that are not blank, including those that fail a check."""
    min_score: float | None = None
    metric: MetricEntry = DEFAULT_METRIC
    skipped_checks: Sequence[OptionalCheck] = ()

    def __post_init__(self) -> None:
        if (self.keep_fraction is None) == (self.min_score is None):
            raise OptionError(
                "give either a fraction to keep, as in --keep 80%, or a minimum score, as in --min 0.5 "
                "(keep= or min_score= in Python)."
            )
        if self.min_score is not None and not (
            isinstance(self.min_score, int | float) and math.isfinite(self.min_score)
        ):
            raise OptionError(f"the minimum score cannot be {self.min_score!r}. Give a number, such as 0.5.")
        if not set(self.skipped_checks) <= set(names := get_args(OptionalCheck)):
            raise OptionError(
                f"cannot skip the checks {self.skipped_checks!r}. Give a list from {', '.join(names)}."
            )


def parse_fraction(value: str | float | None) -> Fraction | None:
    """Parse 80% or 0.8. A bare integer is refused, since it could be a percentage or a number of rows."""
    if value is None:
        return None
    match = re.fullmatch(
        r"(\d*\.\d+|\d+(?=\s*%))\s*(%?)", f"{value:.12f}" if isinstance(value, float) else str(value).strip()
    )
    if not match or (fraction := Fraction(match[1]) / (100 if match[2] else 1)) > 1:
        raise OptionError(
            f"cannot keep {value!r}. Give a percentage, such as 80%, or a fraction, such as 0.8."
        )
    return fraction

"""Maps values to positions on a chart's axis."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mtgauge.stats.arrays import to_float_array


@dataclass(frozen=True, slots=True)
class Axis:
    low: float
    high: float

    @classmethod
    def from_values(cls, values: ArrayLike, *, margin: float = 0, trim: float = 0) -> Axis:
        """Span the finite values without the fraction `trim` at each end, padded by `margin` of that span."""
        finite = to_float_array(values)[np.isfinite(to_float_array(values))]
        low, high = np.quantile(finite, [trim, 1 - trim]).tolist() if len(finite) else (0, 0)
        if low == high and trim:
            return cls.from_values(values, margin=margin)
        padding = margin * (high - low) if high > low else 0.5
        return cls(low - padding, high + padding)

    @property
    def ticks(self) -> list[float]:
        """At most seven round values."""
        minimum_step = (self.high - self.low) / 6
        power = 10 ** math.floor(math.log10(minimum_step))
        step = next(multiple * power for multiple in (1, 2, 5, 10, 20) if multiple * power >= minimum_step)
        return [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def compute_fraction(self, values: ArrayLike) -> Any:
        """Return each value's position, clipped to [0, 1]."""
        return np.clip((to_float_array(values) - self.low) / (self.high - self.low), 0, 1)

    def format_percentage(self, value: float) -> str:
        return f"{self.compute_fraction(value):.1%}"

"""Seeded resamples of units, in batches of bounded size, each a matrix to multiply totals by."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.errors import OptionError

Unit = Literal["document", "block", "segment"]

MAX_RESAMPLES = 100_000
# The shortest length at which false findings stayed under 8% on nine WMT20, 21, 24 and biomedical test sets
# whose documents were swapped at random between systems.
_BLOCK_SEGMENTS = 50
# Keeps the smallest possible p-value, 2 ** (1 - units), below what 1,000 resamples can resolve.
_MINIMUM_BLOCK_COUNT = 12
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Resampling:
    """Every setting that determines intervals and p-values, besides the data."""

    resamples: int = 1000
    alpha: float = 0.05
    """The significance level. Intervals cover 1 - alpha."""
    seed: int = 0
    unit: Unit = "document"
    """Segments of one document are correlated, so they are drawn together: by document, or else by block of
    adjacent segments."""

    def __post_init__(self) -> None:
        if not 1 / MAX_RESAMPLES <= self.alpha <= 0.5:
            raise OptionError(f"alpha cannot be {self.alpha}. Give a significance level such as 0.05.")
        if not (minimum := math.ceil(1 / self.alpha)) <= self.resamples <= MAX_RESAMPLES:
            raise OptionError(
                f"resamples cannot be {self.resamples}. "
                f"At alpha {self.alpha:g}, give from {minimum:,} to {MAX_RESAMPLES:,}."
            )
        if self.seed < 0:
            raise OptionError(f"seed cannot be {self.seed}. Give an integer of 0 or more.")
        if self.unit not in get_args(Unit):
            raise OptionError(f"unit cannot be {self.unit!r}. Choose from {', '.join(get_args(Unit))}.")

    def choose_unit(self, documents: Sequence[str | None]) -> Unit:
        """Return `unit`, or "block" for "document" where `documents` does not tell segments apart."""
        return "block" if self.unit == "document" and len(set(documents)) < 2 else self.unit

    def assign_units(self, documents: Sequence[str | None]) -> IndexArray:
        """Return each segment's unit, from 0. A segment without a document belongs to its block."""
        unit, segment_count = self.choose_unit(documents), len(documents)
        block_count = min(segment_count, max(_MINIMUM_BLOCK_COUNT, segment_count // _BLOCK_SEGMENTS))
        blocks = np.arange(segment_count) * block_count // segment_count
        if unit != "document":
            return blocks if unit == "block" else np.arange(segment_count)
        numbers: dict[str | int, int] = {}
        keys = (name or block for name, block in zip(documents, blocks.tolist(), strict=True))
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    @property
    def confidence(self) -> str:
        return f"{100 * (1 - self.alpha):g}%"


def draw_bootstrap_counts(
    unit_count: int, resamples: int, seed: int, *, width: int = 0
) -> Iterator[FloatArray]:
    """Yield each unit's count in `unit_count` draws with replacement, in batches of (resamples, units).

    A batch is small enough to be expanded to `width` columns.
    """
    generator = np.random.default_rng(seed)
    for batch_size in _list_batch_sizes(max(unit_count, width), resamples):
        counts = np.empty((batch_size, unit_count))
        for row in counts:
            row[:] = np.bincount(generator.integers(unit_count, size=unit_count), minlength=unit_count)
        yield counts


def draw_swap_masks(unit_count: int, resamples: int, seed: int) -> Iterator[FloatArray]:
    """Yield a uniform 0 or 1 for each unit, in batches of (resamples, units)."""
    generator = np.random.default_rng(seed)
    for batch_size in _list_batch_sizes(unit_count, resamples):
        packed = generator.integers(256, size=(batch_size, -(-unit_count // 8)), dtype=np.uint8)
        yield np.unpackbits(packed, axis=1, count=unit_count).astype(np.float64)


def _list_batch_sizes(unit_count: int, resamples: int) -> list[int]:
    batch_size = min(max(1, _BATCH_CELLS // max(1, unit_count)), 1000)
    return [min(batch_size, resamples - start) for start in range(0, resamples, batch_size)]

"""Warnings that accompany a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_MAXIMUM_LISTED_LINES = 10


@dataclass(frozen=True, slots=True)
class Notice:
    """A condition that affects how a score should be read."""

    kind: str
    message: str
    system: str | None = None
    lines: tuple[int, ...] = ()
    """1-based. A metric counts the rows that it was given; the caller maps them to systems and lines."""
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The message's facts as JSON-serialisable data."""
    lp: str | None = None
    """The language pair, in a run of several."""

    def __str__(self) -> str:
        """Such as "a.txt, line 3: empty hypothesis"."""
        locations = list(filter(None, [self.lp, self.system]))
        if line_count := len(self.lines):
            listed = ", ".join(map(str, self.lines[:_MAXIMUM_LISTED_LINES]))
            listed += ", ..." if line_count > _MAXIMUM_LISTED_LINES else ""
            locations.append(f"line {listed}" if line_count == 1 else f"{line_count:,} lines ({listed})")
        return f"{', '.join(locations)}: {self.message}" if locations else self.message

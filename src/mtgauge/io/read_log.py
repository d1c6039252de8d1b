"""The record of what a reader inferred and which rows it skipped, and its `layout` notice."""

import heapq
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mtgauge.data.notices import Notice

_MESSAGE_LINE_COUNT = 5
_DETAILS_LINE_COUNT = 1000


@dataclass(slots=True)
class ReadLog:
    """Each of a file's `row_count` rows is either used or in `skipped_lines`."""

    location: str
    unit: str = "line"
    """What the file's row numbers count: "line" or "row"."""
    row_count: int = 0
    """Excludes the header, and blank lines at the end of the file."""
    skipped_lines: dict[str, array[int]] = field(default_factory=dict)
    """Row numbers by reason."""
    clauses: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    has_guessed: bool = False
    other_notices: list[Notice] = field(default_factory=list)

    def format_location(self, line: int) -> str:
        return f"{self.location}, {self.unit} {line}"

    def format_lines(self, lines: Sequence[int]) -> str:
        numbers = ", ".join(map(str, lines[:_MESSAGE_LINE_COUNT]))
        return f"{self.unit}{'s' * (len(lines) > 1)} {numbers}{', ...' * (len(lines) > _MESSAGE_LINE_COUNT)}"

    def add_decision(self, clause: str, *, is_guess: bool = True, **details: Any) -> None:
        """Add `clause` to the notice's message and `details` to its details."""
        self.clauses.append(clause)
        self.details |= details
        self.has_guessed |= is_guess

    def skip_rows(self, reason: str, lines: Iterable[int]) -> None:
        if numbers := array("q", lines):
            self.skipped_lines.setdefault(reason, array("q")).extend(numbers)

    def build_notices(self) -> tuple[Notice, ...]:
        if not self.has_guessed and not self.skipped_lines:
            return tuple(self.other_notices)
        used_count = self.row_count - sum(map(len, self.skipped_lines.values()))
        clauses = [*self.clauses, f"used {used_count:,} of {self.row_count:,} rows"]
        skipped = []
        for reason, numbers in self.skipped_lines.items():
            lines = heapq.nsmallest(_DETAILS_LINE_COUNT, numbers)
            clauses.append(f"skipped {len(numbers):,} ({reason}: {self.format_lines(lines)})")
            skipped.append({"reason": reason, "count": len(numbers), "lines": lines})
        counts = {"rows_read": self.row_count, "rows_used": used_count, "skipped_rows": skipped}
        details = {"file": self.location, **self.details, **counts}
        notice = Notice("layout", f"{self.location}: {'; '.join(clauses)}", details=details)
        return notice, *self.other_notices

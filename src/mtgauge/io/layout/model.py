"""A table's layout as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mtgauge.io.columns import format_names
from mtgauge.io.read_log import ReadLog

LABEL = "label"
"""The role of a column that is only available to --label, --by and -m."""
UNUSED = "unused"
"""The role of a column that is blank or has no name."""


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    role: str
    """A role of columns.toml other than target, `LABEL` or `UNUSED`."""
    is_guess: bool
    """False if --column or a standard name determines the role."""


@dataclass(frozen=True, slots=True)
class Layout:
    header_line: int | None
    """None for a format that names its columns."""
    sheet: str | None
    """None unless it was selected from several."""
    separator: str | None
    columns: tuple[Column, ...]
    score_columns: Mapping[str, Sequence[str]]
    """For judgements: the columns to average, by hypothesis column if there are several, else under ""."""
    is_mqm: bool
    """Whether each row is one error of MQM ratings."""
    is_challenge: bool
    """Whether the two hypothesis columns hold a good and a bad translation, in that order."""
    reference_systems: tuple[str, ...]
    """For MQM ratings: the systems whose translations are the references."""
    row_count: int
    skipped_lines: Mapping[str, Sequence[int]]
    """By reason. With the data rows, these add up to `row_count`."""
    ambiguous_lines: tuple[int, ...]
    """The first lines of multi-line rows that could also be parsed as a row per line."""

    def get_names(self, *roles: str) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]

    def write_to(self, log: ReadLog) -> None:
        log.row_count = self.row_count
        log.details |= {
            "sheet": self.sheet,
            "separator": self.separator,
            "header_line": self.header_line,
            "columns": [{"name": column.name, "role": column.role} for column in self.columns],
        }
        if self.sheet:
            log.add_decision(f"sheet {self.sheet!r}")
        if self.header_line:
            log.add_decision(f"header on {log.unit} {self.header_line}", is_guess=self.header_line > 1)
        for role in dict.fromkeys(column.role for column in self.columns):
            title = {LABEL: "not scored", UNUSED: "blank or unnamed"}.get(role, role)
            is_guess = any(column.is_guess for column in self.columns if column.role == role)
            log.add_decision(f"{title}: {format_names(self.get_names(role))}", is_guess=is_guess)
        if names := list(self.reference_systems):
            log.add_decision(f"reference: the translations of {format_names(names)}", reference_systems=names)
        if lines := list(self.ambiguous_lines):
            log.add_decision(f"a quoted line break in {log.format_lines(lines)}", multiline_rows=lines)
        for reason, skipped_lines in self.skipped_lines.items():
            log.skip_rows(reason, skipped_lines)

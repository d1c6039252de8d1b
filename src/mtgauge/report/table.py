"""One table type for every command, rendered for a terminal, a spreadsheet, a program, LaTeX or Markdown."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mtgauge.report.escape import (
    escape_for_latex,
    escape_for_markdown,
    escape_for_spreadsheet,
    escape_for_terminal,
    escape_serialised_json,
)
from mtgauge.text.cell_escapes import CSV_CODEC, CSV_NEEDS_QUOTES, TSV_CODEC

TextFormat = Literal["table", "tsv", "csv", "jsonl", "latex", "markdown"]
TableFormat = Literal[TextFormat, "xlsx"]
DATA_FORMATS = ("tsv", "csv", "jsonl", "xlsx")
"""The formats that hold one table, with unrounded numbers."""

_TSV_NEEDS_QUOTES = re.compile('"')


@dataclass(frozen=True, slots=True)
class Number:
    """Rendered rounded, with `suffix`; `DATA_FORMATS` get the unrounded value alone. NaN is blank."""

    value: float
    decimals: int = 4
    best: bool = False
    """Rendered in bold."""
    signed: bool = False
    suffix: str = ""
    """Such as " ± 0.4" or "*"."""

    def __str__(self) -> str:
        return f"{self.value:{'+' if self.signed else ''}z.{self.decimals}f}{self.suffix}"


@dataclass(frozen=True, slots=True)
class Structured:
    """Rendered as `text`, except that JSON Lines gets `value`."""

    text: str
    value: Any

    def __str__(self) -> str:
        return self.text


Cell = str | int | Number | Structured | None


@dataclass(frozen=True, slots=True)
class Table:
    """Every string is treated as users' text and escaped."""

    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    """`DATA_FORMATS` iterate over them once, and the others twice."""
    notes: Sequence[str] = ()
    """Lines under the table. LaTeX gets them as comments, xlsx as a sheet, and the other data formats not."""
    text_columns: Collection[str] = ()
    """The headings of the columns of translations and keys. In TSV and CSV their cells are escaped
    reversibly, and against conversion to a number or date too."""

    def render_lines(self, format: TextFormat, *, colour: bool = False) -> Iterator[str]:
        """Yield lines that end in a newline. `colour` allows bold type in a terminal."""
        lines: Iterable[str]
        if format == "tsv":
            lines = self._render_delimited("\t", TSV_CODEC.encode_text, _TSV_NEEDS_QUOTES)
        elif format == "csv":
            lines = self._render_delimited(",", CSV_CODEC.encode_text, CSV_NEEDS_QUOTES)
        elif format == "markdown":
            lines = self._render_markdown()
        elif format == "jsonl":
            lines = map(self._format_record, self.rows)
        else:
            lines = self._render_latex() if format == "latex" else self._render_terminal(colour)
        return (line + "\n" for line in lines)

    def _render_delimited(
        self, separator: str, encode_text: Callable[[str], str], needs_quotes: re.Pattern[str]
    ) -> Iterator[str]:
        def format_cell(cell: Cell, escape: Callable[[str], str]) -> str:
            if not isinstance(value := get_plain_value(cell), str):
                return "" if value is None else str(value)
            text = escape(value)
            return '"' + text.replace('"', '""') + '"' if needs_quotes.search(text) else text

        escapes = [
            encode_text if name in self.text_columns else escape_for_spreadsheet for name in self.header
        ]
        yield separator.join(format_cell(name, escape_for_spreadsheet) for name in self.header)
        yield from (separator.join(map(format_cell, row, escapes, strict=True)) for row in self.rows)

    def _format_record(self, row: Sequence[Cell]) -> str:
        values = (cell.value if isinstance(cell, Structured) else get_plain_value(cell) for cell in row)
        record = {
            name: None if isinstance(value, float) and math.isinf(value) else value
            for name, value in zip(self.header, values, strict=True)
        }
        return escape_serialised_json(json.dumps(record, ensure_ascii=False))

    def _measure_columns(self) -> tuple[list[int], list[bool]]:
        """Return each column's width in a terminal, and whether it holds numbers."""
        widths = [_measure_width(escape_for_terminal(name)) for name in self.header]
        numeric = [False] * len(widths)
        for row in self.rows:
            for column, cell in enumerate(row):
                widths[column] = max(widths[column], _measure_width(_format_cell(cell, escape_for_terminal)))
                numeric[column] |= isinstance(cell, int | Number)
        return widths, numeric

    def _render_terminal(self, colour: bool) -> Iterator[str]:
        widths, numeric = self._measure_columns()

        def format_row(row: Sequence[Cell]) -> str:
            cells = []
            for cell, width, is_numeric in zip(row, widths, numeric, strict=True):
                text = _format_cell(cell, escape_for_terminal)
                padding = " " * (width - _measure_width(text))
                if colour and (row is self.header or _is_best(cell)):
                    text = f"\x1b[1m{text}\x1b[0m"
                cells.append(padding + text if is_numeric else text + padding)
            return "  ".join(cells).rstrip()

        yield format_row(self.header)
        yield "  ".join("-" * width for width in widths)
        yield from map(format_row, self.rows)
        if self.notes:
            yield from map(escape_for_terminal, ["", *self.notes])

    def _render_markdown(self) -> Iterator[str]:
        def format_cell(cell: Cell) -> str:
            text = _format_cell(cell, escape_for_markdown)
            return f"**{text}**" if _is_best(cell) else text

        def format_row(row: Sequence[Cell]) -> str:
            return f"| {' | '.join(map(format_cell, row))} |"

        yield format_row(self.header)
        yield "|" + "".join("--:|" if is_numeric else "---|" for is_numeric in self._measure_columns()[1])
        yield from map(format_row, self.rows)
        if self.notes:
            yield ""
            yield from (f"- {escape_for_markdown(note)}" for note in self.notes if note)

    def _render_latex(self) -> Iterator[str]:
        def format_row(row: Sequence[Cell]) -> str:
            return " & ".join(map(_format_latex_cell, row)) + r" \\"

        yield r"% Needs \usepackage{booktabs}"
        alignments = "".join("r" if is_numeric else "l" for is_numeric in self._measure_columns()[1])
        yield rf"\begin{{tabular}}{{{alignments}}}"
        yield from (r"\toprule", format_row(self.header), r"\midrule")
        yield from map(format_row, self.rows)
        yield from (r"\bottomrule", r"\end{tabular}")
        yield from (f"% {escape_for_terminal(note)}".rstrip() for note in self.notes)


def render_tables(tables: Iterable[Table], format: TextFormat, *, colour: bool = False) -> Iterator[str]:
    """Yield the lines of several tables, with a blank line between them."""
    for index, table in enumerate(tables):
        if index:
            yield "\n"
        yield from table.render_lines(format, colour=colour)


def get_plain_value(cell: Cell) -> str | int | float | None:
    """Return `cell` unrounded and unescaped, or None if it is blank."""
    if isinstance(cell, Number):
        return None if math.isnan(cell.value) else float(cell.value)
    return cell.text if isinstance(cell, Structured) else cell


def _is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, Number) and math.isnan(cell.value))


def _is_best(cell: Cell) -> bool:
    return isinstance(cell, Number) and cell.best


def _format_cell(cell: Cell, escape: Callable[[str], str]) -> str:
    return "-" if _is_blank(cell) else escape(str(cell))


def _format_latex_cell(cell: Cell) -> str:
    text = _format_cell(cell, escape_for_latex)
    if isinstance(cell, Number) and cell.value < 0 and text.startswith("-"):
        text = "$-$" + text[1:]
    if isinstance(cell, Number) and cell.suffix == "†":
        # A mark of zero width keeps the column's digits aligned.
        mark = escape_for_latex(cell.suffix)
        text = text.replace(mark, rf"\rlap{{{mark}}}")
    return rf"\textbf{{{text}}}" if _is_best(cell) else text


def _measure_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )

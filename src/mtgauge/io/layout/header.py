"""Selection of a table's sheet or separator, and of its header row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mtgauge.errors import InputError
from mtgauge.io.columns import (
    WORDS,
    format_names,
    get_numbered_role,
    get_qualified_role,
    normalise_column_name,
    split_column_name,
)
from mtgauge.io.raw import MAX_COLUMNS, Grid, Row, make_empty_error
from mtgauge.io.read_log import ReadLog

_MAIN_ROLES = frozenset({"source", "reference", "hypothesis", "target", "score"})
_MAX_NAME_LENGTH = 100
_MAX_TITLE_ROWS = 4
_NUMBER_OR_DATE = re.compile(r"\d[\d\s.,:/-]*")


class _Evidence(NamedTuple):
    """How much a row resembles a header. The fields are in order of importance."""

    main_role_count: int
    role_count: int
    filled_count: int


def _measure_evidence(row: Row, selected_names: set[str]) -> _Evidence:
    names = [cell for cell in row.cells[:MAX_COLUMNS] if cell.strip() and len(cell) <= _MAX_NAME_LENGTH]
    matches = selected_names.intersection(map(normalise_column_name, names))
    names = [name for name in names if normalise_column_name(name) not in matches]
    roles = {get_numbered_role(name) or get_qualified_role(name) for name in names} - {None}
    filled_count = sum(bool(cell.strip()) for cell in row.cells)
    return _Evidence(len(roles & _MAIN_ROLES) + len(matches), len(roles) + len(matches), filled_count)


def select_grid(log: ReadLog, grids: Sequence[Grid], selected_names: set[str]) -> Grid:
    """Return the only sheet with a header, or the first separator that gives the best header."""
    if not (grids := [grid for grid in grids if grid.top_rows]):
        raise make_empty_error(log.location)
    evidence = [[_measure_evidence(row, selected_names) for row in grid.top_rows] for grid in grids]
    if grids[0].separator:
        # A wrong separator leaves lines whole, and a line such as "Source: CRM" then names a role.
        ranks = [
            max(((row.filled_count > 1, *row) for row in rows if row.role_count), default=(False, *rows[0]))
            for rows in evidence
        ]
        return grids[ranks.index(max(ranks))]
    # A sheet of notes or totals often has one role name, so two take precedence.
    ranks_by_sheet = [min(2, max(row.role_count for row in rows)) for rows in evidence]
    best_rank = max(ranks_by_sheet)
    candidates = [grid for grid, rank in zip(grids, ranks_by_sheet, strict=True) if rank == best_rank]
    if best_rank and len(candidates) > 1:
        sheets = format_names([grid.sheet or "" for grid in candidates])
        raise InputError(f"{log.location} has tables on the sheets {sheets}. Choose one with --sheet.")
    return max(candidates, key=lambda grid: len(grid.top_rows))


def find_header(log: ReadLog, rows: Sequence[Row], selected_names: set[str]) -> Row:
    """Return the header among the non-blank `rows`. A data row may also consist of role names."""
    evidence = [_measure_evidence(row, selected_names) for row in rows]
    best = max(evidence)
    if not best.role_count:
        widest_count = max(candidate.filled_count for candidate in evidence[:5])
        raise _make_header_error(log, rows[[row.filled_count for row in evidence].index(widest_count)])
    index = next(
        index
        for index, candidate in enumerate(evidence)
        if candidate == best
        or (candidate.main_role_count > 1 and candidate.filled_count >= best.filled_count)
    )
    header, width = rows[index], evidence[index].filled_count
    if selected_names and selected_names <= set(map(normalise_column_name, header.cells)):
        return header
    has_roles_above = any(upper.main_role_count for upper in evidence[:index])
    if evidence[index].main_role_count > 1 and not has_roles_above and _are_titles(rows[:index], header):
        return header
    # Other titles and export metadata are narrower than the header, "key: value" cells, or above a blank row.
    for upper_index, upper in enumerate(evidence[:index]):
        distance = index - upper_index
        is_contiguous = header.line - rows[upper_index].line == distance
        is_metadata = all(": " in cell for cell in rows[upper_index].cells if cell.strip())
        if is_metadata or upper.filled_count < width:
            continue
        if not (is_contiguous or (upper.main_role_count and width > 2)):
            continue
        if distance > 1 and (upper.main_role_count or upper.role_count > 1):
            return rows[upper_index]
        is_group_row = distance == 1 and not upper.main_role_count and evidence[index].main_role_count > 1
        if not is_group_row:
            raise _make_header_error(log, rows[upper_index], header)
    return header


def _are_titles(rows: Sequence[Row], header: Row) -> bool:
    """Return whether `rows` are no table of their own in which `header` is a segment of UI strings."""
    if not 0 < len(rows) <= _MAX_TITLE_ROWS:
        return False
    cells = [cell.strip() for cell in rows[0].cells if cell.strip()]
    return (
        any(not set(split_column_name(name)).isdisjoint(WORDS["jargon"]) for name in header.cells)
        or not set(split_column_name(cells[0])).isdisjoint(WORDS["titles"])
        or any(map(_NUMBER_OR_DATE.fullmatch, cells))
        or len(set(cells)) == 1  # A merged cell, as some exporters write it.
    )


def _make_header_error(log: ReadLog, row: Row, alternative: Row | None = None) -> InputError:
    names = [cell.strip() for cell in row.cells if cell.strip()]
    cause = "no header row has a standard column name, such as source, reference or hypothesis"
    if alternative:
        cause = f"the header could be {log.unit} {row.line} or {log.unit} {alternative.line}"
    return InputError(
        f"{log.location}: {cause}. If {log.unit} {row.line} ({format_names(names)}) is the header, name its "
        f"columns with --column source=NAME, --column reference=NAME and --column hypothesis=NAME; "
        "otherwise add a header as the first row. For plain text, give references with -r or sources with -s."
    )

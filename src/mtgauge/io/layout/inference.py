"""The function that decides a table's layout."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal
from unicodedata import normalize

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.cells import is_blank
from mtgauge.io.challenge import find_challenge_columns
from mtgauge.io.columns import (
    CHALLENGE_ROLES,
    Roles,
    find_column,
    get_numbered_role,
    get_standard_role,
    normalise_column_name,
)
from mtgauge.io.json_records import make_single_object_error
from mtgauge.io.layout.header import find_header, select_grid
from mtgauge.io.layout.model import LABEL, UNUSED, Column, Layout
from mtgauge.io.layout.roles import (
    ColumnProfile,
    assign_roles,
    find_score_columns,
    find_system_score_column,
    profile_columns,
)
from mtgauge.io.layout.rows import BLANK, RowScanner
from mtgauge.io.raw import LINE, SPANS, Cells, make_empty_error
from mtgauge.io.read_log import ReadLog
from mtgauge.io.spool import Batches, Spool

Purpose = Literal["only input", "aligned input", "judgements"]
"""An aligned input is matched with other files by position, so its rows that have no text are segments."""

_TEXT_ROLES = ("source", "reference", "hypothesis")
_MQM_COLUMNS = frozenset({"severity", "category", "rater"})
_REFERENCE_SYSTEM = re.compile(
    r"ref(erence)?([-_. ]?([a-z]|\d+|human|translation))?([._-](\d+|[a-z]{2,3}-[a-z]{2,3}))?", re.IGNORECASE
)
_MAX_REMARK_ROWS = 10


def infer_layout(
    log: ReadLog, table: Cells, selected_columns: Roles, purpose: Purpose, label_names: Sequence[str] = ()
) -> tuple[Layout, Iterator[pl.DataFrame]]:
    """Read `table` once. Return its layout, and its data rows in batches under the file's column names.

    `selected_columns` are those of --column, and `label_names` those of --label and --by, which are never
    taken for systems. `log` only supplies the location for error messages.
    """
    grid = header = scanner = sheet = None
    if isinstance(table, list):
        selected_names = set(map(normalise_column_name, chain(*selected_columns.values())))
        grid = select_grid(log, table, selected_names)
        sheet = grid.sheet if len(table) > 1 else None
        header = find_header(log, grid.top_rows, selected_names)
        scanner = RowScanner(log, grid, header)
        table = scanner.iterate_batches()
    # Judgements are held in memory anyway.
    batches = list(table) if purpose == "judgements" else Spool(table)
    if not (profiles := profile_columns(batches)):
        raise make_empty_error(log.location)
    row_count = scanner.row_count if scanner else sum(map(len, batches))
    if row_count == 1 and not scanner and not selected_columns and _are_string_keys(profiles):
        raise make_single_object_error(log.location, list(profiles))

    is_mqm = set(map(normalise_column_name, profiles)) >= _MQM_COLUMNS and "score" not in selected_columns
    is_mqm = is_mqm and not find_score_columns(log.location, list(profiles))
    column_options = dict(selected_columns)
    # In MQM ratings, --column reference=NAME names a system.
    reference_options = column_options.pop("reference", []) if is_mqm else []
    has_scores = purpose == "judgements" and not is_mqm
    challenge_names = []
    if has_scores or not column_options.keys().isdisjoint(CHALLENGE_ROLES):
        challenge_names = find_challenge_columns(log.location, list(profiles), column_options)
    column_options = {role: names for role, names in column_options.items() if role not in CHALLENGE_ROLES}
    column_options |= {"hypothesis": challenge_names} if challenge_names else {}
    roles = assign_roles(log.location, profiles, column_options, label_names)
    score_columns = _assign_scores(log, roles, profiles) if has_scores and not challenge_names else {}
    roles["score"] = list(chain.from_iterable(score_columns.values()))
    columns = list(_describe_columns(profiles, roles, column_options))

    skipped_lines: dict[str, Sequence[int]] = dict(scanner.skipped_lines) if scanner else {}
    content_names = [column.name for column in columns if column.role in _TEXT_ROLES]
    if len(content_names) < 2:
        # An empty translation may have a score.
        content_names += roles["score"]
    blank_lines = skipped_lines.get(BLANK, ())
    end_line = _check_remarks(log, batches, blank_lines, content_names, roles.get("hypothesis", []))
    textless_lines = _find_textless_lines(batches, content_names, bool(scanner)) if content_names else []
    if purpose == "aligned input":
        textless_lines = [line for line in textless_lines if line > end_line]
    skipped_lines["no text"] = textless_lines = [] if is_mqm else textless_lines
    excluded = pl.Series(textless_lines, dtype=pl.Int64).implode()

    unnamed_indices = sorted(scanner.unnamed_indices) if scanner else []
    layout = Layout(
        header_line=header.line if header else None,
        sheet=sheet,
        separator=grid.separator if grid else None,
        columns=(*columns, *(Column(f"column {index + 1}", UNUSED, True) for index in unnamed_indices)),
        score_columns=score_columns,
        is_mqm=is_mqm,
        is_challenge=bool(challenge_names),
        reference_systems=_find_reference_systems(log, batches, roles, reference_options) if is_mqm else (),
        row_count=row_count,
        skipped_lines=skipped_lines,
        ambiguous_lines=tuple(scanner.ambiguous_lines) if scanner else (),
    )
    return layout, (batch.filter(~pl.col(LINE).is_in(excluded)) for batch in batches)


def _are_string_keys(names: Iterable[str]) -> bool:
    """Return whether a lone object's keys look like those of UI strings, of which few are role names."""
    roles = list(map(get_numbered_role, names))
    is_segment = "reference" in roles and "hypothesis" in roles
    return not is_segment and roles.count(None) > 3 * (len(roles) - roles.count(None))


def _assign_scores(log: ReadLog, roles: Roles, profiles: Mapping[str, ColumnProfile]) -> Roles:
    """Return `Layout.score_columns`."""
    assigned_names = set(chain.from_iterable(names for role, names in roles.items() if role != "score"))
    names = [name for name in profiles if name not in assigned_names and not profiles[name].has_lists]
    if len(systems := roles.get("hypothesis", [])) > 1:
        return {system: [find_system_score_column(log.location, system, names)] for system in systems}
    return {"": roles.get("score") or find_score_columns(log.location, names)}


def _describe_columns(
    profiles: Mapping[str, ColumnProfile], roles: Roles, selected_columns: Roles
) -> Iterator[Column]:
    """Yield the columns that have a role, in the order of `roles`, and then the others."""
    described_names, selected_scores = set(), selected_columns.get("score", [])
    for role, names in roles.items():
        for name in names:
            if role in ("hypothesis", "score") or not profiles[name].is_blank:
                is_standard = role == get_numbered_role(name)
                described_names.add(name)
                yield Column(name, role, is_guess=not is_standard and role not in selected_columns)
    for name in (name for name in profiles if name not in described_names):
        is_standard = get_standard_role(name) == "score" and not roles["score"]
        is_standard |= name.startswith("peer:") or name in (SPANS, "raters", *selected_scores)
        yield Column(name, UNUSED if profiles[name].is_blank else LABEL, is_guess=not is_standard)


def _find_textless_lines(batches: Batches, names: Sequence[str], is_grid: bool) -> list[int]:
    """Return the rows in which all of `names` are blank or, for a format of records, absent."""
    lines = []
    for batch in batches:
        columns = [pl.col(name) for name in names if name in batch]
        is_missing = [is_blank(column) if is_grid else column.is_null() for column in columns]
        lines += batch.filter(pl.all_horizontal(True, *is_missing))[LINE].to_list()
    return lines


def _check_remarks(
    log: ReadLog,
    batches: Batches,
    blank_lines: Sequence[int],
    names: Sequence[str],
    hypothesis_names: Sequence[str],
) -> float:
    """Return the first blank row below the last complete segment, or infinity if there is none.

    Raise if a few rows below it have text in `names`, since they could be remarks or incomplete segments.
    """
    if not blank_lines or not names:
        return math.inf
    filled = [~is_blank(pl.col(name)) for name in names]
    is_complete = pl.sum_horizontal(filled) >= min(2, len(names))
    is_complete &= pl.any_horizontal(~is_blank(pl.col(name)) for name in hypothesis_names or names)
    last_line = pl.concat(batch.filter(is_complete)[LINE].tail(1) for batch in batches).tail(1).sum()
    end_line = next((line for line in blank_lines if 0 < last_line < line), math.inf)
    tail = pl.concat(
        batch.filter(pl.col(LINE) > end_line, pl.any_horizontal(filled)).head(_MAX_REMARK_ROWS + 1)
        for batch in batches
    )
    if 0 < len(tail) <= _MAX_REMARK_ROWS:
        text = next(filter(str.strip, tail.select(names).row(0)))
        raise InputError(
            f"{log.format_location(tail[LINE][0])}: {text[:40]!r} stands alone below the table. "
            "Delete it if it is a remark, or delete the blank rows above it if it is a segment."
        )
    return end_line


def _find_reference_systems(
    log: ReadLog, batches: Batches, roles: Roles, selected_systems: Sequence[str]
) -> tuple[str, ...]:
    """Return the systems that --column names, or else the first with a name such as ref or refA."""
    names = roles.get("system", [])
    cells = (cell for batch in batches for name in names if name in batch for cell in batch[name].unique())
    systems = sorted({normalize("NFC", str(cell).strip()) for cell in cells if cell is not None} - {""})
    if selected_systems:
        return tuple(find_column(log.location, name, systems) for name in selected_systems)
    if "reference" in roles or len(systems) < 2:
        return ()
    return tuple(filter(_REFERENCE_SYSTEM.fullmatch, systems))[:1]

"""Candidate pools from JSON Lines: an object for each source, or for each candidate."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

from mtgauge.data.candidates import MAX_CANDIDATES, CandidatePool, build_pool
from mtgauge.errors import InputError
from mtgauge.io.columns import ROLE_NAMES, Roles, find_column, format_names, normalise_column_name

_FIELD_NAMES = {
    "hypothesis": [
        *("candidates", "hyps", "translations", "outputs", "samples", "nbest", "completions", "generations"),
        *(*ROLE_NAMES["hypothesis"], "completion", "translation", "text", "target"),
    ],
    "source": ROLE_NAMES["source"],
    "segment": [*ROLE_NAMES["segment"], "id"],
}
"""The normalised names of each role's fields, in order of precedence."""
_MAX_REMEMBERED_IDS = 10_000


@dataclass(frozen=True, slots=True)
class _Record:
    line: int
    texts: list[str]
    has_all_candidates: bool
    source: str | None
    segment_id: str | None


def read_json_pools(
    location: str, values: Iterable[tuple[int, Any]], pool_size: int | None, roles: Roles
) -> Iterator[CandidatePool]:
    """`values` are the file's JSON values with their lines. `pool_size` groups single candidates."""
    records: Iterator[_Record] = (_parse_record(location, line, value, roles) for line, value in values)
    if not (first := next(records, None)):
        return
    records = chain([first], records)
    groups: Iterable[list[_Record]]
    if first.has_all_candidates:
        groups = ([record] for record in records)
    elif pool_size:
        groups = _group_by_count(location, records, pool_size)
    else:
        groups = _group_by_key(location, records)
    for group in groups:
        entries = ((record.line, text) for record in group for text in record.texts)
        yield build_pool(f"{location}, line {group[0].line}", entries, group[0].source)


def _group_by_count(location: str, records: Iterator[_Record], pool_size: int) -> Iterator[list[_Record]]:
    for _, entries in groupby(enumerate(records), lambda entry: entry[0] // pool_size):
        group = [record for _, record in entries]
        if len(group) < pool_size or len({record.source for record in group}) > 1:
            raise InputError(
                f"{location}, line {group[0].line}: this source does not have {pool_size} candidates. "
                "Leave out -n to group the lines by their source or id."
            )
        yield group


def _group_by_key(location: str, records: Iterator[_Record]) -> Iterator[list[_Record]]:
    seen_keys: set[tuple[str, int]] = set()
    group_count = record_count = 0
    for (segment_id, source), entries in groupby(records, attrgetter("segment_id", "source")):
        group = list(islice(entries, MAX_CANDIDATES + 1))  # One too many is enough for `build_pool` to raise.
        if segment_id is None and source is None:
            raise InputError(
                f"{location}, line {group[0].line}: there is no source or id to group the candidates by. "
                "Give the number of lines per source with -n, or name the field with --column segment=NAME."
            )
        # Without an id, a repeated source may be another segment.
        if (segment_id, hash(source)) in seen_keys:
            raise InputError(
                f"{location}, line {group[0].line}: the candidates of id {segment_id[:40]!r} are not "
                "consecutive. Sort the lines by id."
            )
        if segment_id is not None and len(seen_keys) < _MAX_REMEMBERED_IDS:
            seen_keys.add((segment_id, hash(source)))
        group_count, record_count = group_count + 1, record_count + len(group)
        yield group
    if record_count == group_count > 1:
        raise InputError(
            f"{location}: no two consecutive lines have the same source and id, so each source has one "
            "candidate. Sort the lines by source, and give the number per source with -n."
        )


def _parse_record(location: str, line: int, value: Any, roles: Roles) -> _Record:
    location = f"{location}, line {line}"
    fields = {"candidates": value} if isinstance(value, list) else value
    if not isinstance(fields, dict):
        raise InputError(f'{location}: not an object. Write {{"source": "…", "candidates": ["…", "…"]}}.')
    if not (cells := _get_fields(location, fields, "hypothesis", roles)):
        raise InputError(
            f"{location} has no candidates, only {format_names(list(fields))}. "
            "Name their field with --column hypothesis=NAME."
        )
    entries = chain.from_iterable(cell if isinstance(cell, list) else [cell] for cell in cells)
    source, segment_id = (
        next((_get_text(location, cell) for cell in _get_fields(location, fields, role, roles)), None)
        for role in ("source", "segment")
    )
    has_all_candidates = len(cells) > 1 or isinstance(cells[0], list)
    return _Record(
        line, [_get_text(location, entry) for entry in entries], has_all_candidates, source, segment_id
    )


def _get_fields(location: str, fields: Mapping[str, Any], role: str, roles: Roles) -> list[Any]:
    """Return the values of the fields that `roles` names, or else of the first with a standard name."""
    if role in roles:
        return [fields[find_column(location, name, list(fields))] for name in roles[role]]
    values = {normalise_column_name(name): value for name, value in fields.items()}
    matches = [values[name] for name in _FIELD_NAMES[role] if name in values]
    return [value for value in matches if isinstance(value, list)][:1] or matches[:1]


def _get_text(location: str, value: Any) -> str:
    """Return the text of a string, a null, or an object such as {"text": "…", "score": -0.3}."""
    if isinstance(value, dict):
        value = next(iter(_get_fields(location, value, "hypothesis", {})), value)
    if value is None or isinstance(value, str):
        return value or ""
    raise InputError(f'{location}: {str(value)[:40]} is not a text. Give a string, or {{"text": "…"}}.')

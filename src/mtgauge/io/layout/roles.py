"""Assignment of roles to a table's columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.cells import is_blank, is_numeric
from mtgauge.io.columns import (
    REPEATABLE_ROLES,
    ROLE_NAMES,
    Roles,
    find_column,
    find_criteria,
    format_names,
    get_numbered_role,
    get_qualified_role,
    get_standard_name,
    get_standard_role,
    is_fallback_reference,
    is_system_name,
    make_tie_error,
    normalise_column_name,
)
from mtgauge.io.raw import LINE

_SCORE_WORDS = ("score", "human", "rating")


@dataclass(slots=True)
class ColumnProfile:
    is_blank: bool = True
    is_numeric: bool = True
    """True also for a blank column."""
    sample_values: set[object] = field(default_factory=set)
    """At least two, unless the column is constant."""
    has_lists: bool = False
    """Whether any cell holds several values."""


def profile_columns(batches: Iterable[pl.DataFrame]) -> dict[str, ColumnProfile]:
    profiles: dict[str, ColumnProfile] = {}
    for cells in (cells for batch in batches for cells in batch if cells.name != LINE):
        profile = profiles.setdefault(cells.name, ColumnProfile())
        if cells.dtype == pl.List(pl.Struct):
            profile.is_blank, profile.has_lists = False, True
            continue
        if cells.dtype == pl.List:
            profile.has_lists |= (cells.list.len() > 1).any()
            cells = cells.explode()
        profile.is_blank = profile.is_blank and is_blank(cells).all()
        profile.is_numeric = profile.is_blank or (profile.is_numeric and is_numeric(cells))
        if len(profile.sample_values) < 2:
            profile.sample_values.update(cells.unique().head(2))
    return profiles


def assign_roles(
    location: str,
    profiles: Mapping[str, ColumnProfile],
    selected_columns: Roles,
    label_names: Sequence[str] = (),
) -> Roles:
    """Return `selected_columns`, completed with the columns of every other role but `score`."""
    roles = {
        role: list(dict.fromkeys(find_column(location, name, list(profiles)) for name in names))
        for role, names in selected_columns.items()
    }
    selected_names = {name for names in roles.values() for name in names}
    unassigned = {name: profile for name, profile in profiles.items() if name not in selected_names}
    for role in ROLE_NAMES:
        if role not in roles and role != "score" and (candidates := _find_candidates(role, unassigned)):
            roles[role] = _select_columns(location, role, candidates)
            unassigned = {name: profile for name, profile in unassigned.items() if name not in roles[role]}
    criteria, label_keys = find_criteria(unassigned), set(map(normalise_column_name, label_names))
    text_names = [
        name
        for name, profile in unassigned.items()
        if is_system_name(name)
        and not (profile.is_numeric or profile.has_lists or name in criteria)
        and normalise_column_name(name) not in label_keys
    ]
    _assign_translations(location, roles, text_names)
    for role, names in roles.items():
        if role != "reference" and (name := next((name for name in names if profiles[name].has_lists), None)):
            raise InputError(
                f"{location}: {name!r} holds lists, but a row has only one {role}. Give one row per "
                "segment, and a column for each system. Only references may be lists."
            )
    return roles


def _find_candidates(role: str, profiles: Mapping[str, ColumnProfile]) -> list[str]:
    names = [name for name in profiles if get_standard_role(name) == role]
    text_names = [name for name, profile in profiles.items() if not profile.is_numeric]
    if role in ("reference", "hypothesis"):
        names = list(dict.fromkeys(names + [name for name in text_names if get_numbered_role(name) == role]))
    if role in ("reference", "source"):
        names = names or [name for name in text_names if get_qualified_role(name) == role]
    if role == "reference":
        names = names or list(filter(is_fallback_reference, text_names))
    if role == "segment" and names:
        # Google's Marot allows a constant globalSegId. Its docSegId is called doc_id in WMT's older files.
        varying_names = [name for name in names if len(profiles[name].sample_values) > 1]
        if len(doc_names := _find_candidates("doc", profiles)) > 1 and not varying_names:
            varying_names = [
                name for name in doc_names if get_standard_name(name) == "docid" and profiles[name].is_numeric
            ]
        names = varying_names or names
    return names


def _select_columns(location: str, role: str, names: list[str]) -> list[str]:
    """Return all `names` if `role` allows, else the first in precedence, unless that could change a score."""
    if len(names) == 1 or role in REPEATABLE_ROLES:
        return names
    if role in ("source", "target"):
        raise make_tie_error(location, "source" if role == "source" else "hypothesis", names)
    first, second, *_ = sorted(names, key=lambda name: ROLE_NAMES[role].index(get_standard_name(name)))
    is_system_tie = role == "system" and not get_standard_name(first).startswith("sys")
    if is_system_tie or get_standard_name(first) == get_standard_name(second):
        raise make_tie_error(location, role, names)
    return [first]


def _assign_translations(location: str, roles: Roles, text_names: list[str]) -> None:
    """Resolve the `target` role, and decide whether the unassigned `text_names` are systems."""
    target = roles.pop("target", [])
    if "hypothesis" in roles:
        if target and normalise_column_name(target[0]) != "translation":
            roles.setdefault("reference", target)
    elif target:
        if text_names and "reference" not in roles and "system" not in roles:
            raise make_tie_error(location, "hypothesis", [*target, *text_names])
        roles["hypothesis"] = target
    elif text_names and ("source" in roles or "reference" in roles):
        roles["hypothesis"] = text_names
    if "system" in roles and len(roles.get("hypothesis", ())) > 1:
        raise make_tie_error(location, "hypothesis", roles["hypothesis"])


def find_score_columns(location: str, names: Sequence[str]) -> list[str]:
    """Return the column of human scores among `names`, or else the criteria to average."""
    matches = [name for name in names if get_standard_role(name) == "score"]
    for prefix in ("human", "score"):
        if preferred := [name for name in matches if normalise_column_name(name).startswith(prefix)]:
            matches = preferred
            break
    if len(matches) > 1:
        raise make_tie_error(location, "score", matches)
    return matches or find_criteria(names)


def find_system_score_column(location: str, system: str, names: Sequence[str]) -> str:
    """Return the column named like "SYSTEM score" or "score SYSTEM"."""
    key = normalise_column_name(system)
    expected = {name for word in _SCORE_WORDS for name in (key + word, word + key)}
    if matches := [name for name in names if normalise_column_name(name) in expected]:
        return matches[0]
    raise InputError(
        f"{location} has a column per system but no human scores for {system!r} among {format_names(names)}. "
        f"Call that column '{system} score', or name the one translation with --column hypothesis=NAME."
    )

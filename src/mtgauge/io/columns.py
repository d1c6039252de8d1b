"""The vocabulary of column names."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

from mtgauge.errors import InputError, OptionError

Roles = dict[str, list[str]]
"""Column names by role."""


def split_column_name(name: str) -> list[str]:
    return re.findall(r"[^\s_\-.:/()\[\]#*'\"]+", name.casefold())


def normalise_column_name(name: str) -> str:
    return "".join(split_column_name(name))


_VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
WORDS: dict[str, list[str]] = _VOCABULARY["words"]
ROLE_NAMES: dict[str, list[str]] = {
    role: list(map(normalise_column_name, names)) for role, names in _VOCABULARY["roles"].items()
}
"""The normalised standard names of each role, in order of precedence."""
REPEATABLE_ROLES = ("reference", "hypothesis", "score")
CHALLENGE_ROLES = ("good", "bad")
"""Roles that only --column gives, for the translations of a challenge set."""

_ROLES_BY_NAME = {name: role for role, names in ROLE_NAMES.items() for name in names}
_OPTION_ROLES = [role for role in ROLE_NAMES if role != "target"] + list(CHALLENGE_ROLES)
_QUALIFIABLE_ROLES = {"source": "source", "src": "source", "reference": "reference", "ref": "reference"}
_NUMBERED_NAME = re.compile(r"(.+?)(?:\d+|[a-f])")
_CRITERION_PHRASE = re.compile(rf"(\d|{'|'.join(WORDS['ambiguous_criteria'] + WORDS['criteria_context'])})+")
_QUESTIONNAIRE_CRITERION_COUNT = 5
"""Among this many criteria, an ambiguous name is taken as one too."""
_DUPLICATE_SUFFIX = re.compile(r" \(\d+\)$")


def get_standard_name(name: str) -> str:
    """Return `name` normalised, without the suffix that makes a duplicate unique."""
    return normalise_column_name(_DUPLICATE_SUFFIX.sub("", name))


def get_standard_role(name: str) -> str | None:
    return _ROLES_BY_NAME.get(get_standard_name(name))


def get_numbered_role(name: str) -> str | None:
    """Return the role of a standard name, or of one such as ref2, ref_b or refB."""
    match = _NUMBERED_NAME.fullmatch(normalise_column_name(name))
    return get_standard_role(name) or (_ROLES_BY_NAME.get(match[1]) if match else None)


def get_qualified_role(name: str) -> str | None:
    """Return the role of a name such as "Source (English)" or "hindi_reference"."""
    words = split_column_name(name)
    if len(words) != 2 or is_label_name(name):
        return None
    return _QUALIFIABLE_ROLES.get(words[0]) or _QUALIFIABLE_ROLES.get(words[1])


def is_label_name(name: str) -> bool:
    """Return whether `name` has a word such as id or notes. Only a final "no" means "number"."""
    words = split_column_name(name)
    return words[-1:] == ["no"] or not set(words).isdisjoint(WORDS["labels"])


def is_fallback_reference(name: str) -> bool:
    key = get_standard_name(name)
    return key in WORDS["fallback_references"] or key.startswith(tuple(WORDS["fallback_reference_prefixes"]))


def is_system_name(name: str) -> bool:
    """Return whether a column of text called `name` may hold a system's translations."""
    is_listed = re.sub("(translation|text)$", "", get_standard_name(name)) in WORDS["non_systems"]
    return not (is_listed or get_standard_role(name) or is_label_name(name) or is_fallback_reference(name))


def is_identifier_name(name: str) -> bool:
    is_serial_number = re.fullmatch("(order|sequence)(id|number)", normalise_column_name(name))
    return bool(is_serial_number) or not set(split_column_name(name)[-1:]).isdisjoint(WORDS["identifiers"])


def find_criteria(names: Iterable[str]) -> list[str]:
    """Return those of `names` that are the Rekha paper's criteria."""

    def has_prefix(name: str, *prefixes: str) -> bool:
        return any(word.startswith(prefixes) for word in split_column_name(name))

    candidates = [
        name
        for name in names
        if has_prefix(name, *WORDS["criteria"], *WORDS["ambiguous_criteria"])
        and not (has_prefix(name, "comment", "note", "remark", "peer") or is_identifier_name(name))
    ]
    is_questionnaire = len(candidates) >= _QUESTIONNAIRE_CRITERION_COUNT
    if not is_questionnaire or sum(has_prefix(name, "order", "sequence") for name in candidates) > 1:
        candidates = [name for name in candidates if normalise_column_name(name) not in ("order", "sequence")]
    if list(map(normalise_column_name, candidates)) in (["gender"], ["voice"]):
        # Alone, these more often describe a speaker or a rater.
        return []
    return [
        name
        for name in candidates
        if is_questionnaire
        or has_prefix(name, *WORDS["criteria"])
        or _CRITERION_PHRASE.fullmatch(normalise_column_name(name))
    ]


def parse_column_options(entries: Iterable[str]) -> Roles:
    """Parse the ROLE=NAME entries of --column."""
    roles: Roles = {}
    for entry in entries:
        role_name, _, name = entry.partition("=")
        role = get_standard_role(role_name) or normalise_column_name(role_name)
        if role not in _OPTION_ROLES or not name.strip():
            raise OptionError(
                f"--column {entry}: write ROLE=NAME, with a role from {', '.join(_OPTION_ROLES)}."
            )
        roles.setdefault(role, []).append(name.strip())
        if len(roles[role]) > 1 and role not in REPEATABLE_ROLES:
            raise OptionError(f"--column names two columns for {role}. Give one.")
    return roles


def find_column(location: str, name: str, names: Sequence[str]) -> str:
    """Return the entry of `names` that equals `name`, exactly or else after normalisation."""
    if name in names:
        return name
    if matches := [other for other in names if normalise_column_name(other) == normalise_column_name(name)]:
        return matches[0]
    raise InputError(f"{location} has no {name!r}. Choose from {format_names(names)}.")


def make_tie_error(location: str, role: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{location}: the {role} could be any of {format_names(names)}. "
        f"Name it, as in --column '{role}={names[0]}'."
    )


def format_names(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + (", ..." if len(names) > 20 else "")

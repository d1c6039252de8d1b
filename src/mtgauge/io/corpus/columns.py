"""Finds a corpus's header, and its columns of sources and targets."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mtgauge.errors import InputError, OptionError
from mtgauge.io.columns import (
    format_names,
    get_qualified_role,
    get_standard_role,
    normalise_column_name,
    split_column_name,
)
from mtgauge.text.languages import parse_languages

_SIDES = ("source", "target")
_SIDE_BY_ROLE = {"source": "source", "target": "target", "reference": "target", "hypothesis": "target"}
_MAX_NAME_WORDS = 3
_MAX_TITLE_ROWS = 8
_NOT_PROSE = re.compile(r"\s*([\W\d_]*|\S+://\S*|[!-~]*\d[!-~]*)\s*")
"""Matches a number, a URL or an identifier."""

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class ColumnHints:
    """What the user stated. Each pair is for the source and the target."""

    selections: tuple[str | None, str | None]
    """Names or 1-based numbers."""
    languages: tuple[str | None, str | None]

    @classmethod
    def parse_options(cls, column_options: Iterable[str], lang: str | None) -> ColumnHints:
        selections = {}
        for entry in column_options:
            role, _, name = entry.partition("=")
            if not (side := _SIDE_BY_ROLE.get(get_standard_role(role) or "")) or not name.strip():
                raise OptionError(
                    f"--column {entry}: write source=COLUMN or target=COLUMN, by name or number."
                )
            selections[side] = name.strip()
        source, target = parse_languages(lang) if lang else (None, None)
        languages = source.code if source else None, target.code if target else None
        return cls((selections.get("source"), selections.get("target")), languages)


def find_header_index(rows: Rows, hints: ColumnHints) -> int | None:
    """Return the index of the header among a table's first `rows`, or None if it has none."""
    filled_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    for index, row in enumerate(rows):
        upper_counts = list(filter(None, filled_counts[:index]))
        if len(upper_counts) > _MAX_TITLE_ROWS:
            break
        # Titles are narrower than the header, or above a blank row.
        is_first = filled_counts[index] > max(upper_counts, default=0) or not filled_counts[index - 1]
        if is_first and filled_counts[index] > 1 and _is_header(row, rows[index + 1 :], hints):
            return index
    return None


def _is_header(names: Sequence[str], rows: Rows, hints: ColumnHints) -> bool:
    # A constant column of language codes has the look of a header.
    keys = {
        index: name for index, name in enumerate(names) if not rows or [name] != rows[0][index : index + 1]
    }
    if any(_find_selection(selection, keys) is not None for selection in hints.selections if selection):
        return True
    sources, targets = (_match_names(keys, *side) for side in zip(_SIDES, hints.languages, strict=True))
    if sources and targets and sources != targets:
        return True
    text_names = [keys[index] for index in _find_text_columns(rows) if index in keys]
    if len(text_names) != 2 or not all(map(_is_name, text_names)):
        return False
    first, second = text_names
    return bool(sources or targets) or (first.endswith("1") and second == first[:-1] + "2")


def select_columns(location: str, names: Sequence[str], rows: Rows, hints: ColumnHints) -> tuple[int, int]:
    """Return the indices of the sources and the targets. `names` is empty for a table with no header."""
    width = len(names) or max(map(len, rows))
    text_indices = _find_text_columns(rows) if rows and width > 2 else list(range(width))
    all_names = dict(enumerate(names))
    text_names = {index: name for index, name in all_names.items() if index in text_indices}
    listing = format_names(names or max(rows[:5], key=len))
    candidates = []
    for side, selection, language in zip(_SIDES, hints.selections, hints.languages, strict=True):
        if not selection:
            # Text comes first: `source` may name each row's origin, and `id` is also Indonesian.
            candidates.append(
                _match_names(text_names, side, language) or _match_names(all_names, side, language)
            )
        elif (index := _find_selection(selection, all_names)) is not None:
            candidates.append([index])
        elif selection.isdecimal() and 0 < int(selection) <= width:
            candidates.append([int(selection) - 1])
        else:
            raise InputError(f"{location} has no column {selection!r}. Its {width} columns are {listing}.")
    sources, targets = candidates
    unassigned = [index for index in text_indices if index not in sources + targets]
    if not sources and not targets and len(unassigned) == 2:
        return unassigned[0], unassigned[1]
    sources, targets = sources or unassigned, targets or unassigned
    if len(sources) == len(targets) == 1 and sources != targets:
        return sources[0], targets[0]
    raise InputError(
        f"{location}: cannot tell which of the columns {listing} are the source and the target. Give their "
        "names or numbers, as in --column source=1 --column target=2, or line-aligned files with -s and -t."
    )


def _find_selection(selection: str, names: dict[int, str]) -> int | None:
    """Return the index of the column that `selection` names. A number is a position, not a name."""
    matches = [
        index
        for index, name in names.items()
        if normalise_column_name(name) == normalise_column_name(selection) and not selection.isdecimal()
    ]
    return min(matches, key=lambda index: names[index] != selection, default=None)


def _find_text_columns(rows: Rows) -> list[int]:
    """Return the indices of the columns whose cells are mostly prose, and mostly distinct."""
    rows = [row for row in rows if "".join(row).strip()]
    distinct_texts = [
        {row[index] for row in rows if index < len(row) and not _NOT_PROSE.fullmatch(row[index][:1000])}
        for index in range(max(map(len, rows), default=0))
    ]
    counts = list(map(len, distinct_texts))
    return [index for index, count in enumerate(counts) if 3 * count > max(counts)]


def _match_names(names: dict[int, str], side: str, language: str | None) -> list[int]:
    """Return the indices of the names that state `side` or, failing that, `language`."""
    roles = {
        index: get_standard_role(name) or get_qualified_role(name) or "" for index, name in names.items()
    }
    return (
        [index for index, role in roles.items() if role == side]
        or [index for index, name in names.items() if language and _names_language(name, language)]
        or [index for index, role in roles.items() if _SIDE_BY_ROLE.get(role) == side]
    )


def _is_name(cell: str) -> bool:
    return cell.isascii() and len(split_column_name(cell)) <= _MAX_NAME_WORDS and cell[-1:] not in ".?!"


def _names_language(name: str, language: str) -> bool:
    """Return whether `name` is such as hi, Hindi, hindi_sentence or sentence_hin_Deva."""
    from babel import Locale

    for word in split_column_name(name) if _is_name(name) else ():
        with suppress(OptionError):
            if (
                word.title() == Locale("en").languages.get(language)
                or parse_languages(word)[1].code == language
            ):
                return True
    return False

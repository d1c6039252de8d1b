"""The inputs of one language pair, and the matching of pairs that files spell differently."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.columns import format_names
from mtgauge.io.language_pairs import filter_pairs, is_language_code
from mtgauge.io.text import format_path
from mtgauge.text.languages import parse_languages
from mtgauge.text.scripts import get_default_script

if TYPE_CHECKING:
    from mtgauge.io.translation_table import TranslationTable

DEFAULT_SYSTEM_NAME = "hypotheses"


@dataclass(frozen=True, slots=True)
class PairFiles:
    """The arguments of `open_inputs` for one language pair."""

    hypotheses: Sequence[str]
    references: Sequence[str] = ()
    source: str | None = None
    docs: str | None = None
    system_names: Sequence[str] | None = None
    tables: Mapping[str, TranslationTable] | None = None
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each line's labels from the test set's metadata."""
    default_columns: Sequence[str] = ()
    """The entries of --column that the layout implies."""
    notices: tuple[Notice, ...] = ()

    def list_paths(self) -> list[str]:
        return list(filter(None, [*self.hypotheses, *self.references, self.source, self.docs]))

    def list_shared_paths(self) -> list[tuple[str, str]]:
        """Return the role and the path of each reference and of the source."""
        sources = [("source", self.source)] if self.source else []
        return [*(("reference", path) for path in self.references), *sources]


@cache
def identify_pair(lp: str) -> tuple[str, ...]:
    """Return a key that is equal for en-hi and eng_Latn-hin_Deva, but not for en-pt-BR and en-pt-PT."""
    languages = filter(None, parse_languages(lp))
    default_scripts = {(get_default_script(language.code) or "").lower() for language in languages}
    subtags = [subtag for subtag in re.split("[-_]", lp.strip().lower()) if subtag not in default_scripts]
    return tuple(
        parse_languages(subtag)[1].code if is_language_code(subtag) else subtag for subtag in subtags
    )


def unify_spellings(pairs: Iterable[str]) -> dict[str, str]:
    """Return, for each valid language code in `pairs`, the first spelling of the same pair."""
    first_spellings: dict[tuple[str, ...], str] = {}
    valid_pairs = filter(is_language_code, dict.fromkeys(pairs))
    return {lp: first_spellings.setdefault(identify_pair(lp), lp) for lp in valid_pairs}


@cache
def split_pair(lp: str) -> tuple[str | None, str]:
    """Return the tags of the source, if `lp` has one, and of the target, each with its region."""
    expected = [(None, language) for language in parse_languages(lp)]
    for separator in re.finditer("[-_]", lp):
        tags = lp[: separator.start()], lp[separator.end() :]
        if all(map(is_language_code, tags)) and list(map(parse_languages, tags)) == expected:
            return tags
    return None, lp


def match_pairs(lang: str, pairs: Iterable[str]) -> list[str]:
    """Return the spellings of `lang` among `pairs`, or else the pairs that are wider or narrower."""
    target = _get_target_code(lang)
    candidates = [pair for pair in dict.fromkeys(pairs) if _get_target_code(pair) == target]
    key = identify_pair(lang)
    if spellings := [pair for pair in candidates if identify_pair(pair) == key]:
        return spellings
    return [pair for pair in filter_pairs(lang, candidates) if not _have_different_scripts(lang, pair)]


@cache
def _get_target_code(lp: str) -> str | None:
    return parse_languages(lp)[1].code if is_language_code(lp) else None


def _have_different_scripts(first: str, second: str) -> bool:
    sides = zip(parse_languages(first), parse_languages(second), strict=True)
    return any(
        one and other and one.script and other.script and one.script != other.script for one, other in sides
    )


def select_pairs(location: str, pairs: Sequence[str], langs: Sequence[str]) -> list[str]:
    """Return the `pairs` that any of `langs` names, or all if there is none."""
    selected_pairs = []
    for lang in langs:
        if not (matches := match_pairs(lang, pairs)):
            raise InputError(
                f"{location} has no {lang}, only {format_names(pairs)}. Choose from them with -l."
            )
        selected_pairs += matches
    return list(dict.fromkeys(selected_pairs or pairs))


def check_shared_file(path: str, role: str, pairs: Sequence[str]) -> None:
    """Raise unless one file can be the `role`, source or reference, of all `pairs`."""
    languages = (parse_languages(pair)[role != "source"] for pair in pairs)
    if len({language.code for language in languages if language}) > 1:
        raise InputError(
            f"{format_path(path)} cannot be the {role} of {format_names(pairs)}. Give a directory with a "
            "file for each language, or choose pairs with -l."
        )

"""Classifies the words that must not match despite similar stems or vectors: numbers and negations."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from mtgauge.text.language_data import compute_language_data_digest, expand_forms, read_language_data
from mtgauge.text.stems import get_stemmer

ORDINARY = ""
NEGATION = "not"
"""Every other kind is a number's value."""

_DIGITS = re.compile(r"^-?[.,]?[0-9]+(?:[.,:/][0-9]+)*|[0-9]+(?:[.,:/][0-9]+)*")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]+)?")
_ROMAN = re.compile("(?=..)x{0,3}(ix|iv|v?i{0,3})")
# The scripts in which 1,000 means 1000. Elsewhere the comma may be a decimal separator.
_COMMA_SCRIPTS = {"Deva", "Beng", "Gujr", "Guru", "Orya", "Taml", "Telu", "Knda", "Mlym", "Hani", "Jpan"}
_SCRIPT_FAMILIES = {"Hans": "Hani", "Hant": "Hani", "Hang": "Kore", "Aran": "Arab"}
_MIN_NUMBER_STEM_LENGTH = 3
"""Shorter stems collide: Hindi दो (two) has the same stem as दी (gave)."""


class Guards:
    """If the language is unknown or has no table, the tables of all languages in its script apply."""

    def __init__(self, language: str | None, script: str | None) -> None:
        script = _SCRIPT_FAMILIES.get(script or "", script)
        numerals, negations = (_select_tables(name, language, script) for name in ("numerals", "negations"))
        self.identity = compute_language_data_digest(numerals, negations)
        self._has_comma_grouping = script in _COMMA_SCRIPTS or language in ("en", "ur")
        numbers = read_number_words(language, script)
        self._words = _map_words_to_values(numbers)
        self._words |= {word: NEGATION for table in negations for word in expand_forms(table["words"])}
        self._number_stems: dict[str, str] = {}
        if stemmer := get_stemmer(language):
            stems = zip(stemmer.stem([word for word, _ in numbers]), numbers, strict=True)
            self._number_stems = _map_words_to_values(
                [(stem, value) for stem, (_, value) in stems if len(stem) >= _MIN_NUMBER_STEM_LENGTH]
            )
        self._negative = re.compile("|".join(table.get("pattern", "(?!)") for table in negations))
        self._prefixes = tuple(prefix for table in negations for prefix in table.get("prefixes", "").split())

    def classify_word(self, word: str, stem: str) -> str:
        """Return ORDINARY, NEGATION or a number's value. Only words of the same kind can match."""
        if kind := self._words.get(word):
            return kind
        if not word.isalpha() and (kind := self._parse_value(word)):
            return kind
        if len(word) == 1 and (value := unicodedata.numeric(word, None)) is not None:
            return str(int(value)) if value.is_integer() else str(value)
        if self._negative.fullmatch(word):
            return NEGATION
        return word if _ROMAN.fullmatch(word) else self._number_stems.get(stem, ORDINARY)

    def list_opposites(self, word: str) -> list[str]:
        """Return `word` without each negative prefix that it starts with."""
        if not word.startswith(self._prefixes):
            return []
        return [word.removeprefix(prefix) for prefix in self._prefixes if word.startswith(prefix)]

    def _parse_value(self, word: str) -> str:
        numbers = _DIGITS.findall(word)
        if self._has_comma_grouping:
            numbers = [text.replace(",", "") if _GROUPED.fullmatch(text) else text for text in numbers]
        return " ".join(numbers + [sign for sign in word if unicodedata.category(sign) in ("No", "Nl")])


get_guards = cache(Guards)


def read_number_words(language: str | None, script: str | None) -> list[tuple[str, str]]:
    """Return (word, value) for each number word of the language or, if it has no table, of its script."""
    return [
        (word, value)
        for entry in " ".join(_select_tables("numerals", language, script)).split()
        for value, _, words in [entry.partition(":")]
        for word in words.split(",")
    ]


def _select_tables(name: str, language: str | None, script: str | None) -> list[Any]:
    by_script = read_language_data(name)
    by_language = by_script.get(script or "Latn", {})
    tables = [by_language[language]] if language in by_language else list(by_language.values())
    # English words occur in text of any script, and there they are unambiguous.
    return tables if script in (None, "Latn") else [*tables, by_script["Latn"]["en"]]


def _map_words_to_values(numbers: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Return each word's value. An ambiguous word gets a unique kind."""
    values: dict[str, str] = {}
    for word, value in numbers:
        if values.setdefault(word, value) != value:
            values[word] = f"={word}"
    return values

"""The per-language vocabulary around numbers: units, currencies, scale words and number words."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import regex
from babel import Locale, localedata
from babel.core import get_global
from babel.dates import get_month_names
from babel.numbers import format_compact_decimal, get_decimal_symbol
from babel.units import UnknownUnitError, format_unit

from mtgauge.text.guards import read_number_words
from mtgauge.text.language_data import expand_forms, read_language_data
from mtgauge.text.normalise import normalise_text

# One count for each plural category of the common languages.
_PLURAL_COUNTS = (1, 2, 5, 21)
_COUNT_AND_NAME = re.compile(r"([0-9]+) ?(\D+)")
_TWO_LETTERS = regex.compile(r"[\p{L}\p{M}][\p{L}\p{M}²³]")
_UNSPACED_LETTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]")


@dataclass(frozen=True, slots=True)
class Unit:
    """`size * (value + offset)` is the value in the dimension's base unit. A currency has no size."""

    name: str
    dimension: str
    size: float | None = None
    offset: float = 0.0


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Keys are normalised and in lower case. A spelling with several meanings maps to all of them."""

    units: Mapping[str, set[Unit]]
    scales: Mapping[str, set[float]]
    number_words: Mapping[str, set[float]]
    """Month names too, since some languages write a month as a number."""
    has_decimal_point: bool
    """True if the language is known never to write a decimal comma."""


@functools.cache
def load_lexicon(language: str | None, script: str | None) -> Lexicon:
    """Without a language, use the most likely one for `script`. English is always included."""
    likely = get_global("likely_subtags").get(f"und_{script}", "en").partition("_")[0]
    code = language or likely
    locales = [Locale(name) for name in dict.fromkeys([code, "en"]) if localedata.exists(name)]
    units: dict[str, set[Unit]] = defaultdict(set)
    for spelling, unit in _list_units(locales):
        units[_fold_spelling(spelling)].add(unit)
    scales: dict[str, set[float]] = {}
    for locale in reversed(locales):  # The language's own "billion" replaces the English one.
        scales |= {_fold_spelling(word): {scale} for word, scale in _list_scales(locale)}
    for scale, words in read_language_data("quantities")["scales"].items():
        for word in expand_forms(words):
            scales.setdefault(_fold_spelling(word), set()).add(float(scale))
    number_words: dict[str, set[float]] = defaultdict(set)
    for word, value in read_number_words(language, script):
        number_words[word].add(float(value))
        if float(value) >= 100 and re.fullmatch("10+", value) and (word not in scales or not language):
            scales.setdefault(word, set()).add(float(value))
    for locale in locales:
        for width in ("wide", "abbreviated"):
            for month, name in get_month_names(width, locale=locale).items():
                number_words[_fold_spelling(name).rstrip(".")].add(month)
    has_decimal_point = code == language == locales[0].language and get_decimal_symbol(locales[0]) == "."
    return Lexicon(dict(units), scales, dict(number_words), has_decimal_point)


def match_prefix[T](text: str, spellings: Mapping[str, T]) -> tuple[int, T] | None:
    """Return the length and the meaning of the longest spelling that starts `text` and ends a word there."""
    for length in range(len(text), 0, -1):
        if (meaning := spellings.get(text[:length])) is not None and _is_word_end(text, length):
            return length, meaning
    return None


def _is_word_end(text: str, index: int) -> bool:
    is_inside_word = _TWO_LETTERS.match(text, index - 1)
    return not is_inside_word or bool(_UNSPACED_LETTER.search(text, index - 1, index + 1))


def _fold_spelling(spelling: str) -> str:
    return normalise_text(spelling).lower()


def _list_units(locales: list[Locale]) -> Iterator[tuple[str, Unit]]:
    table = read_language_data("quantities")
    for name, spellings in table["currencies"].items():
        yield from ((spelling, Unit(name, "currency")) for spelling in expand_forms(spellings))
    for name, (dimension, size, spellings, *offset) in table["units"].items():
        unit = Unit(name, dimension, size, *offset)
        yield from ((spelling, unit) for spelling in expand_forms(spellings))
        for locale in locales:
            yield from ((spelling, unit) for spelling in _list_unit_names(name, locale))


def _list_unit_names(name: str, locale: Locale) -> Iterator[str]:
    for length in ("long", "short"):
        for count in _PLURAL_COUNTS:
            try:
                text = format_unit(count, name, length, locale=locale)
            except UnknownUnitError:
                return
            match = _COUNT_AND_NAME.fullmatch(normalise_text(text))
            # An abbreviation such as "in", "a" or "г" is also a common word.
            if match and (length == "long" or len(match[2].rstrip(".")) > 2):
                yield match[2]


def _list_scales(locale: Locale) -> Iterator[tuple[str, float]]:
    for exponent in range(3, 13):
        for count in _PLURAL_COUNTS[:3]:
            for style in ("long", "short"):
                text = format_compact_decimal(count * 10**exponent, format_type=style, locale=locale)
                if (match := _COUNT_AND_NAME.fullmatch(normalise_text(text))) and int(match[1]) == count:
                    yield match[2], 10.0**exponent
                    yield match[2].rstrip("."), 10.0**exponent

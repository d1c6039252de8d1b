"""The choice among the language pairs that a file states."""

from collections.abc import Iterable, Sequence

from mtgauge.errors import InputError, OptionError
from mtgauge.io.columns import format_names
from mtgauge.text.languages import parse_languages


def is_language_code(pair: str) -> bool:
    try:
        parse_languages(pair)
    except OptionError:
        return False
    return True


def make_code_error(location: str, pair: str) -> InputError:
    return InputError(
        f"{location}: {pair!r} is not a language code. "
        "Write codes such as en-hi or hi, or, if the file has one language, give it with -l."
    )


def filter_pairs(lang: str, pairs: Iterable[str]) -> list[str]:
    """Return the `pairs` that `lang` names. An exact match, as en-pt-BR, excludes wider ones, as en-pt."""
    source, target = parse_languages(lang)
    matches = []
    for pair in filter(is_language_code, pairs):
        pair_source, pair_target = parse_languages(pair)
        has_same_source = source is None or pair_source is None or source.code == pair_source.code
        if has_same_source and target.code == pair_target.code:
            matches.append(pair)
    return [pair for pair in matches if pair.lower() == lang.lower()] or matches


def select_pair(location: str, pairs: Sequence[str], lang: str | None) -> str:
    """Return the one of several `pairs` that `lang` names."""
    matches = filter_pairs(lang, pairs) if lang else pairs
    if len(matches) != 1:
        raise InputError(
            f"{location} holds the language pairs {format_names(pairs)}. Choose one of them with -l."
        )
    return matches[0]

"""The language pair of a run's keyed files."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from mtgauge.errors import InputError
from mtgauge.io.keyed.catalog import Catalog
from mtgauge.io.keyed.locales import format_pair
from mtgauge.io.language_pairs import is_language_code, make_code_error, select_pair
from mtgauge.text.languages import parse_languages


def list_pairs(catalog: Catalog) -> list[str]:
    """Return the language pairs that the units of an XLIFF or TMX file state."""
    return list(filter(None, dict.fromkeys(entry.pair for entry in catalog.entries)))


def select_entries(catalog: Catalog, lang: str | None) -> Catalog:
    """Return a copy of `catalog` that has one language pair: that of `lang`, if it had several."""
    log, entries = deepcopy(catalog.log), catalog.entries
    if not (pairs := list_pairs(catalog)):
        return replace(catalog, log=log)
    if len(pairs) > 1:
        pairs = [select_pair(log.location, pairs, lang)]
        log.skip_rows("another language pair", (entry.line for entry in entries if entry.pair != pairs[0]))
        entries = [entry for entry in entries if entry.pair == pairs[0]]
    if not lang and not is_language_code(pairs[0]):
        raise make_code_error(log.format_location(entries[0].line), pairs[0])
    duplicates = [duplicate for duplicate in catalog.duplicates if duplicate[1].pair == pairs[0]]
    return replace(catalog, log=log, entries=entries, duplicates=duplicates, pair=pairs[0])


def get_target_code(lang: str | None) -> str | None:
    return parse_languages(lang)[1].code if lang else None


def resolve_pair(translations: Sequence[Catalog], source: Catalog | None, lang: str | None) -> str | None:
    """Return the pair or target language that the files state. Without `lang`, they must agree."""
    pairs = {
        catalog.log.location: pair
        for catalog in translations
        if (pair := catalog.pair or _combine_languages(catalog.source_language, catalog.language))
        and is_language_code(pair)
    }
    if not pairs:
        return source.pair if source else None
    (location, pair), *others = pairs.items()
    for other_location, other_pair in others if not lang else ():
        if get_target_code(other_pair) != get_target_code(pair):
            raise InputError(
                f"{location} is in {pair} but {other_location} is in {other_pair}, by their headers or "
                "paths. Give one language at a time, or name their common language with -l."
            )
    if parse_languages(pair)[0] or not source:
        return pair
    return _combine_languages(source.source_language or source.language, pair)


def _combine_languages(source: str | None, target: str | None) -> str | None:
    """Return the pair, or `target` alone if the pair would read as a locale, as es-ar does."""
    pair = format_pair(source, target)
    is_valid = pair and source != target and is_language_code(pair)
    return pair if is_valid and get_target_code(pair) == get_target_code(target) else target

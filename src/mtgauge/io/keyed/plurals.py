"""Which counts each plural form of a language stands for."""

import gettext
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

CATEGORIES = ("zero", "one", "two", "few", "many", "other")

Counts = Mapping[str, Sequence[int]]
"""Sample counts by the name of their form. A form for fractions or millions alone is absent."""

# Every plural rule repeats after 100, apart from the forms for millions.
_SAMPLE_COUNTS = range(200)
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")


def is_single_count(counts: Sequence[int]) -> bool:
    """A form for both 0 and 1, as in French, also spells its number out."""
    return len(counts) <= 1 or max(counts) <= 1


def _group_counts(get_form: Callable[[int], object]) -> dict[str, list[int]]:
    counts: dict[str, list[int]] = {}
    for count in _SAMPLE_COUNTS:
        counts.setdefault(str(get_form(count)), []).append(count)
    return counts


def parse_plural_forms(header: str) -> Counts | None:
    """Evaluate a Plural-Forms header, or return None for a template's. Raises ValueError if it is invalid."""
    if not header or "INTEGER" in header:
        return None
    if not (match := _PLURAL_FORMS.match(header)):
        raise ValueError(header)
    try:
        counts = _group_counts(gettext.c2py(match[2]))
    except ZeroDivisionError:
        raise ValueError(header) from None
    return {form: counts.get(form, ()) for form in map(str, range(int(match[1])))}


def get_gettext_counts(language: str | None, form_count: int) -> Counts:
    """Return the forms of a PO unit whose file has no Plural-Forms header."""
    if language and form_count > 2:
        from babel import UnknownLocaleError
        from babel.messages.plurals import get_plural

        try:
            counts = parse_plural_forms(get_plural(language.partition("-")[0]).plural_forms)
        except UnknownLocaleError:
            counts = None
        if counts and len(counts) == form_count:
            return counts
    return {str(index): _SAMPLE_COUNTS if index or form_count == 1 else [1] for index in range(form_count)}


@cache
def get_category_counts(language_code: str | None, is_ordinal: bool) -> Counts | None:
    """Return CLDR's categories for a language, or None if it is unknown."""
    from babel import Locale, localedata

    if not language_code or not localedata.exists(language_code):
        return None
    locale = Locale(language_code)
    return _group_counts(locale.ordinal_form if is_ordinal else locale.plural_form)

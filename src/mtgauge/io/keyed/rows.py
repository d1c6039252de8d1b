"""The rows that a unit gives: one, or one for each plural form that its translations have or need."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtgauge.data.units import PluralForm
from mtgauge.io.keyed.catalog import Entry, Message
from mtgauge.io.keyed.plurals import CATEGORIES, get_category_counts, is_single_count


class Row(NamedTuple):
    key: str
    template: Entry
    """The entry of the source, or else of the first file that has the unit."""
    translations: Sequence[Entry | None]
    """One per file of hypotheses or references. None if the file lacks it."""
    plural_form: PluralForm | None = None


def iterate_rows(
    template: Message, translations: Sequence[Message | None], language_code: str | None, *, is_source: bool
) -> Iterator[Row]:
    """`is_source` tells whether the texts of `template` are sources."""
    first = next(iter(template.values()))
    if not first.form:
        yield Row(first.key, first, [message[""] if message else None for message in translations])
    elif first.plural_form:
        yield from _iterate_gettext_forms(template, translations)
    else:
        yield from _iterate_categories(template, translations, language_code, is_source=is_source)


def _iterate_gettext_forms(template: Message, translations: Sequence[Message | None]) -> Iterator[Row]:
    """A file that lacks a form of another file's header uses its last form for those counts."""
    entries = {form: entry for message in translations[::-1] if message for form, entry in message.items()}
    for form, entry in sorted((entries or template).items()):
        row_entries = [
            message.get(form, message[max(message)]) if message else None for message in translations
        ]
        # The template may be in a language whose forms have other indices.
        alike = [other for other in template.values() if other.source == entry.source]
        yield Row(entry.key, (alike or [*template.values()])[-1], row_entries, entry.plural_form)


def _iterate_categories(
    template: Message, translations: Sequence[Message | None], language_code: str | None, *, is_source: bool
) -> Iterator[Row]:
    """A category that a file lacks is missing if whole numbers need it, and otherwise stands for `other`."""
    first = next(iter(template.values()))
    is_key_per_form = first.identifier != (first.key, "plural")
    prefix = first.key.removesuffix(first.form)
    counts = get_category_counts(language_code, is_key_per_form and prefix.endswith("_ordinal_"))
    required = counts or ["other"]
    sources = tuple(template[form].text for form in CATEGORIES if form in template and is_source)
    for form in CATEGORIES:
        if form in required or any(message and form in message for message in translations):
            entries = [_get_form(message, form, form in required) for message in translations]
            is_single = is_single_count(counts.get(form, ())) if counts else form in CATEGORIES[:3]
            plural_form = PluralForm(form, is_single and form not in ("many", "other"), sources)
            key = prefix + form if is_key_per_form else first.key
            yield Row(key, _get_form(template, form) or first, entries, plural_form)


def _get_form(message: Message | None, form: str, is_required: bool = False) -> Entry | None:
    if not message or (is_required and form not in message):
        return None
    return message.get(form) or message[max(message, key=CATEGORIES.index)]

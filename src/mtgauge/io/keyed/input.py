"""Matched files as inputs with one line per segment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mtgauge.data.test_set import TestSet
from mtgauge.data.units import Unit
from mtgauge.errors import InputError
from mtgauge.io.aligned import Extent
from mtgauge.io.keyed.catalog import Entry
from mtgauge.io.keyed.codes import build_inline_codes
from mtgauge.io.keyed.languages import get_target_code
from mtgauge.io.keyed.matching import MatchedFile, Matching
from mtgauge.io.keyed.mismatches import build_key_notice, find_mismatches, summarise_mismatches
from mtgauge.io.keyed.rows import Row

_MISSING_ENTRY = Entry("", "", 0)


class KeyedInput:
    """An `Input` that is held in memory. Its lines are indices."""

    def __init__(self, test_set: TestSet) -> None:
        self._test_set = test_set
        self.system_names = list(test_set.systems)
        self.extent: Extent | None = Extent(test_set.size, test_set.size)

    def iterate_lines(self) -> Iterator[int]:
        return iter(range(self._test_set.size))

    def measure_lines(self, lines: Sequence[int]) -> int:
        return sum(len(texts[line]) for texts in self._test_set.systems.values() for line in lines)

    def build_test_set(self, lines: Sequence[int], name: str) -> TestSet:
        return self._test_set.slice_lines(slice(lines[0], lines[-1] + 1))


def build_inputs(
    matching: Matching, system_names: Sequence[str], *, needs_reference: bool
) -> list[KeyedInput]:
    """Return the inputs of the hypotheses, the references and the source, in that order.

    With `needs_reference`, a row that no reference translates is left out.
    """
    if matching.references:
        matching = _report_unreferenced_rows(matching, needs_reference=needs_reference)
    keys, docs = [row.key for row in matching.rows], [row.template.doc or "" for row in matching.rows]
    shared = TestSet(
        {},
        sources=_build_sources(matching),
        labels={"doc": docs} if any(docs) else {},
        lang=matching.pair,
        keys=keys if any(keys) else None,
    )
    test_sets = [_add_hypotheses(shared, matching, column, name) for column, name in enumerate(system_names)]
    for column, file in enumerate(matching.references, len(system_names)):
        references = _build_references(matching, column)
        test_set = replace(shared, references=references, max_reference_count=1)
        test_sets.append(_add_notices(test_set, matching, file))
    if matching.source:
        test_sets.append(_add_notices(shared, matching, matching.source))
    return list(map(KeyedInput, test_sets))


def _get_reference(entry: Entry | None) -> tuple[str, ...]:
    """A fuzzy translation is unreviewed, and often that of another source."""
    return (entry.text,) if entry and entry.text.strip() and "fuzzy" not in entry.flags else ()


def _has_reference(matching: Matching, row: Row) -> bool:
    return any(map(_get_reference, row.translations[len(matching.hypotheses) :]))


def _report_unreferenced_rows(matching: Matching, *, needs_reference: bool) -> Matching:
    file, rows, keys = matching.references[0], [], []
    for row in matching.rows:
        if _has_reference(matching, row):
            rows.append(row)
        else:
            keys.append(row.key or _get_source(row))
    if not rows:
        raise InputError(
            f"{file.catalog.log.location} has no translations, or only fuzzy ones, so it is not a reference. "
            "If it is the source, give it with -s."
        )
    if keys:
        noun, outcome = (
            "missing, empty or fuzzy reference",
            "left out" if needs_reference else "read as empty",
        )
        file.notices.append(build_key_notice("unreferenced", file, noun, keys, outcome))
    return replace(matching, rows=rows) if needs_reference else matching


def _build_references(matching: Matching, column: int) -> list[tuple[str, ...]]:
    """A row keeps one reference, even if it is empty. A further empty one would change BLEU and TER."""
    is_first = column == len(matching.hypotheses)
    return [
        ("",) if is_first and not _has_reference(matching, row) else _get_reference(row.translations[column])
        for row in matching.rows
    ]


def _build_sources(matching: Matching) -> list[str] | None:
    source, rows = matching.source.catalog if matching.source else None, matching.rows
    if source and not source.is_bilingual:
        return [row.template.text for row in rows]
    # Some projects write identifiers as msgid, and keep the source texts in that language's PO file.
    language = get_target_code(source.language) if source and source.format == "po" else None
    if language and matching.target_code not in (None, language):
        return [row.template.text or _get_source(row) for row in rows]
    files = *matching.hypotheses, *matching.references
    return (
        list(map(_get_source, rows)) if source or any(file.catalog.is_bilingual for file in files) else None
    )


def _get_source(row: Row) -> str:
    """For a plural form a translation's source comes first, since its header selects singular or plural."""
    for entry in (*row.translations, row.template) if row.plural_form else (row.template, *row.translations):
        if entry and entry.source is not None:
            return entry.source
    return ""


def _add_hypotheses(shared: TestSet, matching: Matching, column: int, name: str) -> TestSet:
    texts, units, codes, fuzzy_keys = [], [], [], []
    has_anchor = matching.template not in matching.hypotheses
    for key, template, translations, plural_form in matching.rows:
        entry = translations[column] or _MISSING_ENTRY
        flags = entry.flags | (template.flags - {"fuzzy"}) if template.flags else entry.flags
        texts.append(entry.text)
        units.append(Unit(entry.line, entry.length_limit or template.length_limit, plural_form, flags))
        if entry.source is not None:
            codes.append(build_inline_codes(entry.source_codes, entry.codes))
        else:
            codes.append(
                build_inline_codes(template.codes, entry.codes) if has_anchor and entry.line else None
            )
        if "fuzzy" in flags:
            fuzzy_keys.append(key)
    file = matching.hypotheses[column]
    if fuzzy_keys:
        file.notices.append(build_key_notice("fuzzy", file, "fuzzy unit", fuzzy_keys, "read like the others"))
    inline_codes = {name: codes} if any(codes) else {}
    test_set = replace(shared, systems={name: texts}, units={name: units}, inline_codes=inline_codes)
    return _add_notices(test_set, matching, file, name)


def _add_notices(test_set: TestSet, matching: Matching, file: MatchedFile, system: str = "") -> TestSet:
    mismatches = tuple(find_mismatches(matching, file, system))
    summaries = summarise_mismatches(matching, file, mismatches)
    notices = *file.catalog.log.build_notices(), *summaries, *file.notices
    return replace(test_set, notices=notices, key_mismatches=mismatches if system else ())

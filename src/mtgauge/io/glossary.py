"""Reads a glossary: a table with source and target columns, or TBX."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mtgauge.data.findings import Term
from mtgauge.errors import InputError, OptionError
from mtgauge.io.columns import format_names, get_qualified_role, get_standard_role, split_column_name
from mtgauge.io.names import get_format, strip_compression_suffix
from mtgauge.io.options import Encodings, ReadOptions
from mtgauge.io.text import format_path, read_bytes
from mtgauge.io.xml_tree import Element, parse_xml
from mtgauge.text.languages import parse_languages

MAX_TERM_CHARACTERS = 1000
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_REJECTED_STATUSES = ("deprecated", "superseded", "forbidden", "notrecommended", "obsolete")
_STATUS_TYPES = ("administrativeStatus", "normativeAuthorization", "usageStatus")


def read_glossary(path: str, source: str | None, target: str | None, encoding: Encodings = ()) -> list[Term]:
    """Return the terms from the language `source` into `target`. None is an unknown language."""
    location = format_path(path)
    if Path(strip_compression_suffix(path)).suffix.lower() in (".tbx", ".xml"):
        entries = _read_tbx(location, parse_xml(location, read_bytes(path)), source, target)
    else:
        entries = _read_table(path, source, target, encoding)
    terms = []
    for line, term in entries:
        if max(map(len, term)) > MAX_TERM_CHARACTERS:
            raise InputError(
                f"{location}, line {line}: a term is longer than the limit of {MAX_TERM_CHARACTERS:,} "
                "characters. Check that this file is the glossary."
            )
        if all(map(str.strip, term)):
            terms.append(Term(*map(str.strip, term)))
    if not terms:
        raise InputError(f"{location} has no term with a translation. Check that this file is the glossary.")
    return terms


def _parse_language(tag: str) -> str | None:
    with suppress(OptionError):
        return parse_languages(tag)[1].code if tag.strip() else None
    return None


def _read_table(
    path: str, source: str | None, target: str | None, encoding: Encodings
) -> Iterator[tuple[int, Term]]:
    from mtgauge.io.tables import parse_cells

    location = format_path(path)
    if (format := get_format(path) or "csv") not in ("csv", "tsv", "xlsx"):
        raise InputError(f"{location} is not a glossary format. Save it as CSV, TSV, xlsx or TBX.")
    grids = parse_cells(path, format, ReadOptions(encoding), "only input")
    assert isinstance(grids, list)
    headers = (
        (grid, header, columns)
        for grid in grids
        for header in grid.top_rows
        if (columns := _find_columns(header.cells, source, target))
    )
    if not (match := next(headers, None)):
        names = next((row.cells for grid in grids for row in grid.top_rows), ())
        raise InputError(
            f"{location} has no source and target columns, only {format_names(names) or 'blank rows'}. "
            "Add a header row with source and target, or with language codes that match -l."
        )
    grid, header, (source_index, target_index) = match
    roles = list(map(get_standard_role, header.cells))
    for row in grid.read_rows():
        cells = [*row.cells, *[""] * (len(roles) - len(row.cells))]
        if row.line <= header.line or list(row.cells) == list(header.cells):
            continue
        if grid.separator and any(map(str.strip, cells[len(roles) :])):
            raise InputError(
                f"{location}, line {row.line}: the row has more cells than the header. Put a term that "
                f"contains {grid.separator!r} in quotation marks."
            )
        language = _parse_language(cells[roles.index("target_lang")]) if "target_lang" in roles else None
        if not language or not target or language == target:
            yield row.line, Term(cells[source_index], cells[target_index])


def _find_columns(names: Sequence[str], source: str | None, target: str | None) -> tuple[int, int] | None:
    """Return the indices of the source and target columns, which have these names or language codes."""
    roles = [
        get_standard_role(" ".join(_remove_term_word(name))) or get_qualified_role(name) for name in names
    ]
    if "source" in roles and "target" in roles:
        return roles.index("source"), roles.index("target")
    languages = [_parse_language(name.strip()) for name in names]
    if target and target in languages and (source := source or "en") in languages and source != target:
        return languages.index(source), languages.index(target)
    return None


def _remove_term_word(name: str) -> list[str]:
    return [word for word in split_column_name(name) if word not in ("term", "terms")]


def _read_tbx(
    location: str, root: Element, source: str | None, target: str | None
) -> Iterator[tuple[int, Term]]:
    """Read TBX 2 (termEntry, langSet) or TBX 3 (conceptEntry, langSec)."""
    sections = [
        list(entry.iter("{*}langSet", "{*}langSec")) for entry in root.iter("{*}termEntry", "{*}conceptEntry")
    ]
    tags = {section.get(_XML_LANG, "") for entry in sections for section in entry}
    codes = {tag: _parse_language(tag) for tag in tags}
    languages = sorted(set(filter(None, codes.values())))
    if not languages:
        return
    candidates = [code for code in languages if code != target]
    if not source:
        preferred = (
            _parse_language(root.get(_XML_LANG, "")),
            "en",
            *(candidates if len(candidates) == 1 else ()),
        )
        source = next((code for code in preferred if code in candidates), None)
    if not target and len(languages) == 2:
        target = next(code for code in languages if code != source)
    if source not in languages or target not in languages:
        raise InputError(
            f"{location} has terms in {', '.join(languages)}, but the texts' language pair is "
            f"{source or '?'}-{target or '?'}. Name the pair with -l, or give another glossary."
        )
    for entry in sections:
        source_terms, target_terms = (
            [
                term
                for section in entry
                if codes[section.get(_XML_LANG, "")] == code
                for term in section.iter("{*}term")
            ]
            for code in (source, target)
        )
        accepted_terms = [term for term in target_terms if not _is_rejected(term)]
        for source_term in source_terms:
            for term in accepted_terms:
                yield term.sourceline, Term("".join(source_term.itertext()), "".join(term.itertext()))


def _is_rejected(term: Element) -> bool:
    """The status is a termNote with a type, or in TBX 3 also an element of its own."""
    return any(
        (note.text or "").strip().lower().startswith(_REJECTED_STATUSES)
        for note in term.getparent().iter("{*}termNote", *(f"{{*}}{name}" for name in _STATUS_TYPES))
    )

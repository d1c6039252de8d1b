"""The reader of XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator

from mtgauge.data.units import LengthLimit
from mtgauge.io.keyed.catalog import Catalog, Entry, parse_length_limit
from mtgauge.io.keyed.locales import format_pair
from mtgauge.io.keyed.xml_segments import build_entry, is_gettext_header
from mtgauge.io.xml_tree import Element

_RESTRICTIONS = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}"
_STORAGE_ENCODINGS = {"xliff:utf8": "utf-8", "xliff:utf16": "utf-16-le", "xliff:utf32": "utf-32-le"}
_LIMIT_ATTRIBUTES = ("size-unit", "maxwidth", "maxbytes", "weblate-flags")
_MAXIMUM = re.compile(r"(?:\d*,)?([1-9]\d{0,8})")


def parse_xliff(catalog: Catalog, root: Element) -> None:
    files = list(root.iter("{*}file"))
    first_entries: dict[tuple[object, ...], Entry] = {}
    for file in files:
        _resolve_codes(file)
        source_lang = file.get("source-language") or root.get("srcLang")
        pair = format_pair(source_lang, file.get("target-language") or root.get("trgLang"))
        profiles = dict(
            item for child in file.iterchildren(f"{_RESTRICTIONS}profiles") for item in child.items()
        )
        for unit in file.iter("{*}trans-unit", "{*}unit"):
            if not (entries := list(_iterate_entries(catalog, unit))):
                continue
            if limit := _get_length_limit(unit, profiles):
                other_text = "".join(entry.text for entry in entries[:-1])
                entries[-1].length_limit = limit._replace(other_text=other_text)
            first_entry = first_entries.setdefault((file, entries[0].key), entries[0])
            if first_entry.key and first_entry is not entries[0]:
                catalog.duplicates.append((first_entry, entries[0]))
            for entry in entries:
                entry.pair, entry.doc = pair, file.get("original")
                catalog.add_entry(entry)


def _iterate_entries(catalog: Catalog, unit: Element) -> Iterator[Entry]:
    flags = (element.get("translate") for element in (unit, *unit.iterancestors()))
    if is_gettext_header(unit):
        catalog.skip_unit("gettext header", unit.sourceline)
    elif next(filter(None, flags), "yes") == "no":
        catalog.skip_unit('translate="no"', unit.sourceline)
    else:
        key = unit.get("id") or unit.get("resname") or unit.get("name") or ""
        for source, target in _find_segments(unit):
            entry = build_entry(key, unit, source, target)
            if entry.source and entry.source.strip():
                yield entry
            else:
                catalog.skip_unit("no source text", unit.sourceline)


def _find_segments(unit: Element) -> list[tuple[Element, Element]]:
    """XLIFF 2 has segment elements; XLIFF 1 may mark segments within a unit."""
    sources = unit.findall("{*}seg-source//{*}mrk[@mtype='seg']")
    targets = {mark.get("mid"): mark for mark in unit.findall("{*}target//{*}mrk[@mtype='seg']")}
    if sources and targets:
        return [(mark, targets.get(mark.get("mid"))) for mark in sources]
    return [(part.find("{*}source"), part.find("{*}target")) for part in unit.findall("{*}segment") or [unit]]


def _resolve_codes(file: Element) -> None:
    """Copy to `disp` the markup that XLIFF 2 stores in the unit, and SDLXLIFF in the file's header."""
    for data in file.iter("{*}originalData"):
        markup = {entry.get("id"): entry.text or "" for entry in data}
        for code in data.getparent().iter("{*}ph"):
            code.set("disp", markup.get(code.get("dataRef")) or code.get("disp", ""))
    markup = {tag.get("id"): tag.findtext("{*}ph", "") for tag in file.iterfind("{*}header/{*}tag-defs/*")}
    for code in file.iter("{*}x"):
        code.set("disp", markup.get(code.get("id"), ""))


def _get_length_limit(unit: Element, profiles: dict[str, str]) -> LengthLimit | None:
    """Return the first limit in characters or bytes. One in pixels, or of a custom profile, needs a font."""
    limits: list[tuple[str | None, str | None]] = []
    # In XLIFF 1.2 a group gives defaults for its units, whereas in XLIFF 2 it limits their sum.
    elements = unit, *unit.iterancestors("{*}group")
    attributes = {
        name: value
        for element in elements[::-1]
        for name in _LIMIT_ATTRIBUTES
        if (value := element.get(name))
    }
    # The default unit is the pixel, which is at most a character. Writers that omit it mean characters.
    if (size_unit := attributes.get("size-unit", "char")) in ("char", "byte"):
        limits.append((attributes.get("maxwidth"), "utf-8" if size_unit == "byte" else None))
    limits.append((attributes.get("maxbytes"), "utf-8"))
    if profiles.get("generalProfile", "xliff:codepoints") == "xliff:codepoints":
        limits.append((unit.get(f"{_RESTRICTIONS}sizeRestriction"), None))
    if encoding := _STORAGE_ENCODINGS.get(profiles.get("storageProfile", "")):
        limits.append((unit.get(f"{_RESTRICTIONS}storageRestriction"), encoding))
    for value, encoding in limits:
        if value and (match := _MAXIMUM.fullmatch(value.strip())):
            return LengthLimit(int(match[1]), encoding)
    return parse_length_limit(attributes.get("weblate-flags", ""))

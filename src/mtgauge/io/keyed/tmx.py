"""The reader of TMX translation memories."""

from mtgauge.io.keyed.catalog import Catalog
from mtgauge.io.keyed.locales import format_pair
from mtgauge.io.keyed.xml_segments import build_entry, is_gettext_header
from mtgauge.io.language_pairs import filter_pairs
from mtgauge.io.xml_tree import Element
from mtgauge.text.languages import parse_languages

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def parse_tmx(catalog: Catalog, root: Element, lang: str | None) -> None:
    """The source of `lang`, if it has one, overrides the file's source language."""
    header = root.find("{*}header")
    requested_source = parse_languages(lang)[0] if lang else None
    spellings: dict[str, str] = {}
    for unit in root.iter("{*}tu"):
        if is_gettext_header(unit):
            catalog.skip_unit("gettext header", unit.sourceline)
            continue
        segs = {}
        for variant in unit.iter("{*}tuv"):
            code = variant.get(_XML_LANG) or variant.get("lang") or ""
            segs[spellings.setdefault(code.lower(), code)] = variant.find("{*}seg")
        declared_source = unit.get("srclang") or (None if header is None else header.get("srclang")) or ""
        candidates = filter_pairs(requested_source.code, segs) if requested_source else []
        candidates += [code for code in segs if code.lower() == declared_source.lower()]
        candidates += [code for code in segs if code.lower().startswith(f"{declared_source.lower()}-")]
        source = next(iter(candidates or segs), "")
        if len(segs) < 2:
            catalog.skip_unit("no translation", unit.sourceline)
        for code, target in segs.items():
            if code != source:
                entry = build_entry(unit.get("tuid", ""), unit, segs[source], target)
                entry.pair = format_pair(source, code)
                catalog.add_entry(entry)

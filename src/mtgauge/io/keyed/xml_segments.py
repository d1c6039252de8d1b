"""The words and inline codes of the segments of XLIFF and TMX."""

import html
import re
from collections.abc import Iterator

from lxml import etree

from mtgauge.io.keyed.catalog import Entry
from mtgauge.io.keyed.codes import Code
from mtgauge.io.xml_tree import Element, get_tag

# These hold the original document's formatting codes, not words.
_NATIVE_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})
# These are empty, or enclose text.
_STRUCTURAL_CODES = frozenset({"x", "bx", "ex", "g", "pc", "sc", "ec", "hi"})
_OPENING_CODES = frozenset({"bpt", "bx", "sc"})
_CLOSING_CODES = frozenset({"ept", "ex", "ec"})
# A break's declared type in XLIFF 1.2, XLIFF 2 or TMX, its original markup, or its code point in <cp>.
_BREAK_CODE = re.compile(
    r"(xlf:)?[lp]b|x-(html-)?(tab|br)|000[9ABCD]"
    r"|(<(\w+:)?(br|cr|tab|line-break)(\s[^<>]*|/)?>|\\(line|tab|[nrt])|\{\\(line|tab) ?\}|\s)+",
    re.IGNORECASE,
)
_BREAK_ATTRIBUTES = ("ctype", "type", "subType", "equiv-text", "equiv", "disp", "hex")
_MEMOQ_CODE = re.compile(r'<mq:\w+ .*?\bval="([^"]*)".*', re.DOTALL)
_GETTEXT_HEADER = re.compile(r"Content-Type: ?text/plain; ?charset=")
_GETTEXT_FIELD = re.compile(r"Project-Id-Version:|MIME-Version:|Content-Transfer-Encoding:")
_BREAK_SENTINEL = "\0"
"""A character that XML text cannot contain."""
_BREAKS = re.compile(f" ?{_BREAK_SENTINEL}[ {_BREAK_SENTINEL}]*")


def get_text(element: Element | None) -> str:
    """Return the words of `element`. A code for a line break or a tab separates them; others add nothing."""
    return _BREAKS.sub(" ", _join_text(element).strip(_BREAK_SENTINEL))


def _join_text(element: Element | None) -> str:
    if element is None or _is_deleted(element):
        return ""
    if _is_break(element):
        return _BREAK_SENTINEL
    if get_tag(element) in _NATIVE_CODES:
        return ""
    return (element.text or "") + "".join(_join_text(child) + (child.tail or "") for child in element)


def _is_deleted(element: Element) -> bool:
    """Return whether `element` is a tracked deletion, as Trados or memoQ writes it."""
    return element.get("mtype") == "x-sdl-deleted" or element.get("{MQXliff}tctype") == "del"


def _is_break(element: Element) -> bool:
    tag = get_tag(element)
    if len(element) or not (tag in ("x", "ph", "it", "ut", "cp") or (tag == "g" and not element.text)):
        return False
    markup = html.unescape(_MEMOQ_CODE.sub(r"\1", element.text or ""))
    return any(map(_BREAK_CODE.fullmatch, (markup, *(element.get(name, "") for name in _BREAK_ATTRIBUTES))))


def is_gettext_header(unit: Element) -> bool:
    """Only XLIFF 1.2 has a type for the header, and not every converter sets it."""
    text = etree.tostring(unit, method="text", encoding=str)
    has_fields = _GETTEXT_HEADER.search(text) and _GETTEXT_FIELD.search(text)
    return bool(has_fields) or unit.get("restype") == "x-gettext-domain-header"


def _iterate_codes(element: Element | None) -> Iterator[Code]:
    """Each code is named by its id, or by its content where it has none, as in TMX."""
    for child in () if element is None or _is_deleted(element) else element:
        tag = get_tag(child)
        if (tag in _NATIVE_CODES or tag in _STRUCTURAL_CODES) and not _is_break(child):
            identifier = child.get("id") or child.get("startRef")
            content = (child.text or "").strip() if tag in _NATIVE_CODES else ""
            name = f'<{tag} id="{identifier}">' if identifier else content or f"<{tag}>"
            is_paired = tag in _OPENING_CODES or tag in _CLOSING_CODES
            pair = child.get("rid") or child.get("i") or identifier
            yield Code(name, pair if is_paired else None, tag in _CLOSING_CODES)
        yield from _iterate_codes(child)


def build_entry(key: str, unit: Element, source: Element | None, target: Element | None) -> Entry:
    source_text = get_text(source)
    return Entry(
        key,
        get_text(target),
        (unit if target is None else target).sourceline,
        # Tools number units differently, so an id identifies a unit only together with its source.
        (key, *source_text.split()),
        source_text,
        codes=tuple(_iterate_codes(target)),
        source_codes=tuple(_iterate_codes(source)),
    )

"""The parser of Android string resources."""

import re
from collections.abc import Iterator

from lxml import etree

from mtgauge.io.keyed.catalog import (
    MAX_PREFIX_CHARACTERS,
    Catalog,
    Entry,
    join_surrogates,
    parse_length_limit,
)
from mtgauge.io.keyed.locales import parse_locale
from mtgauge.io.keyed.plurals import CATEGORIES
from mtgauge.io.xml_tree import Element, get_tag

_TOOLS_LOCALE = "{http://schemas.android.com/tools}locale"
_RESOURCE_REFERENCE = re.compile(r"@(\*?[\w.]+:)?\w+/[\w.]+|@null|\?([\w.]+[:/])+[\w.]+")
_ESCAPE = re.compile(r"\\u(?P<code>[0-9a-fA-F]{4})|\\(?P<escape>.?)", re.DOTALL)
# The quotation marks of a tag's attributes are kept, so that the tag stays recognisable.
_TOKEN = re.compile(
    rf'(?P<tag><[A-Za-z][\w:-]*+\s[^<>]*+>)|{_ESCAPE.pattern}|(?P<space>[ \t\r\n]+)|"', re.DOTALL
)


def parse_android(catalog: Catalog, root: Element) -> None:
    catalog.language = catalog.language or parse_locale(root.get(_TOOLS_LOCALE, ""))
    comment = ""
    for element in root:
        if element.tag is etree.Comment:
            # A comment after a resource, on its last line, describes that resource.
            previous = element.getprevious()
            if previous is None or "\n" in (previous.tail or ""):
                comment += element.text or ""
            continue
        limit = parse_length_limit(
            f"max-length:{element.get('maxLength')} {element.get('weblate-flags', '')} {comment}"
        )
        comment = ""
        for entry, item in _iterate_entries(catalog, element):
            markup = _serialise_content(item).strip(" \t\r\n")
            entry.text, entry.length_limit = _decode_text(catalog, markup, entry.line), limit
            if element.get("formatted") == "false":
                entry.flags = frozenset({"no-c-format"})
            if "false" in (part.get("translatable", "").lower() for part in (root, element, item)):
                entry.is_translatable = False
                catalog.log.skip_rows('translatable="false"', [entry.line])
            elif _RESOURCE_REFERENCE.fullmatch(markup):
                entry.is_translatable = False
                catalog.log.skip_rows("a reference to another resource", [entry.line])
            catalog.add_entry(entry)


def _iterate_entries(catalog: Catalog, element: Element) -> Iterator[tuple[Entry, Element]]:
    """Yield the entries of one resource without their texts, each with the element that holds its text."""
    tag = element.get("type") if element.tag == "item" else element.tag
    if tag not in ("string", "string-array", "plurals"):
        return
    if not (key := element.get("name")):
        raise catalog.make_error(element.sourceline, f'<{tag}> has no name. Add name="...".')
    if (product := element.get("product", "default")) != "default":
        key = f"{key}[{product}]"
    if len(key) > MAX_PREFIX_CHARACTERS:
        message = f"the name is longer than the limit of {MAX_PREFIX_CHARACTERS:,} characters. Shorten it."
        raise catalog.make_error(element.sourceline, message)
    if tag == "string":
        yield Entry(key, "", element.sourceline), element
        return
    for index, item in enumerate(element.iterchildren("item")):
        if tag == "string-array":
            yield Entry(f"{key}[{index}]", "", item.sourceline), item
        elif (quantity := item.get("quantity", "").strip()) in CATEGORIES:
            yield Entry(key, "", item.sourceline, (key, "plural"), form=quantity), item
        else:
            message = f"the quantity {quantity[:40]!r} is invalid. Use one of {', '.join(CATEGORIES)}."
            raise catalog.make_error(item.sourceline, message)


def _serialise_content(element: Element) -> str:
    """Return the text with its styling tags. Like Android, drop `<xliff:g>` and keep its content."""
    parts = [element.text or ""]
    for child in element:
        if child.tag is not etree.Comment:
            tag, content = get_tag(child), _serialise_content(child)
            attributes = "".join(f' {name.rpartition("}")[2]}="{value}"' for name, value in child.items())
            if tag == "g":
                parts.append(content)
            else:
                parts.append(f"<{tag}{attributes}>{content}</{tag}>" if content else f"<{tag}{attributes}/>")
        parts.append(child.tail or "")
    return "".join(parts)


def _decode_text(catalog: Catalog, markup: str, line: int) -> str:
    """Apply Android's escapes. Quotation marks are dropped, and preserve the whitespace between them."""
    is_quoted = False

    def decode_token(token: re.Match[str]) -> str:
        nonlocal is_quoted
        match token.lastgroup:
            case "tag":
                return _ESCAPE.sub(decode_token, token[0])
            case "code":
                return chr(int(token["code"], 16))
            case "escape" if token["escape"] == "u":
                raise catalog.make_error(
                    line, "\\u needs four hexadecimal digits. Write \\\\ for a backslash."
                )
            case "escape":
                return {"n": "\n", "t": "\t"}.get(token["escape"], token["escape"])
            case "space":
                return token[0] if is_quoted else " "
        is_quoted = not is_quoted
        return ""

    return join_surrogates(_TOKEN.sub(decode_token, markup))

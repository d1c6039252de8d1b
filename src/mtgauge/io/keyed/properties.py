"""The reader of Java properties files."""

import re

import javaproperties

from mtgauge.io.keyed.catalog import Catalog, Entry, parse_length_limit
from mtgauge.io.text import is_utf8

MAX_CONTINUATION_LINES = 1000
"""The parser takes quadratic time in a value's lines."""

_CONTINUED_LINES = re.compile(r"^(?:.*\\\n)++", re.MULTILINE)
_CONFLICT_MARKER = "<<<<<<<"


def find_charset(content: bytes) -> str:
    """Java reads a resource bundle as UTF-8, and as ISO 8859-1 if that fails."""
    return "utf-8" if is_utf8(content) else "iso-8859-1"


def parse_properties(catalog: Catalog, text: str) -> None:
    for match in _CONTINUED_LINES.finditer(text):
        if match[0].count("\n") > MAX_CONTINUATION_LINES:
            message = f"a value has more than the limit of {MAX_CONTINUATION_LINES:,} lines. Split it."
            raise catalog.make_error(text.count("\n", 0, match.start()) + 1, message)
    line, limit = 1, None
    try:
        for element in javaproperties.parse(text):
            if isinstance(element, javaproperties.KeyValue):
                if element.key == _CONFLICT_MARKER:
                    raise catalog.make_error(line, "a merge conflict marker. Resolve the conflict.")
                catalog.add_entry(Entry(element.key, element.value, line, length_limit=limit))
            is_comment = isinstance(element, javaproperties.Comment)
            limit = parse_length_limit(element.source) or limit if is_comment else None
            line += element.source.count("\n")
    except javaproperties.InvalidUEscapeError as error:
        message = f"the escape {error.escape} needs four hexadecimal digits. Write \\\\ for a backslash."
        raise catalog.make_error(line, message) from None

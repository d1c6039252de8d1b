"""XML documents as trees. External entities are never fetched, and libxml2 limits depth and expansion."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from mtgauge.errors import InputError

Element = Any

_LATE_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?(\s++)(<\?xml[^>]*>)")


def parse_xml(location: str, content: bytes, *, keep_comments: bool = False) -> Element:
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=not keep_comments, remove_pis=True
    )
    try:
        # Leading blank lines move after the declaration, so that line numbers stay the same.
        return etree.fromstring(_LATE_DECLARATION.sub(rb"\2\1", content), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{location} is not well-formed XML: {' '.join(error.msg.split())}. Export it again."
        ) from None


def find_root_tag(chunks: Iterator[bytes]) -> str:
    """Return the name of the root element, reading no further, or "" if there is none."""
    parser = etree.XMLPullParser(["start"], resolve_entities=False, no_network=True, recover=True)
    for chunk in chunks:
        parser.feed(chunk)
        for _, root in parser.read_events():
            return get_tag(root)
    return ""


def get_tag(element: Element) -> str:
    """Return the element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]

"""The parser of Apple's .strings files."""

import re

from mtgauge.io.keyed.catalog import Catalog, Entry, join_surrogates, number_matches, parse_length_limit

_COMMENT = r"/\*(?:[^*]++|\*(?!/))*+\*/ | //[^\n]*+"
_STRING = r""" "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' | [\w$.:-][\w$.:/-]*+ """
_GAP = rf"(?: \s++ | {_COMMENT} )*+"
_TOKEN = re.compile(
    rf"""(?P<comment> {_COMMENT} )
       | (?P<key> {_STRING} ) {_GAP} (?: = {_GAP} (?P<value> {_STRING} ) {_GAP} )? ;
       | \S[^\n]*""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_ESCAPED_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse_strings(catalog: Catalog, text: str) -> None:
    limit, previous_end = None, 0
    for line, token in number_matches(_TOKEN, text):
        if token["comment"]:
            # A comment after an entry, on its last line, describes that entry.
            if not previous_end or text.find("\n", previous_end, token.start()) >= 0:
                limit = parse_length_limit(token["comment"]) or limit
                previous_end = 0
        elif token["key"]:
            key, value = _decode_string(token["key"]), _decode_string(token["value"] or token["key"])
            catalog.add_entry(Entry(key, value, line, length_limit=limit))
            limit, previous_end = None, token.end()
        else:
            raise catalog.make_error(
                line,
                f'invalid .strings syntax at {token[0][:40]!r}. Write "key" = "text"; with the semicolon, '
                'and \\" for a quotation mark inside a string.',
            )


def _decode_string(literal: str) -> str:
    text = literal[1:-1] if literal[0] in "\"'" else literal
    return join_surrogates(_ESCAPE.sub(_decode_escape, text))


def _decode_escape(match: re.Match[str]) -> str:
    if match[3]:
        return _ESCAPED_CHARACTERS.get(match[3], match[3])
    return chr(int(match[1], 16) if match[1] else int(match[2], 8))

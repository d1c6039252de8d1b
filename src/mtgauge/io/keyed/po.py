"""The parser of gettext PO and POT files.

Babel and polib read an unterminated string as an empty one, and give no line for a translation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from mtgauge.data.units import PluralForm
from mtgauge.io.keyed.catalog import Catalog, Entry, number_matches, parse_length_limit
from mtgauge.io.keyed.locales import parse_locale
from mtgauge.io.keyed.plurals import Counts, get_gettext_counts, is_single_count, parse_plural_forms

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?P<keyword> msgctxt | msgid(?:_plural)? | msgstr(?:\[[0-9]\])? ) \s*+
         (?P<strings> {_STRING} (?:\s*+{_STRING})*+ ) \s*+
       | (?P<comment> \#.* ) \s*+
       | \S.*""",
    re.VERBOSE,
)
_STRING_PATTERN = re.compile(_STRING)
_BYTE = r"(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{1,2})"
_ESCAPE = re.compile(rf"\\(?:({_BYTE}(?:\\{_BYTE})*+)|(.))")
_ESCAPED_CHARACTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_HEADER = re.compile(rb'msgid *""\s*+msgstr((?:\s*+"[^\r\n]*+)++)')
_CHARSET = re.compile(rb"charset= ?([\w.:-]+)", re.IGNORECASE)
_OBSOLETE_MSGID = re.compile(r"#~\s*msgid\s")
_NEXT_KEYWORDS = {
    "": ("msgctxt", "msgid"),
    "msgctxt": ("msgid",),
    "msgid": ("msgid_plural", "msgstr"),
    "msgid_plural": ("msgstr[0]",),
    "msgstr": ("msgctxt", "msgid"),
    **{f"msgstr[{index}]": (f"msgstr[{index + 1}]",) for index in range(10)},
}


@dataclass(slots=True)
class _Unit:
    strings: dict[str, str] = field(default_factory=dict)
    """By keyword."""
    lines: dict[str, int] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


def find_charset(content: bytes) -> str:
    """Return the header's charset. A template's placeholder and ASCII count as UTF-8."""
    header = _HEADER.search(content)
    match = header and _CHARSET.search(header[1])
    name = match[1].decode() if match else "charset"
    return "utf-8" if name.lower() in ("charset", "ascii", "us-ascii") else name


def parse_po(catalog: Catalog, text: str, encoding: str) -> None:
    """`encoding` is that of the bytes that octal and hexadecimal escapes stand for."""
    header, header_line, counts = {}, 0, None
    for unit in _iterate_units(catalog, text, encoding):
        strings = unit.strings
        msgid, context = strings["msgid"], strings.get("msgctxt")
        if not msgid and context is None:
            fields = (line.partition(":") for line in strings.get("msgstr", "").splitlines())
            header = {name.strip().lower(): value.strip() for name, _, value in fields}
            header_line = unit.lines["msgid"]
            catalog.language = parse_locale(header.get("language", "")) or catalog.language
            catalog.source_language = parse_locale(header.get("x-source-language", ""))
            continue
        key = msgid if context is None else f"{context}|{msgid}"
        if "msgstr" in strings:
            entries = [Entry(key, strings["msgstr"], unit.lines["msgstr"], (context, msgid), msgid)]
        else:
            counts = counts or _parse_counts(catalog, header.get("plural-forms", ""), header_line)
            entries = list(_iterate_plural_forms(unit, key, counts, catalog.language))
        for entry in entries:
            if unit.comments:
                entry.flags = frozenset(unit.flags)
                entry.length_limit = parse_length_limit("\n".join(unit.comments))
            catalog.add_entry(entry)


def _parse_counts(catalog: Catalog, plural_forms: str, line: int) -> Counts | None:
    try:
        return parse_plural_forms(plural_forms)
    except ValueError:
        message = "the Plural-Forms header is invalid. Write it as in nplurals=2; plural=(n != 1);"
        raise catalog.make_error(line, message) from None


def _iterate_plural_forms(unit: _Unit, key: str, counts: Counts | None, lang: str | None) -> Iterator[Entry]:
    strings = unit.strings
    sources = singular, plural = strings["msgid"], strings["msgid_plural"]
    form_count = sum(keyword.startswith("msgstr") for keyword in strings)
    counts = counts or get_gettext_counts(lang, form_count)
    for form in map(str, range(max(form_count, len(counts)))):
        text, line = strings.get(f"msgstr[{form}]", ""), unit.lines.get(f"msgstr[{form}]", 0)
        form_counts = counts.get(form, ())
        # A form that no count selects is often left empty.
        if text or form_counts:
            source = singular if 1 in form_counts and 2 not in form_counts else plural
            plural_form = PluralForm(form, bool(form_counts) and is_single_count(form_counts), sources)
            yield Entry(
                key, text, line, (strings.get("msgctxt"), singular, "plural"), source, form, plural_form
            )


def _iterate_units(catalog: Catalog, text: str, encoding: str) -> Iterator[_Unit]:
    unit, previous, line = _Unit(), "", 0
    for line, token in number_matches(_TOKEN, text):
        keyword, strings, comment = token.groups()
        if not keyword and not comment:
            raise catalog.make_error(
                line,
                f"invalid PO syntax at {token[0][:40]!r}. Write each string between quotation marks on one "
                'line, after its keyword, with \\" for a quotation mark inside it.',
            )
        if previous.startswith("msgstr") and (comment or not keyword.startswith("msgstr")):
            yield unit
            unit, previous = _Unit(), ""
        if comment:
            if comment.startswith(("#,", "#=")):
                unit.flags += filter(None, map(str.strip, comment[2:].split(",")))
            if comment.startswith(("#,", "#=", "#.")):
                unit.comments.append(comment)
            elif _OBSOLETE_MSGID.match(comment):
                catalog.skip_unit("obsolete", line)
                unit.flags, unit.comments = [], []
            continue
        if keyword not in (expected := _NEXT_KEYWORDS[previous]):
            message = f"expected {' or '.join(expected)}, not {keyword}. Restore the unit's missing line."
            raise catalog.make_error(line, message)
        try:
            unit.strings[keyword] = _decode_strings(strings, encoding)
        except ValueError as error:
            raise catalog.make_error(line, f"{keyword} has {error}. Write \\\\ for a backslash.") from None
        unit.lines[keyword], previous = line, keyword
    if previous.startswith("msgstr"):
        yield unit
    elif previous:
        raise catalog.make_error(line, "the file ends before the unit's msgstr. Export it again.")


def _decode_strings(strings: str, encoding: str) -> str:
    """Return the value of adjacent string literals, or raise ValueError with the invalid escape."""

    if "\\" not in strings:
        return "".join(strings.split('"')[1::2])
    text = "".join(string[1:-1] for string in _STRING_PATTERN.findall(strings))
    return _ESCAPE.sub(partial(_decode_escape, encoding), text)


def _decode_escape(encoding: str, match: re.Match[str]) -> str:
    try:
        if match[2]:
            return _ESCAPED_CHARACTERS[match[2]]
        escapes = match[1].split("\\")
        return bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escapes).decode(
            encoding
        )
    except KeyError, UnicodeError:
        raise ValueError(f"the invalid escape {match[0][:40]}") from None

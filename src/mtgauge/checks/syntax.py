"""The patterns of what is not prose in a text: placeholders, tags, URLs and addresses."""

import functools
import re

from mtgauge.checks.icu import has_choices, parse_message

PRINTF = re.compile(
    r"""
    %% | %n(?![A-Za-z])
    | % (?: (?P<index>[1-9]\d?)\$ | \((?P<name>[\w.-]+)\) | <(?P<ruby_name>\w+)> )?
      (?P<format> [-+#0',]{0,3} (?:\d{1,3}|\*)? (?:\.(?:\d{1,3}|\*))? )
      (?P<conversion> @\w+@ | (?:hh?|ll?|[zjqL])?[diuxXofeEgG] | (?<=\$)t[A-Za-z] | l?[sc] | [Srpbvq@] )
    """,
    re.VERBOSE | re.ASCII,
)
"""C, Python, Java, Objective-C, Go and Ruby. It also matches some prose, such as the end of 100%ig."""
BRACES = re.compile(
    r"""
      \{\{\{? [^{}]{1,200}+ \}\}\}? | \{% [^{}%]{1,200}+ %\} | \$[A-Z][A-Z_\d]*+\$ | \$t\([\w.:-]++\)
    | [$%]? \{ (?P<name> \ ?\$?[\w.\[\]-]*+\ ? )
      (?P<format> [:!][^{}\s]++ | ,-?\d+(?::[^{}\s]++)?
                | ,\ *(?:number|date|time|spellout|ordinal)[^{}]*+ )? \}
    """,
    re.VERBOSE | re.ASCII,
)
"""Mustache and similar templates, then Python, .NET and simple ICU arguments."""
QT_ARGUMENT = re.compile(r"%L?(?P<index>[1-9])(?![\w$]|[.,]\d)", re.ASCII)
_ATTRIBUTE = r"""[\w:-]++ \s*+ = \s*+ (?: "[^"<>]*+" | '[^'<>]*+' | [!#-&(-;=?-~]++ )"""
TAG = re.compile(
    rf"""
    < (?P<slash>/?) (?P<name> [A-Za-z][\w:.-]*+ | \d{{1,2}} )
    (?P<attributes> \s++ {_ATTRIBUTE} (?: \s*+ (?: {_ATTRIBUTE} | [\w-]++ ) )*+ )? \s*+ (?P<empty>/?) >
    """,
    re.VERBOSE | re.ASCII,
)
URL = re.compile(
    r"""
    (?<![\w.+-])
    (?: (?: [a-z][a-z+]{1,9}:// | www\. ) (?: [\w!#-&*-/:;=?@~{}] | \( [\w.-]*+ \) )+ (?<![.,:;!?*])
      | [\w.+-]++ @ [\w-]++ (?: \.[\w-]++ )++
      | (?: [\w-]++ \. )+ (?: com|org|net|edu|gov|io ) \b (?: /[\w./#?=&%-]* (?<![.?]) )? )
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_DOMAIN_HINT = re.compile(r"\.(?:(?:com|org|net|edu|gov|io)\b|(?<=www\.))", re.ASCII | re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};", re.ASCII)
_PERCENT_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_PERCENTAGE = re.compile(r"(?<=\d)%[A-Za-z]|(?<=\d\s)%[A-Za-z]{2}|%[A-Za-z]{4}|%[',-]|%\d+[^\d$sdfx.]")


def may_have_url(text: str) -> bool:
    return "@" in text or "://" in text or ("." in text and _DOMAIN_HINT.search(text) is not None)


def find_urls(text: str) -> list[re.Match[str]]:
    return list(URL.finditer(text)) if may_have_url(text) else []


def find_printf_directives(text: str, *, is_format: bool = False) -> list[re.Match[str]]:
    """Unless `is_format` says that `text` is a format string, skip what may be a percentage in prose."""
    if "%" not in text:
        return []
    escape_offsets = {
        escape.start() for url in find_urls(text) for escape in _PERCENT_ESCAPE.finditer(text, *url.span())
    }
    return [
        match
        for match in PRINTF.finditer(text)
        if match["conversion"]
        and match.start() not in escape_offsets
        and (is_format or not _PERCENTAGE.match(text, match.start()))
    ]


@functools.lru_cache(maxsize=4)  # Several rules read each text in turn.
def mask_codes(text: str) -> str:
    """Return the prose of `text` at its own offsets, with spaces in place of everything else."""
    if "{" in text or "$" in text:
        text = BRACES.sub(_blank_match, parse_message(text).text if has_choices(text) else text)
    if "<" in text:
        text = TAG.sub(_blank_match, text)
    if may_have_url(text):
        text = URL.sub(_blank_match, text)
    if "%" in text:
        text = PRINTF.sub(_blank_directive, text)
    return _ENTITY.sub(_blank_match, text) if "&" in text else text


def _blank_match(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _blank_directive(match: re.Match[str]) -> str:
    return match[0] if _PERCENTAGE.match(match.string, match.start()) else _blank_match(match)

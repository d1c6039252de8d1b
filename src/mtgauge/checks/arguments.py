"""Lists a text's placeholders in one form, whatever their syntax."""

import re
from typing import Literal, NamedTuple

from mtgauge.checks.icu import Message
from mtgauge.checks.syntax import BRACES, QT_ARGUMENT, find_printf_directives
from mtgauge.text.normalise import Span

_DATE_DIRECTIVE = re.compile(r"(?<![\d%])%[-_]?[YyHIMBbm](?![A-Za-z\d])")
_NON_DATE_DIRECTIVE = re.compile(r"%(?:s|\(|\d+\$)")
"""Beside one of these, %m is C's error message and %b a Boolean."""
_FIRST_INDICES = {"printf": 1, "brace": 0}


class Argument(NamedTuple):
    span: Span
    text: str
    syntax: Literal["printf", "brace", "template", "qt"]
    name: str
    """A name or an index. "" for a placeholder that takes the next argument, such as %s or {}."""
    conversion: str = ""
    """The type that the argument must have, such as the d of %5d."""
    format: str = ""
    """What affects only the appearance, such as the 5 of %5d."""


def is_date_format(text: str) -> bool:
    """Return whether `text` is for strftime, whose fields a translation may reorder and replace."""
    return _DATE_DIRECTIVE.search(text) is not None and not _NON_DATE_DIRECTIVE.search(text)


def list_printf_arguments(text: str, *, is_format: bool) -> list[Argument]:
    return [
        Argument(
            match.span(),
            match[0],
            "printf",
            match["index"] or match["name"] or match["ruby_name"] or "",
            "d" if match["conversion"] == "i" else match["conversion"],
            match["format"],
        )
        for match in find_printf_directives(text, is_format=is_format)
    ]


def list_qt_arguments(text: str) -> list[Argument]:
    return [Argument(match.span(), match[0], "qt", match["index"]) for match in QT_ARGUMENT.finditer(text)]


def list_brace_arguments(message: Message, *, is_icu: bool) -> list[Argument]:
    """Return the arguments in text order. Only ICU allows spaces around a name."""
    arguments = [Argument((offset, offset + 1), "#", "brace", name) for offset, name in message.count_signs]
    for match in BRACES.finditer(message.text):
        if (name := match["name"]) is None:
            arguments.append(Argument(match.span(), match[0], "template", "".join(match[0].split())))
        else:
            format = match[0][: match[0].index("{")] + (match["format"] or "").replace(" ", "")
            name = name.strip() if is_icu or "$" in name else name
            arguments.append(Argument(match.span(), match[0], "brace", name, "", format))
    return sorted(arguments)


def assign_indices(expected: list[Argument], actual: list[Argument]) -> None:
    """If either list has explicit indices, give each implicit argument its own, so that %s equals %1$s."""
    for syntax in {argument.syntax for argument in expected + actual if argument.name.isdigit()}:
        for arguments in expected, actual:
            implicit = [i for i, item in enumerate(arguments) if item.syntax == syntax and not item.name]
            for count, index in enumerate(implicit):
                arguments[index] = arguments[index]._replace(name=str(_FIRST_INDICES[syntax] + count))

"""Escaping of users' text, so that no terminal, spreadsheet or typesetter interprets it as a command."""

import re

from mtgauge.text.cell_escapes import CONTROL_CHARACTER, FORMULA

_CONTROL_CHARACTERS = re.compile(CONTROL_CHARACTER)
_FORMULA = re.compile(FORMULA)
# An underscore inside a word is no emphasis.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # At the start of a row these would be read as arguments of the line break before them.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "Δ": r"$\Delta$",
        "†": r"$^\dagger$",
    }
)


def escape_for_terminal(text: str) -> str:
    r"""Return `text` on one line, with control characters escaped as in `\x1b`."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_for_spreadsheet(text: str) -> str:
    """Return `text` on one line. A leading apostrophe prevents evaluation as a formula."""
    text = escape_for_terminal(text)
    return "'" + text if _FORMULA.match(text) else text


def escape_for_latex(text: str) -> str:
    return escape_for_terminal(text).translate(_LATEX_ESCAPES)


def escape_for_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_for_terminal(text))


def escape_serialised_json(document: str) -> str:
    """Escape, in serialised JSON, the characters that JSON allows but a terminal would act on."""
    return _CONTROL_CHARACTERS.sub(
        lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", document
    )

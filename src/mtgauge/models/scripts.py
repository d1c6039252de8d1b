"""Detects text in a script that an encoder has no tokens for, such as Ol Chiki or Meetei Mayek."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from mtgauge.data.findings import Translation
from mtgauge.errors import UnsupportedTextError

LABSE, XLM_R = "LaBSE", "XLM-R"
_COMMON_SCRIPTS = (  # ISO 15924
    "Latn Cyrl Grek Armn Geor Hebr Arab Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Thai Laoo Mymr "
    "Khmr Ethi Hani Hira Kana Hang Zyyy Zinh"
)
_KNOWN_SCRIPTS = {LABSE: f"{_COMMON_SCRIPTS} Tibt".split(), XLM_R: _COMMON_SCRIPTS.split()}
_COMPOSITE_SCRIPTS = ("Jpan", "Kore", "Hans", "Hant")
_LETTER = regex.compile(r"\p{L}")
_MIN_UNKNOWN_LETTERS = 4
"""Emoticons borrow a letter or two from rare scripts."""


def find_unknown_script(text: str, encoder: str) -> str | None:
    """Return the script's name if `encoder` lacks most of the letters of `text`."""
    unknown = [] if text.isascii() else _compile_unknown_letter(encoder).findall(text)
    if len(unknown) < _MIN_UNKNOWN_LETTERS or 2 * len(unknown) <= len(_LETTER.findall(text)):
        return None
    [(name, _)] = Counter(unicodedata.name(letter, "this") for letter in unknown).most_common(1)
    return regex.split(r" (?:LETTER|SYLLAB|SMALL|CAPITAL)", name)[0].title()


def find_unreadable_cause(row: Translation, encoder: str) -> str | None:
    """Return a clause that names the script, if `encoder` cannot read a text that `row` is scored by.

    An unreadable hypothesis is a wrong translation, not an unreadable row, if the reference or the target
    script is readable.
    """
    texts = [row.reference or row.source]
    if not row.reference and row.config.script not in (*_KNOWN_SCRIPTS[encoder], *_COMPOSITE_SCRIPTS):
        if row.config.script and not row.config.is_target_stated:
            # Inferred from the hypotheses. Scoring only the readable ones would reward unreadable output.
            return f"{encoder} has no tokens for the script of most hypotheses ({row.config.script})"
        texts.append(row.hypothesis)
    script = next(filter(None, (find_unknown_script(text, encoder) for text in texts)), None)
    return script and f"{encoder} has no tokens for the {script} script"


def require_readable(rows: Iterable[tuple[str, str, str]], encoder: str) -> None:
    """Raise for the first row of (hypothesis, reference, source) that `encoder` cannot read."""
    for hypothesis, reference, source in rows:
        if cause := find_unreadable_cause(Translation(hypothesis, source, reference), encoder):
            raise UnsupportedTextError(f"cannot read {(reference or hypothesis)[:30]!r}: {cause}.")


@functools.cache
def _compile_unknown_letter(encoder: str) -> regex.Pattern[str]:
    known = "".join(rf"\p{{Script={name}}}" for name in _KNOWN_SCRIPTS[encoder])
    return regex.compile(rf"[^\P{{L}}{known}]")

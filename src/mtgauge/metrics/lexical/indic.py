"""IndicTrans2's preprocessing for BLEU and chrF: indic-nlp-library's normaliser, then `trivial_tokenize`."""

import re
import string
import tomllib
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

Preprocessor = Callable[[str], str]

# The library leaves the backslash unescaped in its character class, so it is no punctuation.
_ASCII_PUNCTUATION = re.escape(string.punctuation.replace("\\", ""))
_BRAHMIC_PUNCTUATION = "\u0964\u0965\uaaf0\uaaf1\uabeb-\uabef\u1c7e\u1c7f"
_ARABIC_PUNCTUATION = "\u0609\u060a\u060c\u061e\u066a-\u066d\u06d4"
_VISARGA_OFFSET, _BLOCK_SIZE = 3, 128


@cache
def get_indic_preprocessor(script: str | None) -> Preprocessor | None:
    """Return the function that normalises a text and puts spaces between its tokens, or None for a script
    that indic-nlp-library does not cover."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    if script == "Arab":
        return _build_urdu_preprocessor(tables)
    rules = tables["scripts"].get(tables["aliases"].get(script, script))
    return None if rules is None else _build_brahmic_preprocessor(tables, rules)


def _build_brahmic_preprocessor(tables: dict[str, Any], rules: dict[str, Any]) -> Preprocessor:
    replacements = [
        *rules.get("first", {}).items(),
        *tables["invisible"].items(),
        *tables["punctuation"].items(),
        *((letter, unicodedata.normalize("NFD", letter)) for letter in rules.get("decomposed", "")),
        *((sequence, unicodedata.normalize("NFC", sequence)) for sequence in rules.get("composed", ())),
        *rules.get("last", {}).items(),
    ]
    replace_colons: Preprocessor = str
    if block := rules.get("block"):
        colon = re.compile(f"(?<=[{chr(block)}-{chr(block + _BLOCK_SIZE - 1)}]):")
        replace_colons = partial(colon.sub, chr(block + _VISARGA_OFFSET))
    separate_tokens = _build_token_separator(_BRAHMIC_PUNCTUATION)
    number_sequence = re.compile("(?<![0-9])(?:[0-9]+ [,.:/] )+[0-9]+")

    def join_number(number: re.Match[str]) -> str:
        # The library leaves a number at the start of the text split.
        return number[0].replace(" ", "") if number.start() else number[0]

    def preprocess_text(text: str) -> str:
        text = replace_colons(_replace_all(text.strip(), replacements))
        return number_sequence.sub(join_number, separate_tokens(text))

    return preprocess_text


def _build_urdu_preprocessor(tables: dict[str, Any]) -> Preprocessor:
    rules = tables["urdu"]
    removed, presentation_form = (re.compile(f"[{rules[key]}]") for key in ("removed", "presentation_forms"))
    replacements = [
        *((variant, letter) for letter, variants in rules["letters"].items() for variant in variants),
        *((sequence, unicodedata.normalize("NFC", sequence)) for sequence in rules["composed"]),
    ]
    urdu, punctuation = rules["characters"], rules["punctuation"] + _ASCII_PUNCTUATION
    # The library ignores case, which adds these to the Latin letters.
    latin = "a-zA-Z\u0130\u0131\u017f\u212a"
    boundary = re.compile(
        f"(?<=[{urdu}])(?=[0-9{latin}{punctuation}])|(?<=[{latin}])(?=[{urdu}])"
        f"|(?<=[0-9])(?=[{urdu}])(?!\u0621)|(?<=[{punctuation}])(?=[^{punctuation}0-9 ])"
    )
    separate_tokens = _build_token_separator(_ARABIC_PUNCTUATION)

    def preprocess_text(text: str) -> str:
        text = removed.sub("", " ".join(_replace_all(text, tables["punctuation"].items()).split()))
        text = presentation_form.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
        return separate_tokens(boundary.sub(" ", _replace_all(text, replacements)))

    return preprocess_text


def _build_token_separator(script_punctuation: str) -> Preprocessor:
    mark, spaces = re.compile(f"([{_ASCII_PUNCTUATION}{script_punctuation}])"), re.compile("[ \t]{2,}|\t")
    return lambda text: spaces.sub(" ", " ".join(mark.split(text))).strip(" ")


def _replace_all(text: str, replacements: Iterable[tuple[str, str]]) -> str:
    for old, new in replacements:
        text = text.replace(old, new)
    return text

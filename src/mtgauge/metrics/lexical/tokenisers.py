"""sacreBLEU's rule-based tokenisers, including their bugs. Each turns texts into token ids."""

import string
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from mtgauge.metrics.lexical import scanner
from mtgauge.metrics.lexical.packing import IntArray, PackedArray, pack_text
from mtgauge.metrics.lexical.scanner import DASH, DIGIT, EDGE, PUNCTUATION, SPACE, SYMBOL
from mtgauge.text.scripts import HAN_SCRIPTS, UNSPACED_SCRIPTS

Tokeniser = Callable[[Sequence[str]], PackedArray]

# The separators of str.split().
SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
MTEVAL_SYMBOLS = "".join(mark for mark in string.punctuation if mark not in "',-.")
# sacreBLEU means to list two supplementary planes, but its escapes are read as four digits. So the first
# range here, general punctuation to mathematical operators, counts as Chinese, and those planes do not.
_CHINESE_RANGES = (
    (0x2001, 0x2A6D), (0x2E80, 0x2FDF), (0x2FF0, 0x303F), (0x3100, 0x312F), (0x31A0, 0x31EF),
    (0x3200, 0x4DB5), (0x4E00, 0x9FBB), (0xF900, 0xFA2D), (0xFA30, 0xFA6A), (0xFA70, 0xFAD9),
    (0xFE10, 0xFE1F), (0xFE30, 0xFE4F), (0xFF00, 0xFFEF),
)  # fmt: skip
_ENTITIES = (("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"))


def _build_classes(members: Mapping[int, Iterable[str]], symbols: Iterable[tuple[int, int]] = ()) -> IntArray:
    classes = np.zeros(sys.maxunicode + 1, np.int32)
    for first, last in symbols:
        classes[first : last + 1] = SYMBOL
    for char_class, characters in {**members, SPACE: SPACES}.items():
        classes[list(map(ord, characters))] = char_class
    return classes


@cache
def _get_whitespace_classes() -> IntArray:
    return _build_classes({})


@cache
def _get_mteval_classes(symbols: tuple[tuple[int, int], ...] = ()) -> IntArray:
    """Return the classes of mteval-v13a. Each code point in the ranges `symbols` is a token."""
    members = {SYMBOL: MTEVAL_SYMBOLS, DIGIT: string.digits, PUNCTUATION: ".,", DASH: "-"}
    return _build_classes(members, symbols)


@cache
def _get_international_classes() -> IntArray:
    import regex

    # Planes 2 and up hold only ideographs, tags and private characters.
    characters = "".join(map(chr, range(0x20000)))
    categories = {DIGIT: r"\p{N}", PUNCTUATION: r"\p{P}", SYMBOL: r"\p{S}"}
    return _build_classes({key: regex.findall(pattern, characters) for key, pattern in categories.items()})


@cache
def _get_edge_classes() -> IntArray:
    return _build_classes({EDGE: string.punctuation})


def unescape_entities(text: str) -> str:
    for entity, character in _ENTITIES:
        text = text.replace(entity, character)
    return text


def tokenise_whitespace(texts: Sequence[str]) -> PackedArray:
    return scanner.compute_token_ids(pack_text(texts), _get_whitespace_classes(), True)


def tokenise_characters(texts: Sequence[str]) -> PackedArray:
    """Return every code point that is not a space."""
    return scanner.drop_spaces(pack_text(texts), _get_whitespace_classes())


def tokenise_13a(texts: Sequence[str]) -> PackedArray:
    cleaned = [
        unescape_entities(text.rstrip().replace("<skipped>", "").replace("-\n", ""))
        if "&" in text or "<" in text or "\n" in text
        else text
        for text in texts
    ]
    return scanner.compute_token_ids(pack_text(cleaned), _get_mteval_classes(), True)


def separate_13a_tokens(texts: Sequence[str], symbols: tuple[tuple[int, int], ...]) -> list[str]:
    """Return the texts with a space between 13a tokens, and around code points in the ranges `symbols`."""
    starts, ends = scanner.find_tokens(pack_text(texts), _get_mteval_classes(symbols), True)
    joined, count = "".join(texts), starts.offsets[-1]
    spans = zip(starts.symbols[:count].tolist(), ends[:count].tolist(), strict=True)
    tokens = [joined[start:end] for start, end in spans]
    return [" ".join(tokens[first:end]) for first, end in pairwise(starts.offsets.tolist())]


def tokenise_chinese(texts: Sequence[str]) -> PackedArray:
    packed = pack_text([text.strip() for text in texts])
    return scanner.compute_token_ids(packed, _get_mteval_classes(_CHINESE_RANGES), False)


def tokenise_international(texts: Sequence[str]) -> PackedArray:
    """Return the tokens of mteval-v14, which uses Unicode categories."""
    packed = pack_text([text.rstrip() for text in texts])
    return scanner.compute_token_ids(packed, _get_international_classes(), False)


def tokenise_chrf_words(texts: Sequence[str]) -> PackedArray:
    """Return chrF++'s words: one ASCII punctuation mark is split from the end, or else from the start."""
    return scanner.compute_token_ids(pack_text(texts), _get_edge_classes(), True)


def select_tokeniser(script: str | None, default: str) -> str:
    """Return the name of the tokeniser for `script`, or `default` if the script uses spaces."""
    return "zh" if script in HAN_SCRIPTS else "char" if script in UNSPACED_SCRIPTS else default


TOKENISERS: dict[str, Tokeniser] = {
    "13a": tokenise_13a,
    "zh": tokenise_chinese,
    "char": tokenise_characters,
    "none": tokenise_whitespace,
    "intl": tokenise_international,
}

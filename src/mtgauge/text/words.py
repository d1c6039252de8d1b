"""Splits normalised text into lower-case words, without its punctuation."""

import unicodedata
from collections.abc import Sequence

import regex

from mtgauge.text.normalise import Span

# No rule can find words in scripts without spaces, so their unit is the user-perceived
# character: for Thai and Lao with its vowels, for Khmer and Burmese with its stacked consonants.
_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_SYLLABICS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_IDEOGRAPHS}{_SYLLABICS}]]"
_WORD = regex.compile(
    rf"""
    (?: (?<![^\s(\[]) [-−]? (?: [.,](?=[0-9]) )? (?=[0-9]) )?    # the sign and point of -.5
    {_LETTER}
    (?: {_LETTER} | \p{{M}}
      | (?<=[0-9]) [.,:/] (?=[0-9])                               # 3.5 is not 35
      | (?<=[nN]) ['’] (?=[tT]\b)                                 # don't is a negation, and don is not
      | (?<![\p{{Latin}}\p{{Greek}}0-9]) ['’׳״] (?={_LETTER})     # a letter in Assamese, Dogri and Ukrainian
    )*
    | [เ-ไເ-ໄ]? [[{_SYLLABICS}]&&\p{{L}}] (?: [\u17d2\u1039]\p{{L}} | [\p{{M}}ะาำๅະາຳ] )*
    | [[\p{{L}}\p{{N}}\p{{Sc}}\p{{Sm}}\p{{So}}%％‰]--[|~～\ufffd]] \p{{M}}*
    """,
    regex.VERBOSE | regex.V1,
)
_EMBEDDABLE = regex.compile(rf"[-.,]*{_LETTER}|\p{{Han}}", regex.V1)
_UNSPACED = regex.compile(rf"[{_IDEOGRAPHS}{_SYLLABICS}]")
_BETWEEN_IDEOGRAPHS = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")
_NON_SPACE = regex.compile(r"\S")
_FULL_WIDTH = regex.compile("[\uff01-\uffee]+")
_APOSTROPHES = str.maketrans({"'": None, "’": None, "ʼ": None, "׳": None, "״": None, "−": "-"})
_MATCH_KEY_FOLDS = str.maketrans(
    "يىكهۀۂةۃ", "ییکہہہہہ", "".join(map(chr, [*range(0x64B, 0x653), 0x670, 0xFE0E, 0xFE0F]))
)


def split_words(text: str, language: str | None = None) -> list[str]:
    """Return the words of normalised text. Symbols such as $ and % are words; punctuation is not."""
    if text.isascii() and text.isalnum():
        return [_lowercase_word(text, language)]
    return [_lowercase_word(word, language) for word in _WORD.findall(text)]


def split_punctuation(text: str) -> list[str]:
    """Return the characters of a text that has only punctuation, as its tokens."""
    return _NON_SPACE.findall(text)


def find_word_spans(text: str) -> list[Span]:
    """Return the span of each token of `split_words(text) or split_punctuation(text)`."""
    return [match.span() for match in list(_WORD.finditer(text)) or _NON_SPACE.finditer(text)]


def is_embeddable(word: str) -> bool:
    """Return False for symbols, and for phonetic units such as kana."""
    return (word.isascii() and word.isalnum()) or _EMBEDDABLE.match(word) is not None


def is_single_character_word(word: str) -> bool:
    """Return whether `word` is a character of a script without spaces, and so may be part of a real word."""
    return _UNSPACED.match(word) is not None


def join_words(words: Sequence[str]) -> str:
    """Join `words` with spaces, except between Han characters."""
    return _BETWEEN_IDEOGRAPHS.sub("", " ".join(words))


def compute_match_key(word: str) -> str:
    """Return the key under which spelling variants of `word` are equal.

    These folds merge spellings that an encoder reads differently, such as Arabic's yeh and Urdu's, so they
    serve comparison only.
    """
    return word if word.isascii() else word.casefold().translate(_MATCH_KEY_FOLDS)


def _lowercase_word(word: str, language: str | None) -> str:
    if language in ("tr", "az"):
        word = word.replace("I", "ı")
    if word.isascii():
        return word.lower().replace("'", "")
    word = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), word)
    return word.replace("İ", "i").lower().translate(_APOSTROPHES) or word

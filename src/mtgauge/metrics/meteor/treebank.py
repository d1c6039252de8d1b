"""NLTK's word tokeniser, run once per pattern of punctuation rather than once per text."""

from collections.abc import Callable
from functools import lru_cache

import regex

_PLACEHOLDER = "\u01c2"
"""A letter that stands for a run of words."""
# The tokeniser treats all letters alike, except beside an apostrophe and in a few contractions.
_WORD_RUN = regex.compile(r"(?<![\w'])(\p{L}[\p{L}\p{M}]*+(?: \p{L}[\p{L}\p{M}]*+)*)(?![\w'])")
_NEEDS_WHOLE_TEXT = regex.compile(f"(?i)cannot|g[iİı]mme|gonna|gotta|lemme|wanna|{_PLACEHOLDER}")


def build_tokeniser() -> Callable[[str], list[str]]:
    """Return a function equal to `nltk.word_tokenize` with `preserve_line=True`."""
    from nltk.tokenize import NLTKWordTokenizer

    tokenise_directly = NLTKWordTokenizer().tokenize

    @lru_cache(maxsize=4096)
    def separate_punctuation(pattern: str) -> list[str]:
        return " ".join(tokenise_directly(pattern)).split(_PLACEHOLDER)

    def tokenise(text: str) -> list[str]:
        if _NEEDS_WHOLE_TEXT.search(text):
            return tokenise_directly(text)
        parts = _WORD_RUN.split(text)
        parts[::2] = separate_punctuation(_PLACEHOLDER.join(parts[::2]))
        return "".join(parts).split()

    return tokenise

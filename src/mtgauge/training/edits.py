"""Random text edits that the architectures' synthetic errors share."""

import random
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
"""Two characters count as a word in these scripts."""


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str

    def apply_to_text(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


def replace_match(
    matches: Iterable[regex.Match[str]], replace: Callable[[str], str], generator: random.Random
) -> Edit | None:
    """Return an edit of one random match, or None if there is no match."""
    if candidates := list(matches):
        match = generator.choice(candidates)
        return Edit(*match.span(), replace(match[0]))
    return None


def change_digit(numbers: Iterable[regex.Match[str]], generator: random.Random) -> Edit | None:
    def replace_digit(number: str) -> str:
        index = generator.choice([index for index, character in enumerate(number) if character.isdigit()])
        return number[:index] + generator.choice("123456789".replace(number[index], "")) + number[index + 1 :]

    return replace_match(numbers, replace_digit, generator)

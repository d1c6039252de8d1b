"""Stemmers: Snowball's, and a suffix engine that runs one table per language.

A table, `suffixes/<language>.toml`, is a list of steps, each of one kind:

    suffixes   strip the longest one that leaves `keep` characters, and append `to`
    pattern    replace a regular expression by `to`
    forms      irregular words by their stem; a word that is listed takes no further step
    snowball   run that Snowball stemmer

A stem is only a key for comparing words: it need not be a word, or even a root.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import Stemmer as snowball

from mtgauge.text import language_data
from mtgauge.text.language_data import compute_language_data_digest, expand_forms, read_language_data

Step = Callable[[str], str] | Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Stemmer:
    identity: str
    stem: Callable[[Sequence[str]], list[str]]
    """Returns the stems of normalised, lower-case words."""


@cache
def get_stemmer(language: str | None) -> Stemmer | None:
    if (language_data.DATA_DIRECTORY / "suffixes" / f"{language}.toml").is_file():
        table = read_language_data(f"suffixes/{language}")
        steps = [_build_step(entry) for entry in table["step"]]
        identity = f"{language}-{compute_language_data_digest(table)}"
        if any("snowball" in entry for entry in table["step"]):
            identity += f"+snowball-{snowball.version()}"
        return Stemmer(identity, lambda words: [_apply_steps(steps, word) for word in words])
    algorithm = read_language_data("suffixes/snowball").get(language or "", "")
    if algorithm in snowball.algorithms():
        return Stemmer(f"{algorithm}-snowball-{snowball.version()}", partial(_stem_with_snowball, algorithm))
    return None


def _stem_with_snowball(algorithm: str, words: Sequence[str]) -> list[str]:
    # An instance is not thread-safe. Its cache is disabled, because the words are distinct.
    return snowball.Stemmer(algorithm, 0).stemWords(words)


def _apply_steps(steps: Sequence[Step], word: str) -> str:
    for step in steps:
        if callable(step):
            word = step(word)
        elif word in step:
            return step[word]
    return word


def _build_step(entry: Mapping[str, Any]) -> Step:
    if "forms" in entry:
        return {form: stem for stem, forms in entry["forms"].items() for form in expand_forms(forms)}
    if "snowball" in entry:
        return lambda word: _stem_with_snowball(entry["snowball"], [word])[0]
    if "pattern" in entry:
        return partial(re.compile(entry["pattern"]).sub, entry.get("to", ""))
    suffixes = frozenset(expand_forms(entry["suffixes"])) - {""}
    return partial(_strip_suffix, suffixes, max(map(len, suffixes)), entry["keep"], entry.get("to", ""))


def _strip_suffix(suffixes: frozenset[str], max_length: int, min_stem: int, ending: str, word: str) -> str:
    for index in range(max(min_stem, len(word) - max_length), len(word)):
        if word[index:] in suffixes:
            return word[:index] + ending
    return word

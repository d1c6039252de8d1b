"""Detects the script of a text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from mtgauge.text.language_data import read_language_data

HAN_SCRIPTS = frozenset({"Hani", "Hans", "Hant"})
UNSPACED_SCRIPTS = HAN_SCRIPTS | {"Jpan", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
"""Scripts that put no space between words."""

# All but the Latin blocks, general punctuation and currency signs.
_BEYOND_LATIN = re.compile("[^\0-\u036f\u1e00-\u1eff\u2000-\u20cf]")
_SAMPLE_CHARACTERS = 50_000
# One Han character equals about three Latin letters, so Latin brand names do not dominate the count.
_WEIGHTS = {"Hani": 3, "Jpan": 2, "Kore": 2}


def get_default_script(language: str) -> str | None:
    """Return the script of `language`, or None if it has several or is unknown."""
    languages_by_script = read_language_data("scripts")["usual"]
    return next((script for script, languages in languages_by_script.items() if language in languages), None)


def is_latin(text: str) -> bool:
    """Return whether `text` has no letter of another script, at less cost than `detect_dominant_script`."""
    return text.isascii() or not _BEYOND_LATIN.search(text)


def detect_dominant_script(texts: Iterable[str]) -> str | None:
    """Return the most frequent script among the first letters of `texts`, or None if there are none."""
    sample, character_count = [], 0
    for text in texts:
        sample.append(text[:_SAMPLE_CHARACTERS])
        if (character_count := character_count + len(text)) >= _SAMPLE_CHARACTERS:
            break
    points = np.frombuffer("".join(sample).encode("utf-32-le", "surrogatepass"), np.uint32)
    distinct, counts = np.unique(points, return_counts=True)
    names = read_language_data("scripts")["names"]
    letter_counts: Counter[str] = Counter()
    for character, count in zip(map(chr, distinct.tolist()), counts.tolist(), strict=True):
        script = names.get(unicodedata.name(character, "").partition(" ")[0])
        if script and unicodedata.category(character)[0] in "LM":
            letter_counts[script] += count * _WEIGHTS.get(script, 1)
    # Japanese can be mostly Han characters, whereas Chinese rarely contains kana.
    if letter_counts["Jpan"] * 30 > letter_counts["Hani"]:
        letter_counts["Jpan"] += letter_counts.pop("Hani", 0)
    return max(sorted(+letter_counts), key=letter_counts.__getitem__, default=None)

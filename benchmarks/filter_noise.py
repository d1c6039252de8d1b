"""Synthetic noise for parallel text, and the split of NTREX's languages into tuning and held-out ones."""

import random

HELD_OUT_LANGUAGES = ("mr", "ta", "ur", "he", "ja", "ko", "th", "uk", "pt", "sw")
"""They were chosen before the score was designed, and no text in them is used for fitting."""


def truncate_text(text: str, fraction: float) -> str:
    """Return the first `fraction` of the words, or of the characters if the script has few spaces."""
    words = text.split()
    if len(text) > 15 * len(words) or len(words) < 2:
        return text[: max(1, int(len(text) * fraction))]
    return " ".join(words[: max(1, int(len(words) * fraction))])


def choose_other_index(index: int, line_count: int, generator: random.Random, *, is_neighbour: bool) -> int:
    offset = generator.choice((-1, 1)) if is_neighbour else generator.randrange(1, line_count)
    return (index + offset) % line_count

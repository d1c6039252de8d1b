"""The direction in which a test set's texts are displayed."""

from collections.abc import Sequence
from typing import Literal
from unicodedata import bidirectional

from mtgauge.data.segments import ScoringConfig
from mtgauge.text.scripts import detect_dominant_script, get_default_script

Direction = Literal["ltr", "rtl"] | None
"""None lets the page decide for each text."""

_RIGHT_TO_LEFT_SCRIPTS = frozenset({"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Syrc", "Thaa"})


def infer_target_direction(config: ScoringConfig) -> Direction:
    return "rtl" if config.script in _RIGHT_TO_LEFT_SCRIPTS else "ltr" if config.is_target_stated else None


def infer_source_direction(config: ScoringConfig, sources: Sequence[str]) -> Direction:
    """`config` has no source script, and a language such as Kashmiri is written in both directions."""
    if detect_dominant_script(sources) in _RIGHT_TO_LEFT_SCRIPTS:
        return "rtl"
    if not config.source:
        return None
    is_usually_right_to_left = get_default_script(config.source) in _RIGHT_TO_LEFT_SCRIPTS
    classes = (bidirectional(character) for text in sources for character in text)
    return "rtl" if is_usually_right_to_left and any(name in ("R", "AL") for name in classes) else "ltr"

"""Finds the candidates that must lose whatever a metric would score them."""

from collections.abc import Iterable, Sequence
from typing import Literal

import regex

from mtgauge.checks.language import is_source_copy
from mtgauge.data.candidates import has_surrogate
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS
from mtgauge.errors import UnsupportedTextError
from mtgauge.metrics.base import Metric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.text.language_data import read_language_data
from mtgauge.text.scripts import detect_dominant_script

Defect = Literal["unreadable", "copy", "empty"]
"""In order of preference, for a source that has no other candidate."""

# U+FFFD stands for bytes that a tokeniser could not decode.
_VISIBLE_CHARACTER = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}\ufffd]")


def find_defects(
    metric_spec: MetricSpec, texts: Sequence[str], sources: Sequence[str], config: ScoringConfig
) -> list[Defect | None]:
    """Return each text's defect, or None if it is sound. `sources` has one entry per text.

    Raises if the stated target script is one that the metric cannot read, since every right translation
    would then lose to a wrong one.
    """
    can_copy = config.source is not None and config.source == config.target
    defects = [
        _find_text_defect(text, "" if can_copy else source)
        for text, source in zip(texts, sources, strict=True)
    ]
    indices = [index for index, defect in enumerate(defects) if not defect]
    causes = _find_unreadable_texts(metric_spec.metric, [texts[index] for index in indices])
    for position in causes:
        defects[indices[position]] = "unreadable"
    if causes and config.is_target_stated:
        # A language such as Santali has several scripts, so its code alone states none.
        script = config.script or (
            _get_own_script(config.target) if 2 * len(causes) >= len(indices) else None
        )
        check_script(metric_spec, (texts[indices[position]] for position in causes), script)
    return defects


def _get_own_script(language: str | None) -> str | None:
    languages_by_script = read_language_data("scripts")["language"]
    return next((script for script, code in languages_by_script.items() if code == language), None)


def _find_text_defect(text: str, source: str) -> Defect | None:
    if not _VISIBLE_CHARACTER.search(text):
        return "unreadable" if "\ufffd" in text else "empty"
    if len(text) > MAX_SEGMENT_CHARACTERS or has_surrogate(text):
        return "unreadable"
    return "copy" if source and is_source_copy(text, source) else None


def _find_unreadable_texts(metric: Metric, texts: Sequence[str]) -> dict[int, str]:
    """Return the cause by index for each text that `metric` could use as neither reference nor source."""
    segments = Segments(texts, list(zip(texts)), texts, ScoringConfig(has_sources=True))
    return dict(metric.find_unscorable_rows(segments))


def check_script(metric_spec: MetricSpec, texts: Iterable[str], script: str | None) -> None:
    """Raise if the metric cannot read those letters of `texts` that are in `script`."""
    characters = sorted(set().union(*texts))
    letters = "".join(
        letter for letter in characters if script and detect_dominant_script([letter]) == script
    )
    if letters and (causes := _find_unreadable_texts(metric_spec.metric, [letters])):
        raise UnsupportedTextError(
            f"{metric_spec.key} cannot read the target language: {causes[0]}. "
            "Use a lexical metric such as chrf."
        )

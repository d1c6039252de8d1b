"""The `bitext` metric: how likely a source and a hypothesis are a complete translation pair."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from mtgauge.checks.language import compute_language_probabilities, lacks_script
from mtgauge.checks.rules import get_rules_digest
from mtgauge.data.arrays import FloatArray
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.encoders.labse import LANGUAGES
from mtgauge.metrics.base import MeanMetric
from mtgauge.models.bitext.runtime import WEIGHTS_PATH, compute_log_odds
from mtgauge.models.scripts import LABSE, find_unknown_script
from mtgauge.storage import compute_sha256
from mtgauge.text.normalise import normalise_text
from mtgauge.text.scripts import detect_dominant_script, get_default_script

_VERSION = "1"
"""Increment when the same weights would give other scores."""
_UNKNOWN_LANGUAGE_PRIOR = 1.5
"""In log-odds. With little evidence either way, keeping a pair is the safer error."""
_WRONG_SCRIPT_FACTOR = 0.1
_MIN_CLOSE_LANGUAGE_FACTOR = 0.55
"""The identifier often confuses close languages, such as id and ms, so this factor stays above 0.5."""


class Bitext(MeanMetric):
    signature_fields = ("weights", "lang", "script", "rules", "version")
    required_inputs = ("sources",)
    description = (
        "How likely the source and the translation are a complete pair, from 0 to 1; higher is better."
    )
    is_neural = True

    def load_models(self) -> None:
        compute_log_odds([("Hello.", "Hallo.")], [True])

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        return {
            "weights": compute_sha256(WEIGHTS_PATH)[:12],
            "lang": "-".join(filter(None, (config.source, config.target))) or None,
            "script": config.script,
            "rules": get_rules_digest() if config.is_target_stated else None,
            "version": _VERSION,
        }

    def compute_scores(self, segments: Segments) -> FloatArray:
        config, scores = segments.config, np.zeros(len(segments))
        texts = zip(
            map(normalise_text, segments.sources), map(normalise_text, segments.hypotheses), strict=True
        )
        pairs = {index: pair for index, pair in enumerate(texts) if all(pair)}
        is_known = [
            _is_known(source, config.source) and _is_known(hypothesis, config.target)
            for source, hypothesis in pairs.values()
        ]
        log_odds = compute_log_odds(list(pairs.values()), is_known)
        log_odds += np.where(is_known, 0, _UNKNOWN_LANGUAGE_PRIOR)
        for (index, (source, hypothesis)), value in zip(pairs.items(), log_odds, strict=True):
            scores[index] = _apply_sigmoid(value)
            if config.is_target_stated:
                scores[index] *= _compute_language_factor(source, config.source)
                scores[index] *= (
                    _WRONG_SCRIPT_FACTOR
                    if _has_wrong_script(hypothesis, config)
                    else _compute_language_factor(hypothesis, config.target)
                )
        return scores

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        return [
            Notice(
                "language",
                f"LaBSE was not trained on {language}, so bitext relies mostly on lengths, names and numbers",
            )
            for language in (segments.config.source, segments.config.target)
            if language and language not in LANGUAGES
        ]


def _is_known(text: str, language: str | None) -> bool:
    """Return whether LaBSE can be expected to know the words of `text`."""
    if language and (language not in LANGUAGES or _has_unusual_script(text, language)):
        return False
    return not find_unknown_script(text, LABSE)


def _has_unusual_script(text: str, language: str) -> bool:
    """Return True for such text as romanised Hindi."""
    return lacks_script(text, get_default_script(language))


def _has_wrong_script(hypothesis: str, config: ScoringConfig) -> bool:
    if config.script or not (scripts := _list_scripts(config.target)):
        return lacks_script(hypothesis, config.script)
    return lacks_script(hypothesis, scripts[0]) and detect_dominant_script([hypothesis]) not in scripts


@functools.cache
def _list_scripts(language: str) -> list[str]:
    """Return the scripts that CLDR gives for `language` in any region, the usual one first."""
    from babel.core import get_global

    locales = sorted(
        item for item in get_global("likely_subtags").items() if item[0].split("_")[0] == language
    )
    return [full_locale.split("_")[1] for _, full_locale in locales]


def _compute_language_factor(text: str, language: str | None) -> float:
    """Return about 1 for a text in `language`, and where the identifier cannot tell."""
    if not language or _has_unusual_script(text, language):
        return 1.0
    if not (merged := compute_language_probabilities(text, language)):
        return 1.0
    separate = compute_language_probabilities(text, language, merge_confusable=False) or merged
    # The slopes and offsets separate the tuning languages' sound sentences from those of their neighbours.
    close_factor = _apply_sigmoid(4 * (_compute_log_ratio(*separate) + 0.3))
    floor = _MIN_CLOSE_LANGUAGE_FACTOR
    return _apply_sigmoid(2 * (_compute_log_ratio(*merged) + 0.5)) * (floor + (1 - floor) * close_factor)


def _compute_log_ratio(target_probability: float, other_probability: float) -> float:
    return math.log((target_probability + 1e-9) / (other_probability + 1e-9))


def _apply_sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2

"""Text that is not in the target language, or that is a copy of the source."""

import functools
import math
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import regex

from mtgauge.checks.identification import (
    MIN_IDENTIFIED_BYTES,
    LanguageProbabilities,
    compute_probabilities,
)
from mtgauge.checks.syntax import mask_codes
from mtgauge.data.findings import Finding, Severity, Translation
from mtgauge.text.language_data import read_language_data
from mtgauge.text.scripts import HAN_SCRIPTS, detect_dominant_script, get_default_script, is_latin

# A token with a digit, inner capital or URL character is a code or a product name, and is not translated.
_CODE_MARK = re.compile(r"[0-9@#%/\\_=.A-Z](?:(?<![.A-Z])|(?<=[A-Za-z][A-Z])|(?<=\.)[a-z])")
"""The first character class lets the search skip ahead, which alternatives would not."""
_CODE_TOKEN = re.compile(r"(?<![!-~])[!-~]*?" + _CODE_MARK.pattern + r"[!-~]*+")
_BRACKETED = re.compile(r"<[^<>]*+>")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_HAN = regex.compile(r"\p{Han}")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_MIN_IDENTIFIED_CHARACTERS = 15
_MIN_RATIOS: dict[Severity, int] = {"critical": 25, "major": 12, "minor": 2}
"""How many times as likely as the target another language must be."""
_MAX_TARGET_SCRIPT_FRACTION = 0.1
_MIN_SENTENCE_WORDS = 3
_MIN_COPIED_WORDS = 2
"""In lower case. A copy with fewer may be a name, or spelled alike in both languages."""
_USUAL_JAPANESE_HAN_COUNT = 7
_MAX_JAPANESE_HAN_COUNT = 12
"""A longer text with no kana is not Japanese."""


def check_language(translation: Translation) -> Iterator[Finding]:
    """Compare the hypothesis with the reference's script or, without one, with the stated target language."""
    hypothesis = translation.hypothesis
    prose = extract_prose(hypothesis)
    words = _WORD.findall(prose)
    severity = _assess_language(translation, prose, words) if words else None
    if not _has_same_words(hypothesis, translation.source):
        if severity:
            message = f"the text {'may not be' if severity == 'minor' else 'is not'} in the target language"
            yield Finding("language", severity, "hypothesis", 0, len(hypothesis), message)
        return
    if severity in (None, "minor") and _should_differ(translation):
        common_count = sum(not word[0].isupper() for word in words)
        severity = "major" if common_count >= max(_MIN_COPIED_WORDS, len(words) / 2) else "minor"
    if severity:
        yield Finding("untranslated", severity, "hypothesis", 0, len(hypothesis), "the source is copied")


def is_source_copy(hypothesis: str, source: str) -> bool:
    """Return whether `hypothesis` repeats the words of a source that has words to translate."""
    return _has_same_words(hypothesis, source) and _WORD.search(extract_prose(source)) is not None


def extract_prose(text: str) -> str:
    """Return `text` without placeholders, tags, URLs, and tokens that look like codes or product names."""
    text = mask_codes(text)
    if text.isupper() and text.isascii() and len(text.split()) >= _MIN_SENTENCE_WORDS:
        text = text.lower()
    if "<" in text:
        text = _BRACKETED.sub(" ", text)
    if not (mark := _CODE_MARK.search(text)):
        return text
    start = text.rfind(" ", 0, mark.start()) + 1
    return text[:start] + _CODE_TOKEN.sub(" ", text[start:])


def compute_language_probabilities(
    text: str, language: str, *, merge_confusable: bool = True
) -> LanguageProbabilities | None:
    """Return None if `text` is too short or has only names, or if the identifier lacks `language`."""
    prose = extract_prose(text)
    if len(prose.strip().encode()) < MIN_IDENTIFIED_BYTES or not _has_common_words(_WORD.findall(prose)):
        return None
    return compute_probabilities(prose, language, merge_confusable=merge_confusable)


def lacks_script(text: str, script: str | None, words: list[str] | None = None) -> bool:
    """Return whether almost no word of `text` is in `script`. False for a script that has no table entry."""
    expected = _merge_han(script)
    if expected not in _list_known_scripts():
        return False
    if is_latin(text):
        return expected != "Latn"
    if expected == "Hani":
        return not _HAN_OR_KANA.search(text)
    words = words or _WORD.findall(text)
    required_count = math.ceil(_MAX_TARGET_SCRIPT_FRACTION * len(words))
    matching = (
        word for word in words if (_get_letter_script(word[-1]) or _get_letter_script(word[0])) == expected
    )
    return len(list(islice(matching, required_count))) < required_count


def _has_same_words(hypothesis: str, source: str) -> bool:
    first_word = _WORD.search(hypothesis)
    if not first_word or first_word[0].casefold() not in (source := source.casefold()):
        return False
    return _WORD.findall(hypothesis.casefold()) == _WORD.findall(source)


def _should_differ(translation: Translation) -> bool:
    """Return whether a translation is expected to differ from its source."""
    # Software is written in English, so its en-GB file need not differ.
    is_same_language = translation.get_language("hypothesis") == (translation.config.source or "en")
    words = _WORD.findall(mask_codes(translation.source))
    has_words = any(not word.isupper() or len(word) > 3 for word in words)
    return has_words and not is_same_language and not translation.reference


def _assess_language(translation: Translation, prose: str, words: list[str]) -> Severity | None:
    """Return None if `prose` is in the target language, or if that cannot be told."""
    script_severity: Severity = "critical" if len(words) >= _MIN_SENTENCE_WORDS else "major"
    target, script = translation.get_language("hypothesis"), translation.config.script
    if translation.reference:
        is_wrong = _differs_in_script(prose, translation.reference) and (
            lacks_script(prose, script) if target else translation.reference != translation.source
        )
        return script_severity if is_wrong else None
    is_product_name = prose != translation.hypothesis and prose.isascii() and not _has_common_words(words)
    if not target or is_product_name:
        return None
    if lacks_script(prose, script, words):
        return script_severity
    if _merge_han(script) == "Hani":
        return _assess_japanese(prose) if target == "ja" else _assess_chinese(prose, translation.source)
    if len(words) < _MIN_SENTENCE_WORDS or not _needs_identifier(target, script):
        return None
    # Names and terms that are taken from the source would count for its language.
    translated_words = [word for word in words if word not in translation.source]
    if len(words) > len(translated_words) >= max(_MIN_SENTENCE_WORDS, len(words) / 4):
        words, prose = translated_words, " ".join(translated_words)
    if len(prose := prose.strip()) < _MIN_IDENTIFIED_CHARACTERS or not _has_common_words(words):
        return None
    if not (probabilities := compute_probabilities(prose, target)):
        return None
    for severity, ratio in _MIN_RATIOS.items():
        if probabilities.best_other > ratio * probabilities.target:
            return severity
    return None


@functools.cache
def _needs_identifier(language: str, script: str | None) -> bool:
    """The identifier knows a language only in its usual script, and is needless if that implies it."""
    is_usual_script = script == (get_default_script(language) or script)
    return is_usual_script and read_language_data("scripts")["language"].get(script) != language


def _assess_japanese(text: str) -> Severity | None:
    if _KANA.search(text):
        return None
    han = "".join(_HAN.findall(text))
    # Japan's character set lacks most simplified characters, of which a quoted name may have one.
    foreign_count = han.encode("cp932", "replace").count(b"?")
    if len(han) > _MAX_JAPANESE_HAN_COUNT or foreign_count > 1:
        return "major"
    return "minor" if foreign_count or len(han) > _USUAL_JAPANESE_HAN_COUNT else None


def _assess_chinese(text: str, source: str) -> Severity | None:
    if (kana_count := len(_KANA.findall(text))) < 2:
        return None
    if 2 * kana_count > len(_HAN.findall(text)) and len(_HIRAGANA.findall(text)) >= 2:
        return "major"
    # The kana may be a name.
    return None if _KANA.search(source) else "minor"


def _differs_in_script(prose: str, reference: str) -> bool:
    if is_latin(prose) and is_latin(reference):
        return False
    reference = extract_prose(reference)
    pairs = (prose, reference), (reference, prose)
    return all(lacks_script(text, detect_dominant_script([other])) for text, other in pairs)


@functools.cache
def _list_known_scripts() -> frozenset[str | None]:
    return frozenset(map(_merge_han, read_language_data("scripts")["names"].values()))


@functools.lru_cache(maxsize=1024)
def _get_letter_script(letter: str) -> str | None:
    return _merge_han(detect_dominant_script([letter]))


def _merge_han(script: str | None) -> str | None:
    """Japanese text may consist of Han characters alone."""
    return "Hani" if script in HAN_SCRIPTS or script == "Jpan" else script


def _has_common_words(words: list[str]) -> bool:
    """A list of names identifies the language of the names, not that of the translation."""
    return not all(map(str.isupper, map(itemgetter(0), words)))

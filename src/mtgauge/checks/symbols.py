"""Detects replaced emoji and output with no words, which have too few tokens for an encoder."""

from collections.abc import Iterator

import regex

from mtgauge.data.findings import Finding, Translation

_EMOJI = regex.compile(r"[\p{Extended_Pictographic}--[©®™‼⁉]]", regex.V1)
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{S}%{]")


def check_junk(translation: Translation) -> Iterator[Finding]:
    """Find a hypothesis of punctuation alone, or of one Latin letter that the reference does not explain."""
    hypothesis = translation.hypothesis
    if len(hypothesis) > 1 and hypothesis[0].isalpha():
        return
    if not _CONTENT.search(hypothesis):
        anchors = translation.get_anchors().values()
        is_junk = bool(anchors) and all(map(_CONTENT.search, anchors))
    else:
        reference = translation.reference
        is_letter = len(hypothesis) == 1 and hypothesis.isascii() and hypothesis.isalpha()
        is_junk = is_letter and len(reference) > 1 and hypothesis.lower() not in reference.lower()
    if is_junk:
        yield Finding("junk", "critical", "hypothesis", 0, len(hypothesis), "the text has no words")


def check_emoji(translation: Translation) -> Iterator[Finding]:
    """Find an emoji that neither anchor has, where the first anchor has one that the hypothesis lacks."""
    if translation.hypothesis.isascii() or (translation.reference or translation.source).isascii():
        return
    anchors = list(translation.get_anchors().values())
    missing = [emoji for emoji in _EMOJI.findall(anchors[0]) if emoji not in translation.hypothesis]
    known = set(_EMOJI.findall("".join(anchors)))
    added = [match for match in _EMOJI.finditer(translation.hypothesis) if match[0] not in known]
    for match, expected in zip(added, missing, strict=False):
        yield Finding("symbol", "major", "hypothesis", *match.span(), f"{match[0]} replaces {expected}")

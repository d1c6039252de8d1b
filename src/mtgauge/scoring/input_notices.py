"""Notices about the texts, whatever the metrics. Each scan must cost far less than any metric."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from unicodedata import is_normalized

from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig
from mtgauge.data.test_set import TestSet
from mtgauge.scoring.line_drift import find_drifted_lines
from mtgauge.text.scripts import UNSPACED_SCRIPTS, detect_dominant_script

_MESSAGES = {
    "empty": "empty hypothesis, counted in the score",
    "empty-reference": "empty reference, which counts as a reference of no words, as in sacreBLEU",
    "empty-source": "empty source",
    "unicode-form": "hypothesis and reference are in different Unicode forms, NFC and NFD, which the lexical "
    "metrics count as different text. Convert both files to NFC",
    "line-drift": "the hypothesis matches a nearby line's reference better than its own. Look for a lost or "
    "extra line break at the first of these lines",
    "special-tokens": "the hypothesis holds a model's special token, such as <pad> or </s>, which is scored "
    "as text. Decode with skip_special_tokens=True",
}
_SPECIAL_TOKEN = re.compile(r"<(?:pad|/?s|[be]os|end_of_turn|extra_id_\d+|\|\w+\|)>", re.IGNORECASE)
# Texts in these scripts borrow each other's characters, so the dominant one proves no mistake.
_OVERLAPPING_SCRIPTS = UNSPACED_SCRIPTS | {"Kore", "Hang"}


def find_input_notices(chunk: TestSet, config: ScoringConfig) -> Iterator[Notice]:
    """`lines` count from the start of `chunk`."""
    for kind, system, line_indices in _scan_texts(chunk, config):
        if lines := tuple(index + 1 for index in line_indices):
            yield Notice(kind, _MESSAGES[kind], system, lines)


def find_wrong_script(chunk: TestSet, config: ScoringConfig) -> Iterator[Notice]:
    if not config.is_target_stated:
        return
    script = detect_dominant_script(chain.from_iterable(chunk.references or ()))
    if script not in (None, config.script) and not {script, config.script} <= _OVERLAPPING_SCRIPTS:
        yield Notice(
            "wrong-script",
            f"The target language is given as {config.target}-{config.script}, but the references' script "
            f"is {script}. In a pair, the target comes second.",
        )


def _scan_texts(chunk: TestSet, config: ScoringConfig) -> Iterator[tuple[str, str | None, Iterable[int]]]:
    """Yield (kind, system, line indices)."""
    for name, hypotheses in chunk.systems.items():
        yield "empty", name, _find_blank_lines(hypotheses)
        yield "special-tokens", name, _find_special_tokens(hypotheses, chunk)
    yield "empty-source", None, _find_blank_lines(chunk.sources or ())
    if not chunk.references:
        return
    if not all(map(str.strip, chain.from_iterable(chunk.references))):
        shortest = [min(map(str.strip, texts)) for texts in chunk.references]
        yield "empty-reference", None, _find_blank_lines(shortest)
    references = [texts[0] if texts else "" for texts in chunk.references]
    are_references_nfd = [is_normalized("NFD", text) for text in references]
    for name, hypotheses in chunk.systems.items():
        yield "unicode-form", name, _find_mixed_unicode_forms(hypotheses, references, are_references_nfd)
        yield "line-drift", name, find_drifted_lines(hypotheses, references, config.script)


def _find_blank_lines(texts: Sequence[str]) -> Iterable[int]:
    if all(map(str.strip, texts)):
        return ()
    return (index for index, text in enumerate(texts) if not text.strip())


def _find_special_tokens(hypotheses: Sequence[str], chunk: TestSet) -> Iterator[int]:
    """A token that the line's source or a reference also holds is content, such as HTML's <s> element."""
    for index in [index for index, text in enumerate(hypotheses) if "<" in text]:
        if tokens := _SPECIAL_TOKEN.findall(hypotheses[index]):
            context = "".join(chunk.references[index] if chunk.references else ())
            context += chunk.sources[index] if chunk.sources else ""
            if any(token not in context for token in tokens):
                yield index


def _find_mixed_unicode_forms(
    hypotheses: Sequence[str], references: Sequence[str], are_references_nfd: Sequence[bool]
) -> Iterator[int]:
    """Yield the lines where one text has a decomposed character, and the other a composed one."""
    for index, (hypothesis, is_reference_nfd) in enumerate(zip(hypotheses, are_references_nfd, strict=True)):
        # The NFD check is a table lookup, but the NFC check may normalise the text, so it runs only here.
        if is_normalized("NFD", hypothesis) != is_reference_nfd and not is_normalized(
            "NFC", references[index] if is_reference_nfd else hypothesis
        ):
            yield index

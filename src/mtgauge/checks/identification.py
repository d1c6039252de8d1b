"""Identifies a text's language, with py3langid's model."""

import functools
import io
import lzma
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from mtgauge.checks.naive_bayes import Classifier
from mtgauge.text.language_data import read_language_data

MIN_IDENTIFIED_BYTES = 20
_NO_LANGUAGE = "zxx"
_MIN_MAJORITY_FRACTION = 0.6
_MIN_MAJORITY_COUNT = 3


class LanguageProbabilities(NamedTuple):
    target: float
    best_other: float


class _Model(NamedTuple):
    classifier: Classifier
    labels: list[str]
    """The language of each class. One with two scripts has two classes."""


def compute_probabilities(
    text: str, language: str, *, merge_confusable: bool = True
) -> LanguageProbabilities | None:
    """Return None for a `language` that the identifier lacks. `merge_confusable` pools close languages."""
    if (pools := _assign_pools(language, merge_confusable)) is None:
        return None
    return LanguageProbabilities(*_get_model().classifier.compare_pools(_encode_text(text), pools))


def identify_majority_language(texts: Iterable[str]) -> str | None:
    """Return the language of most of `texts`, or None if they are too few, too short or disagree."""
    texts = [text for text in texts if len(text.strip().encode()) >= MIN_IDENTIFIED_BYTES]
    if len(texts) < _MIN_MAJORITY_COUNT:
        return None
    classifier, labels = _get_model()
    counts = Counter(labels[classifier.find_best_class(_encode_text(text))] for text in texts)
    language = counts.most_common(1)[0][0]
    count = sum(counts[code] for code in _get_group(language))
    is_clear = count >= max(_MIN_MAJORITY_COUNT, _MIN_MAJORITY_FRACTION * len(texts))
    return language if is_clear and language != _NO_LANGUAGE else None


def start_loading_model() -> None:
    """Decompress the model on another thread, so that the caller can read its files meanwhile."""
    if not _get_model.cache_info().currsize:
        _start_decompression()


@functools.cache
def _start_decompression() -> Future[bytes]:
    """py3langid's own loader reads small blocks, and would wait for the GIL after each."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE

    executor = ThreadPoolExecutor(1)
    future = executor.submit(lzma.decompress, (MODEL_DIR / MODEL_FILE).read_bytes())
    executor.shutdown(wait=False)
    return future


@functools.cache
def _get_model() -> _Model:
    arrays = np.load(io.BytesIO(_start_decompression().result()))
    _start_decompression.cache_clear()  # It holds 70 MB.
    classifier = Classifier(*(arrays[name] for name in ("ptc", "pc", "nextmove", "nextmove_row", "out_feat")))
    return _Model(classifier, arrays["classes"].tolist())


def _encode_text(text: str) -> bytes:
    return (text.lower() if text.isupper() else text).encode(errors="surrogatepass")


@functools.cache
def _assign_pools(language: str, merge_confusable: bool) -> bytes | None:
    """Return each class's pool: 0 for `language`, 1 for no language, and one from 2 on for each other."""
    get_group = _get_group if merge_confusable else lambda code: (_get_label(code),)
    accepted = get_group(language)
    pools = {accepted: 0, (_NO_LANGUAGE,): 1}
    labels = _get_model().labels
    indices = [0 if label in accepted else pools.setdefault(get_group(label), len(pools)) for label in labels]
    return bytes(indices) if 0 in indices else None


def _get_label(language: str) -> str:
    return read_language_data("scripts")["identifier_labels"].get(language, language)


def _get_group(language: str) -> tuple[str, ...]:
    groups = (tuple(group.split()) for group in read_language_data("scripts")["confusable"])
    return next((group for group in groups if language in group), (_get_label(language),))

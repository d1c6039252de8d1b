"""The network's input. Training and scoring both build it here, so the two cannot differ."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from tokenizers import Tokenizer

SEPARATOR = " [SEP] "
LABSE_WIDTH = 768

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]

_SENTENCE_END = regex.compile(
    r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\p{Pi}\"']*\s+(?=\S)|[。！？][\p{Pe}\p{Pf}]*+(?=\w)"
)
_WORD_END = regex.compile(r"\s+(?=\S)")
_CUT_TOLERANCE = 0.2
"""How far a cut may move to reach a boundary, as a fraction of a window."""
_MIN_UNKNOWN_LETTERS = 8
"""Letters. An emoticon or a lone name in a rare script should not stop a run."""


class Texts(NamedTuple):
    """In the prompt's order. An absent text is empty."""

    source: str
    reference: str
    hypothesis: str


@dataclass(frozen=True, slots=True)
class Window:
    """A prompt that fits the encoder: a whole row, or the corresponding range of each of its texts."""

    row: int
    texts: Texts
    ids: list[int]


def configure_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Set the tokeniser to cut nothing, pad nothing, and read a "</s>" in the user's text as text."""
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def build_windows(tokenizer: Tokenizer, rows: Iterable[Texts], max_tokens: int) -> list[Window]:
    """Return each row's windows, in order. Together they hold all of its text."""
    pending: list[tuple[tuple[int, ...], Texts]] = [((row,), texts) for row, texts in enumerate(rows)]
    finished: dict[tuple[int, ...], Window] = {}
    while pending:
        encodings = tokenizer.encode_batch_fast([SEPARATOR.join(texts) for _, texts in pending])
        too_long = []
        for (path, texts), encoding in zip(pending, encodings, strict=True):
            if len(encoding) <= max_tokens or max(map(len, texts)) <= 1:
                finished[path] = Window(path[0], texts, encoding.ids[:max_tokens])
            else:
                # Cuts move to boundaries, so leave room: a window that is still too long is halved.
                windows = _split_texts(texts, math.ceil(len(encoding) / (max_tokens * (1 - _CUT_TOLERANCE))))
                too_long += [((*path, index), window) for index, window in enumerate(windows) if any(window)]
        pending = too_long
    return [finished[path] for path in sorted(finished)]


def compute_window_weights(windows: Sequence[Window]) -> NDArray[np.float64]:
    """Return each window's weight in its row's score: its prompt's length, so that omissions count."""
    rows, lengths = np.array([(window.row, len(window.ids)) for window in windows]).T
    return lengths / np.bincount(rows, lengths)[rows]


def compute_hints(windows: Sequence[Window], embed: Embed) -> Vectors:
    """Return the concatenated LaBSE vectors of source, hypothesis and reference; zeros for an absent text."""
    texts = [(window.texts.source, window.texts.hypothesis, window.texts.reference) for window in windows]
    indices = {text: index for index, text in enumerate(dict.fromkeys(["", *itertools.chain(*texts)]))}
    table = np.zeros((len(indices), LABSE_WIDTH), np.float32)
    if len(indices) > 1:
        table[1:] = embed(list(indices)[1:])
    return table[[[indices[text] for text in row] for row in texts]].reshape(len(windows), -1)


def find_unreadable_text(tokenizer: Tokenizer, windows: Sequence[Window]) -> str | None:
    texts = (text for window in windows for text in select_required_texts(window.texts))
    return next((text for text in texts if is_unreadable(tokenizer, text)), None)


def select_required_texts(texts: Texts) -> tuple[str, str]:
    """Return the texts that must be readable. Beside a reference, an unreadable hypothesis is a wrong one."""
    return texts.source, texts.reference or texts.hypothesis


def is_unreadable(tokenizer: Tokenizer, text: str) -> bool:
    """Return whether most letters of `text` are unknown tokens, which make any two such texts equal."""
    if text.isascii():
        return False
    unknown_ids = {tokenizer.token_to_id(name) for name in ("<unk>", "[UNK]")}
    encoding = tokenizer.encode(text, add_special_tokens=False)
    spans = (span for token, span in zip(encoding.ids, encoding.offsets, strict=True) if token in unknown_ids)
    unknown_count = sum(character.isalpha() for start, end in spans for character in text[start:end])
    return unknown_count >= _MIN_UNKNOWN_LETTERS and 2 * unknown_count > sum(map(str.isalpha, text))


def _split_texts(texts: Texts, window_count: int) -> list[Texts]:
    ends = [[match.end() for match in _SENTENCE_END.finditer(text)] for text in texts]
    sentences = {len(positions) + 1 for text, positions in zip(texts, ends, strict=True) if text}
    if len(sentences) == 1 and (sentence_count := sentences.pop()) > 1:
        # With as many sentences in each text, cutting after the same one aligns them exactly.
        selected = sorted(
            {sentence_count * index // window_count - 1 for index in range(1, window_count)} - {-1}
        )
        cuts = [[positions[index] if positions else 0 for index in selected] for positions in ends]
    else:
        cuts = [
            _find_even_cuts(text, positions, window_count)
            for text, positions in zip(texts, ends, strict=True)
        ]
    substrings = (
        [text[start:end].strip() for start, end in itertools.pairwise([0, *offsets, len(text)])]
        for text, offsets in zip(texts, cuts, strict=True)
    )
    return [Texts(*window) for window in zip(*substrings, strict=True)]


def _find_even_cuts(text: str, sentence_ends: list[int], window_count: int) -> list[int]:
    word_ends = [match.end() for match in _WORD_END.finditer(text)]
    window_length = len(text) / window_count

    def find_cut(target: float) -> int:
        for ends in (sentence_ends, word_ends):
            index = bisect.bisect(ends, target)
            candidates = [
                end
                for end in ends[max(index - 1, 0) : index + 1]
                if abs(end - target) <= window_length * _CUT_TOLERANCE
            ]
            if candidates:
                return min(candidates, key=lambda end: abs(end - target))
        return round(target)

    return [find_cut(window_length * index) for index in range(1, window_count)]

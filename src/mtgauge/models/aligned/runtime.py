"""Scores with an aligned model. The head always runs on ONNX Runtime; the encoder may be on a GPU."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from safetensors.numpy import load_file

from mtgauge.data.findings import Translation
from mtgauge.data.marks import Mark
from mtgauge.encoders.labse import Labse
from mtgauge.models.aligned.encoding import SentenceEncoder
from mtgauge.models.aligned.examples import (
    Array,
    Example,
    Row,
    Stage,
    build_examples,
    pack_examples,
    select_anchor,
)
from mtgauge.models.aligned.marks import mark_errors
from mtgauge.models.aligned.stages import STAGES, WEIGHTS, load_stage
from mtgauge.models.aligned.texts import Sentence, Text, read_texts
from mtgauge.models.penalties import compute_score, count_paragraphs
from mtgauge.models.runtime import Runtime
from mtgauge.models.scripts import LABSE, find_unreadable_cause
from mtgauge.parallel import map_in_parallel
from mtgauge.progress import track_progress
from mtgauge.storage import get_cache_directory

Chunk = tuple[list[list[Row]], set[Sentence]]
"""Groups of rows that fit in memory together, and the sentences that they need."""

_GROUP_ROWS = 32
_CHUNK_TOKENS = 24_000
"""Tokens encoded at a time. A token's vectors take 8 kB."""


class Model(Runtime):
    @functools.cached_property
    def _labse(self) -> Labse:
        return Labse.get_shared("int8" if self.precision == "int8" else "fp32")

    @functools.cached_property
    def _stages(self) -> tuple[SentenceEncoder, Stage, Stage]:
        weights = load_file(self.directory.get_file(WEIGHTS))
        views, aligner, head = (
            load_stage(self.directory.get_file(f"{name}.onnx"), weights) for name in STAGES
        )
        cache_name = f"{self.directory.digest}-{self.precision}-{self.device.partition(':')[0]}.sqlite"
        cache_path = get_cache_directory() / "references" / cache_name if self.caches_references else None
        layers = self.directory.settings["layers"]
        return (
            SentenceEncoder(self._labse, layers, views, self.device, self.precision, cache_path),
            aligner,
            head,
        )

    def find_unreadable_cause(self, row: Translation) -> str | None:
        return find_unreadable_cause(row, LABSE)

    def score_rows(self, rows: Sequence[Translation]) -> list[float]:
        keys = list(map(_get_texts, rows))
        scores = {key: score for key, score, _, _ in self._predict_rows(keys)}
        return [scores.get(key, 0.0) for key in keys]

    def mark_rows(self, rows: Sequence[Translation]) -> list[tuple[float, list[Mark]]]:
        keys = list(map(_get_texts, rows))
        predictions = self._predict_rows(keys)
        results = {key: (score, mark_errors(example, masses)) for key, score, example, masses in predictions}
        return [results.get(key, (0.0, [])) for key in keys]

    def _predict_rows(self, rows: Sequence[Row]) -> Iterator[tuple[Row, float, Example, Sequence[Array]]]:
        """Skip rows that have no tokens to compare, as when a text is one control character."""
        encode_sentences, aligner, head = self._stages
        texts = read_texts(self._labse, (string for row in rows for string in row))
        rows_by_anchor = defaultdict(list)
        for row in dict.fromkeys(rows):
            if texts[row[0]] and texts[anchor := select_anchor(row, texts)]:
                rows_by_anchor[anchor].append(row)
        chunks = _split_chunks(rows_by_anchor, texts)
        last_use = {sentence: index for index, (_, sentences) in enumerate(chunks) for sentence in sentences}
        anchor_sentences = {sentence for anchor in rows_by_anchor for sentence in texts[anchor].sentences}
        encoded: dict[Sentence, Array] = {}

        def get_views(string: str) -> Array:
            return np.concatenate([encoded[sentence] for sentence in texts[string].sentences])

        def predict_masses(group: list[Row]) -> list[tuple[Row, Example, Sequence[Array]]]:
            # One row at a time, so that no sum depends on the batch.
            return [
                (row, example, list(map(np.ravel, head(**pack_examples([example])))))
                for row, example in build_examples(aligner, texts, get_views, group).items()
            ]

        with track_progress("Scoring rows", sum(map(len, rows_by_anchor.values()))) as advance:
            for index, (groups, sentences) in enumerate(chunks):
                encoded |= encode_sentences(sentences - encoded.keys(), anchor_sentences)
                for predictions in map_in_parallel(predict_masses, groups):
                    for row, example, masses in predictions:
                        penalty = sum(float(side.sum(dtype=np.float64)) for side in masses)
                        paragraph_count = count_paragraphs(len(example.sides[1].text))
                        yield row, compute_score(penalty / paragraph_count), example, masses
                    advance(len(predictions))
                for sentence in sentences:
                    if last_use[sentence] == index:
                        del encoded[sentence]


def _get_texts(row: Translation) -> Row:
    return row.hypothesis, row.reference, row.source


def _split_chunks(rows_by_anchor: Mapping[str, list[Row]], texts: dict[str, Text]) -> list[Chunk]:
    chunks: list[Chunk] = []
    token_count = _CHUNK_TOKENS
    for anchor, rows in rows_by_anchor.items():
        for start in range(0, len(rows), _GROUP_ROWS):
            if token_count >= _CHUNK_TOKENS:
                chunks.append(([], set()))
                token_count = 0
            group = rows[start : start + _GROUP_ROWS]
            chunks[-1][0].append(group)
            for string in (anchor, *(row[0] for row in group)):
                chunks[-1][1].update(texts[string].sentences)
                token_count += len(texts[string])
    return chunks

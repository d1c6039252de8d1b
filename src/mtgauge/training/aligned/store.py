"""A disk cache of the frozen encoder's states, which can exceed the available memory."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.bert import States
from mtgauge.encoders.bert_weights import quantise_rows
from mtgauge.encoders.labse import END, SHAPE, START, Labse
from mtgauge.encoders.store import VectorStore
from mtgauge.models.aligned.examples import Array
from mtgauge.models.aligned.texts import Sentence
from mtgauge.progress import track_progress

Records = dict[Sentence, Array]

_SENTENCES_PER_TRANSACTION = 2000
_TOKEN_RECORD = np.dtype([("levels", np.int8, (2, SHAPE.width)), ("scales", np.float32, 2)])
"""States are stored in int8 with a scale per token and layer, which is how the next layer reads them."""


class StateStore:
    def __init__(self, labse: Labse, layers: Sequence[int], cache_directory: Path) -> None:
        self._labse, self._layers = labse, layers
        self._path = cache_directory / "states" / f"{labse.identity}-{layers[0]}-{layers[1]}.sqlite"

    def add_sentences(self, sentences: Iterable[Sentence]) -> None:
        """Encode and save the sentences that are not cached. Sorting by length gives full batches."""
        distinct = sorted(set(sentences), key=len)
        with VectorStore(self._path) as store, track_progress("Encoding sentences", len(distinct)) as advance:
            for batch in itertools.batched(distinct, _SENTENCES_PER_TRANSACTION, strict=False):
                _, encoded = self._read_or_encode(store, batch)
                store.save_vectors(list(map(str, encoded)), encoded.values())
                advance(len(batch))

    def load_states(self, sentences: Sequence[Sentence]) -> States:
        """Return the sentences' concatenated (tokens, layers, width) states. It is thread-safe."""
        with VectorStore(self._path) as store:
            cached, encoded = self._read_or_encode(store, list(set(sentences)))
        tokens = np.concatenate([(cached if key in cached else encoded)[key] for key in sentences])
        return tokens["levels"] * tokens["scales"][..., None]

    def _read_or_encode(self, store: VectorStore, sentences: Sequence[Sentence]) -> tuple[Records, Records]:
        """Return the records that `store` has, and those of the other sentences."""
        entries = store.find_vectors(list(map(str, sentences)))
        cached = {sentences[index]: np.frombuffer(stored, _TOKEN_RECORD) for index, stored in entries}
        uncached = [sentence for sentence in sentences if sentence not in cached]
        sequences = [(START, *sentence, END) for sentence in uncached]
        encoded = map_sequences(self._encode_batch, sequences, "Encoding") if uncached else []
        return cached, dict(zip(uncached, encoded, strict=True))

    def _encode_batch(self, ids: Array) -> Array:
        states = self._labse.bert.compute_layers(ids, self._layers)[:, 1:-1]
        records = np.empty(states.shape[:2], _TOKEN_RECORD)
        records["levels"], records["scales"] = quantise_rows(states, 127)
        return records

"""Encodes sentences as their tokens' views, on the CPU or a GPU, and optionally through a disk cache."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.labse import END, SHAPE, START, Labse
from mtgauge.encoders.store import VectorStore
from mtgauge.models.aligned.examples import Array, Stage
from mtgauge.models.aligned.texts import Sentence


class SentenceEncoder:
    def __init__(
        self,
        labse: Labse,
        layers: Sequence[int],
        views: Stage,
        device: str,
        precision: str,
        cache: Path | None,
    ) -> None:
        self._layers, self._views, self._cache = layers, views, cache
        self._bert = labse.bert.move_to_device(device, precision, max(layers))

    def __call__(
        self, sentences: Collection[Sentence], cacheable: Collection[Sentence]
    ) -> dict[Sentence, Array]:
        """Return each sentence's (tokens, views). Those in `cacheable` use the cache, if there is one."""
        cache_keys = [sentence for sentence in sentences if sentence in cacheable] if self._cache else []
        with VectorStore(self._cache) as store:
            views = {
                cache_keys[index]: np.frombuffer(stored, np.float32).reshape(len(cache_keys[index]), -1)
                for index, stored in store.find_vectors(list(map(str, cache_keys)))
            }
            unsaved = [sentence for sentence in cache_keys if sentence not in views]
            uncached = [sentence for sentence in sentences if sentence not in views]
            sequences = [(START, *sentence, END) for sentence in uncached]
            outputs = map_sequences(self._encode_batch, sequences, "Encoding", self._bert.batch_tokens)
            views.update(zip(uncached, outputs, strict=True))
            store.save_vectors(list(map(str, unsaved)), (views[sentence] for sentence in unsaved))
        return views

    def _encode_batch(self, ids: Array) -> Iterator[Array]:
        states = self._bert.compute_layers(ids, self._layers)[:, 1:-1]
        [views] = self._views(states=states.reshape(-1, 2, SHAPE.width))
        # Copies, so that a sentence kept for later does not keep its whole batch.
        return map(np.copy, np.split(views, len(ids)))

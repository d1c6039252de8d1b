"""Runs a cross-encoder: on ONNX Runtime, or with its layers on a PyTorch device."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mtgauge.data.segments import Side
from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.bert import Bert, Shape
from mtgauge.encoders.bert_weights import Precision
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.models.cross.inputs import Texts, WindowInput, build_inputs
from mtgauge.models.cross.settings import HEAD_GRAPH_FILE, NetworkSettings, get_layer_graph_name
from mtgauge.models.cross.tokens import IntArray, TextTokenizer, get_text_indices
from mtgauge.models.cross.weights import OUTER_WEIGHTS_FILE, TOKENIZER_FILE, prepare_encoder, select_prefix
from mtgauge.models.directory import ModelDirectory
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY

Severities = NDArray[np.float32]
"""(tokens, 2): the probability of a minor and of a major error. In an anchor, major means omitted."""


@dataclass(frozen=True, slots=True)
class Prediction:
    penalty: float
    """In MQM points."""
    severities: dict[Side, Severities]
    inputs: Sequence[WindowInput]


def load_predictor(model_directory: ModelDirectory, device: str, precision: str) -> Predictor:
    """Return a predictor that is shared with other users of the same model in this process."""
    stored_precision: Precision = "int8" if precision == "int8" else "fp32"
    return _load_shared(
        prepare_encoder(model_directory, stored_precision),
        NetworkSettings.from_manifest(model_directory.settings).shape,
        model_directory.get_file(get_layer_graph_name(stored_precision)),
        model_directory.get_file(HEAD_GRAPH_FILE),
        device,
        precision,
    )


class Predictor:
    def __init__(
        self, directory: Path, shape: Shape, layer_graph: Path, head_graph: Path, device: str, precision: str
    ) -> None:
        self.tokenizer = TextTokenizer(directory / TOKENIZER_FILE)
        outer = load_file(directory / OUTER_WEIGHTS_FILE)
        self._segment_embeddings = outer["segment_embeddings"]
        self._head = Graph(head_graph.read_bytes(), select_prefix(outer, "head."))
        self._bert = Bert(directory, shape, layer_graph)
        self._layers = self._bert.move_to_device(device, precision, shape.layers)

    def predict_rows(self, rows: Sequence[Texts]) -> list[Prediction]:
        inputs = list(map(build_inputs, rows))
        sequences = [
            window.sequence for windows in inputs for window in windows if window.sequence is not None
        ]
        outputs = iter(map_sequences(self._run_batch, sequences, "Encoding", self._layers.batch_tokens))
        predictions = []
        for texts, windows in zip(rows, inputs, strict=True):
            # A window with no sequence keeps these values: all its tokens are omitted or added.
            severities = {side: np.tile(np.float32([0, 1]), (len(text), 1)) for side, text in texts.items()}
            penalty = 0.0
            for window in windows:
                if window.sequence is None:
                    penalty += NON_TRANSLATION_PENALTY
                    continue
                mass, probabilities = next(outputs)
                penalty += mass
                for side, token_range in window.ranges.items():
                    severities[side][token_range] = probabilities[get_text_indices(window.sequence, side)]
            predictions.append(Prediction(penalty, severities, windows))
        return predictions

    def _run_batch(self, batch: IntArray) -> Iterator[tuple[float, Severities]]:
        ids, positions, segment_types = np.moveaxis(batch, -1, 0)
        states = self._layers.compute_last_layer(
            self._bert.embed_tokens(ids, positions, self._segment_embeddings[segment_types])
        )
        for tokens in states:  # One sequence at a time, so that no sum depends on the batch.
            masses, log_probabilities = self._head(states=tokens)
            yield float(masses.sum(dtype=np.float64)), np.exp(log_probabilities[:, 1:])


# Loading takes seconds, which repeated calls of `mtgauge.score` should not pay again.
_load_shared = functools.lru_cache(maxsize=2)(Predictor)

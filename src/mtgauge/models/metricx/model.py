"""Scores MetricX's input strings."""

import pickle
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.pretrained import load_pretrained_tokenizer
from mtgauge.errors import ModelError
from mtgauge.models.devices import check_device
from mtgauge.models.metricx.checkpoint import Checkpoint
from mtgauge.models.metricx.network import Network
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY
from mtgauge.parallel import get_thread_count
from mtgauge.progress import track_progress

MAX_TOKENS = 1535
"""The authors cut the input to 1,536 tokens, and then remove the end token."""
_CPU_ENCODER_TOKENS = 1024
_BATCH_TOKENS = 16_384
"""For a GPU, and for the decoder, which needs many rows to amortise reading its weights."""

TokenIds = tuple[int, ...]


class Model:
    def __init__(self, checkpoint: Checkpoint, tokenizer: str, device: str, precision: str) -> None:
        self._checkpoint, self._tokenizer_name = checkpoint, tokenizer
        self._device, self._dtype = device, torch.bfloat16 if precision == "bf16" else torch.float32

    @cached_property
    def _tokenizer(self) -> Any:
        return load_pretrained_tokenizer(self._tokenizer_name)

    @cached_property
    def _network(self) -> Network:
        check_device(self._device)
        torch.set_num_threads(min(torch.get_num_threads(), get_thread_count()))
        weights: dict[str, torch.Tensor] = {}
        for path in self._checkpoint.weight_files:
            try:
                is_safetensors = path.suffix == ".safetensors"
                weights |= (
                    load_file(path)
                    if is_safetensors
                    else torch.load(path, "cpu", weights_only=True, mmap=True)
                )
            except (RuntimeError, SafetensorError, pickle.UnpicklingError, OSError) as error:
                raise ModelError(
                    f"{path} is damaged or holds more than tensors. Download it again."
                ) from error
        return Network(self._checkpoint.config, weights, self._device, self._dtype)

    def tokenise_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return all tokens but the end token, however many there are."""
        return list(map(tuple, self._tokenizer(list(texts), add_special_tokens=False)["input_ids"]))

    def score_texts(self, texts: Sequence[str]) -> FloatArray:
        sequences = [ids[:MAX_TOKENS] for ids in self.tokenise_texts(texts)]
        distinct = sorted(dict.fromkeys(sequences), key=len, reverse=True)
        encoder_tokens = _CPU_ENCODER_TOKENS if self._device == "cpu" else _BATCH_TOKENS
        scores: dict[TokenIds, float] = {}
        try:
            with track_progress("Encoding", sum(map(len, distinct))) as advance:
                for decoder_batch in _split_batches(distinct, _BATCH_TOKENS):
                    encodings = []
                    for batch in _split_batches(decoder_batch, encoder_tokens):
                        encodings += self._network.encode_sequences(batch)
                        advance(sum(map(len, batch)))
                    scores.update(zip(decoder_batch, self._network.decode_scores(encodings), strict=True))
        except KeyError as error:
            directory = self._checkpoint.weight_files[0].parent
            raise ModelError(f"the checkpoint in {directory} lacks {error}. Download it again.") from error
        return np.clip([scores[ids] for ids in sequences], 0, NON_TRANSLATION_PENALTY)


def _split_batches(sequences: Sequence[TokenIds], padded_tokens: int) -> Iterator[Sequence[TokenIds]]:
    """`sequences` are in order of decreasing length."""
    start = 0
    while start < len(sequences):
        end = start + max(1, padded_tokens // len(sequences[start]))
        yield sequences[start:end]
        start = end

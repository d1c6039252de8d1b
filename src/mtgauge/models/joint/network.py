"""The paper's network: a Hugging Face encoder, mean pooling and a small regression head."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from mtgauge.models.joint.prompts import LABSE_WIDTH

_HINT_WIDTH = 512
_BATCH_TOKENS = 16_384


def get_encoder_class(config: Any) -> Any:
    """Return the class that builds only the encoder, where Transformers has one, as for T5 and mT5."""
    has_encoder_class = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return transformers.AutoModelForTextEncoding if has_encoder_class else transformers.AutoModel


def extract_encoder(model: Any) -> Any:
    """Return `model` without its decoder or pooling layer, which mean pooling does not use."""
    if getattr(model, "decoder", None) is not None:
        return model.get_encoder()
    if hasattr(model, "pooler"):
        model.pooler = None
    return model


class MeanEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.model(
            input_ids=ids, attention_mask=mask
        ).last_hidden_state.float()  # (batch, length, width)
        if mask is None:
            return states.mean(1)
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def pool_sequences(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return one vector for each sequence of token ids, in the order given."""
        device = next(self.parameters()).device
        order = sorted(range(len(sequences)), key=lambda index: -len(sequences[index]))
        padding = self.model.config.pad_token_id or 0
        vectors = []
        # A CPU pays for every padded token; a GPU pays more for another pass.
        for batch in _batch_by_length(
            [sequences[index] for index in order], 0.85 if device.type == "cpu" else 0.0
        ):
            ids = torch.tensor([[*row, *[padding] * (len(batch[0]) - len(row))] for row in batch])
            mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in batch])[:, None]
            vectors.append(self(ids.to(device), mask.long().to(device)))
        return torch.cat(vectors)[torch.tensor(order).argsort()]


def _batch_by_length(
    longest_first: Sequence[Sequence[int]], min_length_ratio: float
) -> Iterator[list[Sequence[int]]]:
    batch: list[Sequence[int]] = []
    for row in longest_first:
        if batch and (
            len(row) < min_length_ratio * len(batch[0]) or len(batch) * len(batch[0]) >= _BATCH_TOKENS
        ):
            yield batch
            batch = []
        batch.append(row)
    yield batch


class Head(nn.Module):
    def __init__(self, width: int, hidden: Sequence[int], labse: bool, dropout: float = 0.0) -> None:
        super().__init__()
        self.projection = nn.Linear(3 * LABSE_WIDTH, _HINT_WIDTH) if labse else None
        widths = [width + (_HINT_WIDTH if labse else 0), *hidden]
        self.layers = nn.Sequential(nn.Dropout(dropout))
        for inputs, outputs in zip(widths, hidden, strict=False):
            self.layers.extend([nn.Linear(inputs, outputs), nn.Tanh()])
        self.output = nn.Linear(widths[-1], 1)

    def forward(self, pooled: Tensor, hints: Tensor | None = None) -> Tensor:
        if self.projection is not None:
            pooled = torch.cat([pooled, self.projection(hints)], dim=1)  # (batch, width + 512)
        return self.output(self.layers(pooled)).sigmoid()[:, 0]


class Regressor(nn.Module):
    def __init__(self, model: Any, hidden: Sequence[int], labse: bool, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = MeanEncoder(model)
        self.head = Head(model.config.hidden_size, hidden, labse, dropout)

    def forward(self, sequences: Sequence[Sequence[int]], hints: Tensor | None) -> Tensor:
        pooled = self.encoder.pool_sequences(sequences)
        # bf16 has about 50 values between 0.8 and 1, where most scores lie, so the head stays in fp32.
        with torch.autocast(pooled.device.type, enabled=False):
            return self.head(pooled, None if hints is None else hints.to(pooled.device))

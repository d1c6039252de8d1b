"""mT5's encoder, and the one decoder step that MetricX reads its score from."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.models.metricx.checkpoint import SCORE_TOKEN


class Network:
    """Linear layers see no padding, and the decoder projects neither keys nor values per token."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], device: str, dtype: torch.dtype
    ) -> None:
        self._config, self._head_count, self._device, self._dtype = config, config["num_heads"], device, dtype
        self._embeddings = weights["shared.weight"]  # It stays memory-mapped, since a run reads few rows.
        if config.get("tie_word_embeddings"):
            self._score_vector = self._embeddings[SCORE_TOKEN].to(device, dtype) * config["d_model"] ** -0.5
        else:
            self._score_vector = weights["lm_head.weight"][SCORE_TOKEN].to(device, dtype)
        self._get_weight = functools.cache(lambda name: weights[f"{name}.weight"].to(device, dtype))

    @torch.inference_mode()
    def encode_sequences(self, sequences: Sequence[Sequence[int]]) -> list[Tensor]:
        """Return each sequence's states, (length, width)."""
        lengths = list(map(len, sequences))
        states = self._embeddings[[token for ids in sequences for token in ids]].to(self._device, self._dtype)
        mask = self._build_mask(lengths)  # (batch, length)
        bias = self._compute_position_bias(max(lengths)).masked_fill(~mask[:, None, None], -math.inf)
        token_indices = mask.flatten().nonzero()[:, 0]
        padded_indices = (mask.flatten().cumsum(0) - 1).view_as(mask)  # Padding repeats a row's last token.
        for index in range(self._config["num_layers"]):
            layer = f"encoder.block.{index}.layer"
            normalised = self._normalise_states(states, f"{layer}.0.layer_norm")
            query, key, value = (
                self._apply_linear(normalised, f"{layer}.0.SelfAttention.{name}")[padded_indices]
                .unflatten(2, (self._head_count, -1))
                .transpose(1, 2)
                for name in "qkv"
            )
            context = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
            context = context.transpose(1, 2).flatten(2).flatten(0, 1)[token_indices]
            states += self._apply_linear(context, f"{layer}.0.SelfAttention.o")
            states += self._apply_feed_forward(states, f"{layer}.1")
        return list(self._normalise_states(states, "encoder.final_layer_norm").split(lengths))

    @torch.inference_mode()
    def decode_scores(self, encodings: Sequence[Tensor]) -> list[float]:
        """Return the unclipped score of each of `encode_sequences`'s results."""
        memory = torch.nn.utils.rnn.pad_sequence(list(encodings), batch_first=True)  # (batch, length, width)
        is_padding = ~self._build_mask(list(map(len, encodings)))[:, None]
        states = self._embeddings[[0] * len(encodings)].to(self._device, self._dtype)  # (batch, width)
        for index in range(self._config.get("num_decoder_layers") or self._config["num_layers"]):
            layer = f"decoder.block.{index}.layer"
            # The only position attends to itself with weight 1.
            value = self._normalise_states(states, f"{layer}.0.layer_norm")
            value = self._apply_linear(value, f"{layer}.0.SelfAttention.v")
            states += self._apply_linear(value, f"{layer}.0.SelfAttention.o")
            attention = f"{layer}.1.EncDecAttention"
            key_weight, value_weight = (
                self._get_weight(f"{attention}.{name}").unflatten(0, (self._head_count, -1)) for name in "kv"
            )
            query = self._apply_linear(
                self._normalise_states(states, f"{layer}.1.layer_norm"), f"{attention}.q"
            )
            query = torch.einsum("bhd,hdw->bhw", query.unflatten(1, (self._head_count, -1)), key_weight)
            probabilities = (query @ memory.mT).masked_fill(is_padding, -math.inf).softmax(2)
            context = torch.einsum("bhw,hdw->bhd", probabilities @ memory, value_weight)
            states += self._apply_linear(context.flatten(1), f"{attention}.o")
            states += self._apply_feed_forward(states, f"{layer}.2")
        states = self._normalise_states(states, "decoder.final_layer_norm")
        return (states.float() @ self._score_vector.float()).tolist()

    def _apply_linear(self, states: Tensor, name: str) -> Tensor:
        return functional.linear(states, self._get_weight(name))

    def _normalise_states(self, states: Tensor, name: str) -> Tensor:
        epsilon = self._config.get("layer_norm_epsilon", 1e-6)
        return functional.rms_norm(states, states.shape[-1:], self._get_weight(name), epsilon)

    def _apply_feed_forward(self, states: Tensor, layer: str) -> Tensor:
        states = self._normalise_states(states, f"{layer}.layer_norm")
        gate = functional.gelu(self._apply_linear(states, f"{layer}.DenseReluDense.wi_0"), approximate="tanh")
        gate *= self._apply_linear(states, f"{layer}.DenseReluDense.wi_1")
        return self._apply_linear(gate, f"{layer}.DenseReluDense.wo")

    def _build_mask(self, lengths: Sequence[int]) -> Tensor:
        return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(self._device)

    def _compute_position_bias(self, length: int) -> Tensor:
        """Return (heads, length, length). Half the buckets of a direction are exact, and half logarithmic."""
        table = self._get_weight("encoder.block.0.layer.0.SelfAttention.relative_attention_bias")
        bucket_count, exact_count = len(table) // 2, len(table) // 4
        offsets = torch.arange(length) - torch.arange(length)[:, None]
        distances = offsets.abs()
        log_range = math.log(self._config.get("relative_attention_max_distance", 128) / exact_count)
        steps = (distances.clamp(min=1) / exact_count).log() / log_range * (bucket_count - exact_count)
        buckets = (
            (exact_count + steps.long())
            .clamp(max=bucket_count - 1)
            .where(distances >= exact_count, distances)
        )
        return table[(buckets + bucket_count * (offsets > 0)).to(self._device)].permute(2, 0, 1)

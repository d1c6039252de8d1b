"""The cross-encoder in PyTorch: a frozen base model, trained deltas and a head on each token."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.encoders.bert_network import Layer, SmoothedInt8Linear, export_layer
from mtgauge.encoders.bert_weights import Tensors, read_layer, write_tensors
from mtgauge.encoders.calibration import record_inputs, summarise_inputs
from mtgauge.encoders.export import export_graph
from mtgauge.encoders.xlm_roberta import FIRST_POSITION
from mtgauge.models.cross import settings as files
from mtgauge.models.cross.settings import NetworkSettings
from mtgauge.models.cross.tokens import SIDES, IntArray
from mtgauge.models.cross.weights import Storage, save_weights

_HEAD_WIDTH = 256
# Offsets that make an untrained head predict about one MQM point per 100 tokens, and few marked tokens.
_MASS_OFFSET, _SEVERITY_OFFSET = 4.5, 3.0


class AdaptedLinear(nn.Module):
    """A frozen matrix plus a trained delta: dense if `rank` is 0, else `lora_down @ lora_up`."""

    def __init__(self, inputs: int, outputs: int, after_gelu: bool, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.register_buffer("weight", torch.empty(inputs, outputs), persistent=False)
        self.bias = nn.Parameter(torch.zeros(outputs))
        if rank:
            self.lora_down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
            self.lora_up = nn.Parameter(torch.zeros(rank, outputs))
        else:
            self.delta = nn.Parameter(torch.zeros(inputs, outputs))

    def forward(self, tokens: Tensor) -> Tensor:
        if self.rank:
            return torch.addmm(self.bias, tokens, self.weight) + tokens @ self.lora_down @ self.lora_up
        return torch.addmm(self.bias, tokens, self.weight + self.delta)


class Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, _HEAD_WIDTH)
        self.output = nn.Linear(_HEAD_WIDTH, 3)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """From (tokens, width): each token's error mass, and its log-probabilities of none, minor, major."""
        logits = self.output(functional.gelu(self.hidden(states)))
        severity_logits = functional.pad(logits[:, 1:] - _SEVERITY_OFFSET, (1, 0))
        return functional.softplus(logits[:, 0] - _MASS_OFFSET), severity_logits.log_softmax(-1)


class CrossEncoder(nn.Module):
    """Its state dictionary holds only what is trained."""

    def __init__(self, settings: NetworkSettings, dropout: float = 0.0) -> None:
        super().__init__()
        self.settings = settings
        self.shape = shape = settings.shape
        self.segment_embeddings = nn.Parameter(torch.zeros(len(SIDES), shape.width))
        self.embedding_norm = nn.LayerNorm(shape.width, shape.epsilon)
        linear = functools.partial(AdaptedLinear, rank=settings.lora_rank)
        self.layers = nn.ModuleList(Layer(shape, linear, dropout) for _ in range(shape.layers))
        self.head = Head(shape.width)
        with settings.open_base_weights() as read, torch.no_grad():

            def read_embeddings(name: str) -> Tensor:
                return torch.from_numpy(read(f"embeddings.{name}")[:]).float()

            positions = read_embeddings("position_embeddings.weight")[FIRST_POSITION:]
            positions = positions + read_embeddings("token_type_embeddings.weight")[:1]
            self.register_buffer("positions", positions, persistent=False)
            self.register_buffer("words", read_embeddings("word_embeddings.weight"), persistent=False)
            for name, parameter in self.embedding_norm.named_parameters():
                parameter.copy_(read_embeddings(f"LayerNorm.{name}"))
            for index, layer in enumerate(self.layers):
                tensors = dict(layer.named_parameters()) | dict(layer.named_buffers())
                for name, value in read_layer(read, index).items():
                    tensors[name].copy_(torch.from_numpy(value))

    def forward(self, sequences: Sequence[IntArray]) -> tuple[Tensor, Tensor]:
        """Return `Head`'s outputs for the tokens of all `sequences`, concatenated."""
        device = self.segment_embeddings.device
        ids, positions, segment_types = torch.from_numpy(np.concatenate(sequences)).to(device).T
        lengths = np.array(list(map(len, sequences)))
        is_token = np.arange(lengths.max()) < lengths[:, None]  # (batch, length)
        mask = torch.from_numpy(is_token).to(device)
        token_indices = torch.from_numpy(np.flatnonzero(is_token)).to(device)
        # A product, not an index: the gradient of an index is accumulated in a nondeterministic order.
        segments = functional.one_hot(segment_types, len(SIDES)).float() @ self.segment_embeddings
        tokens = self.embedding_norm(self.words[ids] + self.positions[positions] + segments)
        for layer in self.layers:
            context = self._apply_attention(layer.query_key_value(tokens), mask, token_indices)
            tokens = layer.apply_feed_forward(tokens, context)
        with torch.autocast(device.type, enabled=False):  # Masses are summed, so they need fp32.
            return self.head(tokens.float())

    def _apply_attention(self, projected: Tensor, mask: Tensor, token_indices: Tensor) -> Tensor:
        """Only attention sees padding; the linear maps, which dominate the time, run on packed tokens."""
        padded = projected.new_zeros(mask.numel(), projected.shape[1]).index_copy(0, token_indices, projected)
        query, key, value = padded.view(*mask.shape, 3, self.shape.heads, -1).permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        return context.transpose(1, 2).reshape(mask.numel(), -1).index_select(0, token_indices)

    @torch.no_grad()
    def export(
        self, directory: Path, calibration_sequences: Sequence[IntArray], storage: Storage
    ) -> dict[str, Any]:
        """Write the trained tensors, the graphs and int8's calibration. Return the manifest's settings."""
        self.eval()
        write_tensors(self._calibrate_layers(calibration_sequences), directory / files.CALIBRATION_FILE)
        state = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        save_weights(state, directory / files.WEIGHTS_FILE, storage)
        export_layer(self.shape, directory / files.get_layer_graph_name("fp32"))
        export_layer(self.shape, directory / files.get_layer_graph_name("int8"), SmoothedInt8Linear)
        example, axes = {"states": torch.zeros(5, self.shape.width)}, {"states": {0: "tokens"}}
        outputs = ["masses", "log_probabilities"]
        export_graph(Head(self.shape.width), example, axes, outputs, directory / files.HEAD_GRAPH_FILE)
        return asdict(self.settings)

    def _calibrate_layers(self, sequences: Sequence[IntArray]) -> Tensors:
        with ExitStack() as stack:
            recordings = [stack.enter_context(record_inputs(layer)) for layer in self.layers]
            self(sequences)
        return {
            f"layers.{index}.{name}": value.astype(np.float32)
            for index, inputs in enumerate(recordings)
            for name, value in summarise_inputs(inputs).items()
        }

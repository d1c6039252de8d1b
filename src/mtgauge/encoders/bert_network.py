"""One BERT layer in PyTorch. Its export, without the weights, is the graph that `bert.Bert` runs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.encoders.bert import Shape
from mtgauge.encoders.bert_layer import BaseLayer
from mtgauge.encoders.export import export_graph
from mtgauge.encoders.smoothing import EXACT_CHANNEL_COUNT

_GELU_MINIMUM = 0.17

LinearFactory = Callable[[int, int, bool], nn.Module]
"""Takes the input width, the output width, and whether the input is GELU's output."""


class Linear(nn.Module):
    def __init__(self, input_width: int, output_width: int, after_gelu: bool = False) -> None:
        super().__init__()
        self.register_buffer("weight", torch.randn(input_width, output_width))
        self.register_buffer("bias", torch.randn(output_width))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens @ self.weight + self.bias


class Int8Linear(nn.Module):
    """For export only. Activations get one scale per token. One scale per batch, as in standard dynamic
    quantisation, is dominated by BERT's outliers and makes a score depend on its batch."""

    def __init__(self, input_width: int, output_width: int, after_gelu: bool = False) -> None:
        super().__init__()
        self.after_gelu = after_gelu
        self.register_buffer("weight", torch.randint(-64, 64, (input_width, output_width), dtype=torch.int8))
        self.register_buffer("scale", torch.rand(output_width))
        self.register_buffer("bias", torch.randn(output_width))

    def forward(self, tokens: Tensor) -> Tensor:  # (tokens, input_width)
        if self.after_gelu:  # Its minimum is -0.17, so nearly all 256 levels can be positive.
            zero_level = 15
            scale = (tokens.amax(-1) / (255 - zero_level)).clamp(min=_GELU_MINIMUM / zero_level)
        else:
            zero_level = 128
            scale = (torch.maximum(tokens.amax(-1), -tokens.amin(-1)) / 127).clamp(min=1e-12)
        zero_point = torch.tensor(zero_level, dtype=torch.uint8)
        levels = torch.onnx.ops.symbolic(
            "QuantizeLinear",
            (tokens, scale, zero_point.expand(tokens.shape[0])),
            {"axis": 0},
            dtype=torch.uint8,
            shape=tokens.shape,
        )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (levels, self.weight, scale[:, None], self.scale, zero_point),
            dtype=torch.float32,
            shape=(tokens.shape[0], self.weight.shape[1]),
            version=1,
        )
        return product + self.bias


class SmoothedInt8Linear(Int8Linear):
    """For export only. `smoothing.quantise_layer` computes its tensors."""

    def __init__(self, input_width: int, output_width: int, after_gelu: bool) -> None:
        super().__init__(input_width, output_width, after_gelu)
        self.register_buffer("gain", torch.rand(input_width))
        self.register_buffer("exact", torch.randperm(input_width)[:EXACT_CHANNEL_COUNT])
        self.register_buffer("exact_weight", torch.randn(EXACT_CHANNEL_COUNT, output_width))
        if not after_gelu:
            self.register_buffer("centre", torch.randn(input_width))

    def forward(self, tokens: Tensor) -> Tensor:
        if not self.after_gelu:
            tokens = tokens - self.centre
        return super().forward(tokens * self.gain) + tokens.index_select(1, self.exact) @ self.exact_weight


class Layer(BaseLayer, nn.Module):
    def __init__(self, shape: Shape, linear: LinearFactory = Linear, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, dropout
        self.query_key_value = linear(shape.width, 3 * shape.width, False)
        self.attention_output = linear(shape.width, shape.width, False)
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.expand = linear(shape.width, shape.inner_width, False)
        self.contract = linear(shape.inner_width, shape.width, True)
        self.output_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.split_heads = partial(torch.split, split_size_or_sections=shape.heads, dim=1)
        self.apply_softmax, self.apply_gelu = partial(torch.softmax, dim=-1), functional.gelu

    def apply_dropout(self, tokens: Tensor) -> Tensor:
        return functional.dropout(tokens, self.dropout) if self.dropout and self.training else tokens


def export_layer(shape: Shape, path: Path, linear: LinearFactory = Linear) -> None:
    """Write the graph that every layer of an encoder of this shape shares."""
    layer = Layer(shape, linear)
    for parameter in layer.parameters():  # The exporter would merge or drop all-ones and all-zeros.
        nn.init.normal_(parameter)
    example = {"states": torch.zeros(2, 3, shape.width)}
    export_graph(layer, example, {"states": {0: "batch", 1: "length"}}, ["output"], path)

"""Measures the inputs of a layer's linear maps, for `smoothing.quantise_layer`."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.bert import Shape
from mtgauge.encoders.bert_layer import BaseLayer
from mtgauge.encoders.bert_weights import LINEAR_NAMES, Tensors
from mtgauge.encoders.smoothing import AFTER_GELU

if TYPE_CHECKING:
    from mtgauge.encoders.bert_network import Layer

LinearInputs = dict[str, list[FloatArray]]
"""For each linear map, the (tokens, inputs) argument of each call."""


@contextmanager
def record_inputs(layer: Layer) -> Iterator[LinearInputs]:
    """Record the calls that the block makes to a PyTorch layer."""
    inputs: LinearInputs = {name: [] for name in LINEAR_NAMES}
    with ExitStack() as hooks:
        for name, calls in inputs.items():
            hook = layer.get_submodule(name).register_forward_pre_hook(
                lambda _, arguments, calls=calls: calls.append(arguments[0].double().numpy(force=True))
            )
            hooks.enter_context(hook)
        yield inputs


class NumpyLayer(BaseLayer):
    """Runs without PyTorch, and records `inputs` in float64, so that every processor quantises alike.

    An exported graph cannot replace it, because ONNX Runtime has no float64 GELU.
    """

    def __init__(self, tensors: Tensors, shape: Shape) -> None:
        self.inputs: LinearInputs = {name: [] for name in LINEAR_NAMES}
        self.heads, self._epsilon = shape.heads, shape.epsilon
        self._tensors = {name: tensor.astype(np.float64) for name, tensor in tensors.items()}
        for name in LINEAR_NAMES:
            setattr(self, name, partial(self._apply_linear, name))
        self.attention_norm = partial(self._apply_norm, "attention_norm")
        self.output_norm = partial(self._apply_norm, "output_norm")
        self.split_heads = lambda heads: np.split(heads, 3, axis=1)
        self.apply_softmax = lambda logits: np.exp(logits - np.logaddexp.reduce(logits, -1, keepdims=True))
        self.apply_gelu = lambda values: values * (1 + np.vectorize(math.erf)(values / math.sqrt(2))) / 2

    def _apply_linear(self, name: str, tokens: FloatArray) -> FloatArray:
        self.inputs[name].append(tokens)
        return tokens @ self._tensors[f"{name}.weight"] + self._tensors[f"{name}.bias"]

    def _apply_norm(self, name: str, tokens: FloatArray) -> FloatArray:
        deviation = np.sqrt(tokens.var(-1, keepdims=True) + self._epsilon)
        normalised = (tokens - tokens.mean(-1, keepdims=True)) / deviation
        return normalised * self._tensors[f"{name}.weight"] + self._tensors[f"{name}.bias"]


def summarise_inputs(inputs: LinearInputs) -> Tensors:
    """Return each channel's mean (`centre`) and its largest absolute deviation from it (`reach`)."""
    statistics: Tensors = {}
    for name, calls in inputs.items():
        tokens = np.concatenate(calls)
        centre = np.zeros_like(tokens[0]) if name == AFTER_GELU else tokens.mean(0)
        statistics |= {f"{name}.centre": centre, f"{name}.reach": np.abs(tokens - centre).max(0)}
    return statistics

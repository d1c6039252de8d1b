"""The shipped graphs and the NumPy calibration pass, against the layer's PyTorch definition."""

import numpy as np
import pytest
import torch

from mtgauge.encoders.bert import Shape
from mtgauge.encoders.bert_network import Layer
from mtgauge.encoders.calibration import NumpyLayer, record_inputs, summarise_inputs
from mtgauge.encoders.layer_graphs import SHIPPED_DIRECTORY, locate_layer_graph
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.encoders.smoothing import quantise_layer


@pytest.mark.parametrize("shape", [Shape(1, 768, 3072, 12, 1e-5), Shape(1, 1024, 4096, 16, 1e-5)])
def test_xlm_roberta_layers_match_pytorch(shape):
    torch.manual_seed(0)
    layer = Layer(shape).double().requires_grad_(False)
    for name, tensor in layer.state_dict().items():
        tensor.normal_(std=1 if "norm" in name else 0.03)
    tensors = {name: tensor.numpy() for name, tensor in layer.state_dict().items()}
    sequences = [torch.randn(length, shape.width, dtype=torch.float64) for length in (9, 4)]
    with record_inputs(layer) as expected_inputs:
        expected = np.vstack([layer(sequence[None])[0] for sequence in sequences])

    numpy_layer = NumpyLayer(tensors, shape)
    outputs = [numpy_layer.forward(sequence[None].numpy())[0] for sequence in sequences]
    np.testing.assert_allclose(np.vstack(outputs), expected, atol=1e-12)
    statistics = summarise_inputs(numpy_layer.inputs)
    for name, values in summarise_inputs(expected_inputs).items():
        np.testing.assert_allclose(statistics[name], values, atol=1e-12)

    for kind, weights, tolerance in (
        ("fp32", {name: tensor.astype(np.float32) for name, tensor in tensors.items()}, 1e-6),
        ("smoothed-int8", quantise_layer(tensors, statistics), 0.03),
    ):
        path = locate_layer_graph(shape, kind)
        assert path.parent == SHIPPED_DIRECTORY
        graph = Graph(
            path.read_bytes(), {name: np.ascontiguousarray(value) for name, value in weights.items()}
        )
        [states] = graph(states=sequences[0][None].float().numpy())
        assert np.abs(states[0] - expected[:9]).mean() < tolerance

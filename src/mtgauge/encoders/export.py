"""Exports a PyTorch network as an ONNX graph whose weights stay in their safetensors file."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import onnxscript.optimizer
import torch

_OPSET = 20


def export_graph(
    network: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    dynamic_axes: Mapping[str, Mapping[int, str]],
    outputs: Sequence[str],
    path: Path,
) -> None:
    """`onnx_graph.Graph` runs the result, given the tensors of the network's `state_dict`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            kwargs=dict(example),
            dynamic_shapes={name: dict(dynamic_axes.get(name, {})) for name in example},
            output_names=list(outputs),
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
    weight_names = set(network.state_dict())
    # Folding would copy a weight into the graph, where other weights could no longer replace it.
    onnxscript.optimizer.fold_constants(
        program.model,
        should_fold=lambda node: (
            False if any(value and value.name in weight_names for value in node.inputs) else None
        ),
    )
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    for tensor in model.graph.initializer:
        if tensor.name in weight_names:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    graph = model.graph
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    # These hold stack traces, with the exporting machine's paths.
    for message in (model, graph, *graph.node, *values):
        message.ClearField("metadata_props")
    path.write_bytes(model.SerializeToString())

"""Runs an exported graph with a given set of weights."""

from collections.abc import Mapping
from typing import Any

import onnxruntime
from numpy.typing import NDArray

onnxruntime.disable_telemetry_events()  # For builds that ignore the variable that `mtgauge` sets.
# One arena for all graphs: one per layer multiplies the activations' memory, and without one page faults
# take a fifth of the time.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


class Graph:
    """Single-threaded and thread-safe. One call per core is faster than splitting each matrix product
    between cores, and the sums do not depend on the core count."""

    def __init__(self, graph: bytes, weights: Mapping[str, NDArray[Any]]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(weight) for weight in weights.values()]
        options.add_external_initializers(list(weights), values)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._session.run(None, inputs)

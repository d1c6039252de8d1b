"""Runs an encoder on every core, in batches that need no padding."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mtgauge.parallel import map_in_parallel
from mtgauge.progress import track_progress

BATCH_TOKENS = 256
"""Large enough to amortise reading a layer's weights, and small enough for activations to stay in cache."""
GPU_BATCH_TOKENS = 8192


def map_sequences[Result](
    function: Callable[[NDArray[np.int64]], Iterable[Result]],
    sequences: Sequence[Sequence[int] | NDArray[np.int64]],
    description: str,
    batch_tokens: int = BATCH_TOKENS,
) -> list[Result]:
    """Apply `function` to (batch, length) arrays of token ids; return its results in the order given.

    A sequence may also be a (length, fields) array, which gives batches of (batch, length, fields).

    Padding changes the order of floating-point sums, and int8 rounding amplifies that until a score
    depends on its batch. So a batch holds sequences of exactly one length.
    """
    indices_by_length = defaultdict(list)
    for index, sequence in enumerate(sequences):
        indices_by_length[len(sequence)].append(index)
    batches = []
    for length, indices in sorted(indices_by_length.items(), reverse=True):
        batch_size = max(1, batch_tokens // length)
        batches += [indices[start : start + batch_size] for start in range(0, len(indices), batch_size)]

    def run_batch(batch: list[int]) -> list[Result]:
        return list(function(np.array([sequences[index] for index in batch], np.int64)))

    results: dict[int, Result] = {}
    with track_progress(description, sum(map(len, sequences))) as advance:
        for batch, outputs in zip(batches, map_in_parallel(run_batch, batches), strict=True):
            results.update(zip(batch, outputs, strict=True))
            advance(len(batch) * len(sequences[batch[0]]))
    return [results[index] for index in range(len(sequences))]

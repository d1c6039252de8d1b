"""Fits `alignment.Views` to a sample of sources and their translations."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
import torch

from mtgauge.encoders.bert import States
from mtgauge.models.aligned.alignment import MEANING, Views
from mtgauge.models.aligned.examples import CONTENT, Array

_RIDGE = 0.3


def fit_views(views: Views, pairs: Sequence[tuple[States, States]]) -> None:
    """Each pair holds the (tokens, 2, width) states of a text and its translation."""
    tokens = np.concatenate([states for pair in pairs for states in pair])
    mean, deviation = tokens.mean(0, dtype=np.float64).astype(np.float32), tokens.std(0)
    tokens -= mean
    tokens /= deviation
    flat = tokens.reshape(len(tokens), -1)
    variances, components = _compute_top_eigenpairs(flat.T @ flat / len(flat), None, CONTENT)
    deep_states = [tuple((states[:, 1] - mean[1]) / deviation[1] for states in pair) for pair in pairs]
    matched = [_select_mutual_neighbours(*pair) for pair in deep_states]
    anchors, translations = map(np.concatenate, zip(*matched, strict=True))
    # The directions in which words differ from each other most and from their translations least.
    means, differences = (anchors + translations) / 2, (anchors - translations) / np.float32(np.sqrt(2))
    noise = differences.T @ differences / len(anchors) + _RIDGE * np.eye(anchors.shape[1])
    _, meaning = _compute_top_eigenpairs(means.T @ means / len(anchors), noise, MEANING)
    components = components / np.sqrt(variances)
    fitted = {"mean": mean, "spread": deviation, "meaning": meaning, "components": components}
    views.load_state_dict({name: torch.from_numpy(value) for name, value in fitted.items()})


def _select_mutual_neighbours(anchor_states: States, translation_states: States) -> tuple[States, States]:
    """Return the states of the token pairs that are mutual nearest neighbours."""
    norms = np.outer(np.linalg.norm(anchor_states, axis=1), np.linalg.norm(translation_states, axis=1))
    similarity = anchor_states @ translation_states.T / norms
    nearest = similarity.argmax(1)
    is_mutual = similarity.argmax(0)[nearest] == np.arange(len(anchor_states))
    return anchor_states[is_mutual], translation_states[nearest[is_mutual]]


def _compute_top_eigenpairs(matrix: Array, metric: Array | None, pair_count: int) -> tuple[States, States]:
    """Return the largest eigenvalues and their vectors. Values are clamped for rank-deficient samples."""
    size = len(matrix)
    values, vectors = scipy.linalg.eigh(matrix, metric, subset_by_index=[size - pair_count, size - 1])
    return np.maximum(values[::-1], 0.1).astype(np.float32), vectors[:, ::-1].astype(np.float32, order="C")

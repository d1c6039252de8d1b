# cython: infer_types=True, initializedcheck=False
"""Evaluates py3langid's model in compiled code. Its own loops would take most of the time of `check`."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, log1p, sqrt


@cython.cclass
class Classifier:
    """An automaton finds a text's byte n-grams, and each class sums their weights.

    The methods never release the GIL, so threads can share the buffers.
    """

    _weights: cython.float[:, ::1]  # (feature, class)
    _priors: cython.float[::1]
    _transitions: cython.uint[::1]  # (row, byte), flattened
    _rows: cython.uint[::1]  # By state.
    _features: cython.int[::1]  # By state; -1 for none.
    _counts: cython.int[::1]  # By feature; zero between calls.
    _found: cython.int[::1]
    _scores: cython.float[::1]  # By class.
    _sums: cython.float[::1]  # By pool.

    def __init__(self, weights: Any, priors: Any, transitions: Any, rows: Any, features: Any) -> None:
        self._weights, self._priors = np.asarray(weights, np.float32), np.asarray(priors, np.float32)
        self._transitions, self._rows = np.asarray(transitions, np.uint32), np.asarray(rows, np.uint32)
        self._features = np.asarray(features, np.int32)
        self._counts, self._found = np.zeros((2, len(weights)), np.int32)
        self._scores, self._sums = np.zeros((2, len(priors) + 2), np.float32)

    def find_best_class(self, text: bytes) -> int:
        return self._compute_scores(text)

    def compare_pools(self, text: bytes, pools: bytes) -> tuple[float, float]:
        """Return the probability of pool 0, and the highest of those from 2 on. `pools` is by class."""
        best_score: cython.float = self._scores[self._compute_scores(text)]
        # The temperature keeps the probabilities calibrated across lengths.
        scale: cython.double = 1 / sqrt(max(1, len(text)))
        total: cython.double = 0
        best_other: cython.double = 0
        self._sums[:] = 0
        for column in range(len(pools)):
            pool: cython.uchar = pools[column]
            likelihood: cython.double = exp((self._scores[column] - best_score) * scale)
            self._sums[pool] += likelihood
            total += likelihood
            if pool >= 2:
                best_other = max(best_other, self._sums[pool])
        return self._sums[0] / total, best_other / total

    @cython.cfunc
    def _compute_scores(self, text: bytes) -> cython.Py_ssize_t:
        """Store each class's log probability in `_scores`, and return the best class."""
        found_count: cython.Py_ssize_t = self._count_features(text)
        class_count: cython.Py_ssize_t = self._priors.shape[0]
        for column in range(class_count):
            self._scores[column] = self._priors[column] if found_count else 0
        for index in range(found_count):
            feature: cython.int = self._found[index]
            factor: cython.float = log1p(self._counts[feature])
            self._counts[feature] = 0
            for column in range(class_count):
                self._scores[column] += factor * self._weights[feature, column]
        best: cython.Py_ssize_t = 0
        for column in range(class_count):
            if self._scores[column] > self._scores[best]:
                best = column
        return best

    @cython.cfunc
    def _count_features(self, text: bytes) -> cython.Py_ssize_t:
        """Store the distinct features in `_found` and their counts in `_counts`, and return their number."""
        byte: cython.uchar
        state: cython.uint = 0
        found_count: cython.Py_ssize_t = 0
        for byte in text:
            state = self._transitions[self._rows[state] * 256 + byte]
            feature: cython.int = self._features[state]
            if feature >= 0:
                if self._counts[feature] == 0:
                    self._found[found_count] = feature
                    found_count += 1
                self._counts[feature] += 1
        return found_count

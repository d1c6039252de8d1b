"""A metric that tests can pause, in a module that the server's worker processes can import."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mtgauge.errors import ModelError, UnsupportedTextError
from mtgauge.metrics.base import MeanMetric
from mtgauge.progress import track_progress


@dataclass(frozen=True)
class Gate:
    """Its state is in files, which processes share."""

    directory: Path
    uses_encoder: bool

    def open(self):
        (self.directory / "open").touch()

    def close(self):
        for name in ("open", "batches"):
            (self.directory / name).unlink(missing_ok=True)

    def list_batches(self):
        """Return the hypotheses of each batch that has started since `close`."""
        path = self.directory / "batches"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


class GatedMetric(MeanMetric):
    """Scores a hypothesis by its length, once the gate (its options) is open."""

    @property
    def uses_encoder(self):
        return self.options.uses_encoder

    def load_models(self):
        logging.getLogger("mtgauge.gated").warning("Loading in process %d", os.getpid())

    def find_unscorable_rows(self, segments):
        return {row: "it is a question" for row, texts in enumerate(segments.references) if texts == ("?",)}

    def compute_scores(self, segments):
        with (self.options.directory / "batches").open("a") as file:
            file.write(" ".join(segments.hypotheses) + "\n")
        deadline = time.monotonic() + 60
        with track_progress("Waiting", None) as advance:
            while not (self.options.directory / "open").exists():
                assert time.monotonic() < deadline
                advance(0)
                time.sleep(0.005)
        if "unreadable" in segments.hypotheses:
            raise UnsupportedTextError("cannot read it")
        if "fatal" in segments.hypotheses:
            raise ModelError("the model is missing")
        if "crash" in segments.hypotheses:
            os._exit(9)
        return np.array([len(text) for text in segments.hypotheses], dtype=float)

"""Precomputes the head's examples from rows of text, with the graphs that scoring uses."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mtgauge.encoders.bert import States
from mtgauge.encoders.labse import Labse
from mtgauge.errors import InputError
from mtgauge.models.aligned.examples import Array, Example, Row, Stage, build_examples, select_anchor
from mtgauge.models.aligned.texts import read_texts
from mtgauge.models.scripts import LABSE, require_readable
from mtgauge.parallel import map_in_parallel
from mtgauge.progress import track_progress
from mtgauge.training.aligned.store import StateStore

_VIEW_PAIRS = 1500


class Features:
    def __init__(self, rows: Sequence[Row], layers: Sequence[int], cache_directory: Path) -> None:
        require_readable(rows, LABSE)
        labse = Labse.get_shared()
        self.texts = read_texts(labse, (string for row in rows for string in row))
        for row in rows:
            if not (self.texts[row[0]] and self.texts[select_anchor(row, self.texts)]):
                raise InputError(
                    f"the translation {row[0][:60]!r} has no words, or neither a source nor a reference. "
                    "Complete its row or remove it."
                )
        self.rows = list(dict.fromkeys(rows))
        self._store = StateStore(labse, layers, cache_directory)
        encoded = {string for row in self.rows for string in (row[0], select_anchor(row, self.texts))}
        self._store.add_sentences(sentence for string in encoded for sentence in self.texts[string].sentences)

    def load_states(self, string: str) -> States:
        return self._store.load_states(self.texts[string].sentences)

    def sample_translation_states(self, rows: Sequence[Row], seed: int) -> list[tuple[States, States]]:
        """Sample distinct anchors, each with a translation. Sources are preferred to references."""
        pairs = {source: text for text, reference, source in rows if not self.texts[reference]}
        pairs = pairs or {reference: text for text, reference, _ in rows}
        sample = random.Random(seed).sample(list(pairs.items()), min(len(pairs), _VIEW_PAIRS))
        return [(self.load_states(first), self.load_states(second)) for first, second in sample]

    def build_examples(self, views: Stage, aligner: Stage) -> dict[Row, Example]:
        """Return the examples in fp16, since those of a large run take gigabytes."""
        groups = defaultdict(list)
        for row in self.rows:
            groups[row[2] or row[1]].append(row)

        def compute_views(string: str) -> Array:
            return views(states=self.load_states(string))[0]

        def build_group(group: list[Row]) -> dict[Row, Example]:
            return build_examples(aligner, self.texts, compute_views, group, np.float16)

        examples: dict[Row, Example] = {}
        with track_progress("Aligning", len(self.rows)) as advance:
            for group_examples in map_in_parallel(build_group, groups.values()):
                examples |= group_examples
                advance(len(group_examples))
        return examples

"""The human judgements of one data set and language pair, and scores aggregated at each level."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from mtgauge.agreement.row_scores import RowScores
from mtgauge.data.arrays import BoolArray, FloatArray, IndexArray
from mtgauge.stats.arrays import encode_labels, sum_by_unit

Level = Literal["sentence", "document", "system"]

LEVEL_COLUMNS = {"sentence": ["system", "segment"], "document": ["system", "doc"], "system": ["system"]}


class LevelTotals(NamedTuple):
    """One entry per sentence, document or system, sorted by system."""

    first_rows: IndexArray
    row_counts: IndexArray
    totals: FloatArray


@dataclass(frozen=True, slots=True)
class JudgementSet:
    """Every array has one entry per judged translation."""

    frame: pl.DataFrame
    human_scores: RowScores
    segments: IndexArray
    systems: IndexArray
    documents: IndexArray
    """-1 where unknown."""
    segment_documents: list[str | None]
    """Each segment's document. `select_rows` retains it, so that subsets can share their resamples."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, sign: int) -> JudgementSet:
        """`sign` is -1 where a lower human score is better."""

        def encode_column(column: pl.Series) -> IndexArray:
            return column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy().astype(np.intp) - 1

        documents = frame["doc"].cast(pl.String).replace("", None)
        segments = encode_labels(encode_column(frame["segment"]))
        return cls(
            frame,
            RowScores.from_values(frame["score"].cast(pl.Float64).to_numpy(), sign),
            segments,
            encode_column(frame["system"]),
            encode_column(documents),
            documents.gather(np.unique(segments, return_index=True)[1]).to_list(),
        )

    def select_rows(self, mask: BoolArray) -> JudgementSet:
        return replace(
            self,
            frame=self.frame.filter(mask),
            human_scores=self.human_scores.select_rows(mask),
            segments=self.segments[mask],
            systems=self.systems[mask],
            documents=self.documents[mask],
        )

    def find_shared_rows(self) -> BoolArray:
        """Return the mask of the rows whose segment every system translated."""
        first_rows = np.unique(self._pair_with_system(self.segments), return_index=True)[1]
        return np.bincount(self.segments[first_rows])[self.segments] == len(np.unique(self.systems))

    def find_comparable_rows(self) -> BoolArray:
        """Return the mask of the rows that a system's score is computed on: the shared ones, if any."""
        is_shared = self.find_shared_rows()
        return is_shared if is_shared.any() else ~is_shared

    def sum_by_level(self, level: Level, values: FloatArray) -> LevelTotals:
        """Sum `values`, (rows, k), within each system's sentences, documents or comparable rows.

        Several judgements of one translation are averaged first, so that they count as one.
        """
        _, first_rows, sentences, row_counts = np.unique(
            self._pair_with_system(self.segments), return_index=True, return_inverse=True, return_counts=True
        )
        means = sum_by_unit(values, sentences, len(first_rows)) / row_counts[:, None]
        if level == "sentence":
            return LevelTotals(first_rows, row_counts, means)
        row_mask = self.documents >= 0 if level == "document" else self.find_comparable_rows()
        is_included = row_mask[first_rows]
        first_rows = first_rows[is_included]
        keys = self._pair_with_system(self.documents) if level == "document" else self.systems
        _, first_sentences, items = np.unique(keys[first_rows], return_index=True, return_inverse=True)
        totals = sum_by_unit(np.column_stack([row_counts, means])[is_included], items, len(first_sentences))
        return LevelTotals(first_rows[first_sentences], totals[:, 0].astype(np.intp), totals[:, 1:])

    def compute_level_scores(self, level: Level, column: RowScores) -> FloatArray:
        """Return the score of each item of `sum_by_level`."""
        if level == "sentence":
            return self.sum_by_level(level, column.values[:, None]).totals[:, 0]
        return column.aggregate_statistics(self.sum_by_level(level, column.statistics).totals)

    def _pair_with_system(self, labels: IndexArray) -> IndexArray:
        """Return a key that sorts by system, then by label."""
        return self.systems * (labels.max(initial=0) + 2) + labels

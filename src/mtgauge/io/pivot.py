"""A table as an input with one line per segment."""

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, batched, pairwise
from typing import Any

import polars as pl

from mtgauge.data.segments import InlineCodes
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.io.aligned import Extent
from mtgauge.io.columns import normalise_column_name
from mtgauge.io.join import Join, join_rows
from mtgauge.io.language_pairs import select_pair
from mtgauge.io.raw import make_empty_error
from mtgauge.io.score_columns import has_score_columns, iterate_stored_scores
from mtgauge.io.segments import build_keys, number_segments
from mtgauge.io.translation_table import (
    HYPOTHESES,
    INLINE_CODES,
    KEY,
    SYSTEM_PREFIX,
    TEXTS,
    TranslationTable,
)

_GATHER_BYTES = 2**23
"""The text to collect in one pass over the batches of a table that has a row per translation."""
_REFERENCE_BYTES = 8
"""The memory of an empty reference."""

Line = tuple[Any, ...]
"""A segment's approximate size in bytes, its values for `_shared_names`, a hypothesis per system, and
each system's stored scores if the table has any."""


def skip_test_suites(
    tables: Sequence[TranslationTable], text_extents: Sequence[Extent]
) -> Sequence[TranslationTable]:
    """Remove WMT's test suites from `tables` if the inputs differ in length.

    Submissions translate them, but files of references usually lack them.
    """
    if not (docs := list(frozenset[str]().union(*(table.test_suite_docs for table in tables)))):
        return tables
    keys = (build_keys(table.read_frame()) for table in tables)
    lengths = {number_segments(frame).n_unique() if "system" in frame else len(frame) for frame in keys}
    if len(lengths) == 1 and all(
        extent.last_filled_line <= max(lengths) <= extent.line_count for extent in text_extents
    ):
        return tables
    is_test_suite = pl.col("doc").is_in(docs)
    return [
        table.skip_rows(is_test_suite, "in a test suite") if "doc" in table.columns else table
        for table in tables
    ]


class TableInput:
    """An `Input`. Without a `system` column each row is a segment; with one, rows are joined by segment."""

    def __init__(self, table: TranslationTable, lang: str | None, labels: Sequence[str]) -> None:
        if len(pairs := list(table.find_pairs())) > 1:
            pairs = [select_pair(table.log.location, pairs, lang)]
            table = table.select_pairs(pairs)
        if not lang:
            table.check_pairs()
        columns = table.columns
        self._lang = pairs[0] if pairs else None
        self._hypothesis_names = table.batches[0].select(HYPOTHESES).columns
        self.system_names = [name.removeprefix(SYSTEM_PREFIX) for name in self._hypothesis_names]
        # Other columns may hold personal data, and would be embedded in the report.
        label_keys = {"doc", "domain", *map(normalise_column_name, labels)}
        self.label_names = [
            name for name in columns if normalise_column_name(name) in label_keys and name[:2] != "__"
        ]
        self._has_system_column = "system" in columns and "hypothesis" in columns
        if self._has_system_column:
            table = table.skip_rows(pl.col("system").is_null(), "no translation")
        self._table = table
        self._join: Join | None = None
        self._has_scores = has_score_columns(table)
        if self._has_scores and len(self._hypothesis_names) > 1:
            raise InputError(
                f"{table.log.location} has a column per system, so a column of scores belongs to none. "
                "Give a row per translation with a system column, or give the scores as -m file:PATH."
            )
        if not (line_count := table.count_rows()):
            raise make_empty_error(table.log.location)
        if self._has_system_column or ("rater" in columns and len(self._hypothesis_names) > 1):
            join = join_rows(table, self.label_names)
            self._join, self.label_names = join, join.label_names
            line_count = len(join.row_indices) // len(join.system_names)
            if self._has_system_column:
                self.system_names = join.system_names
        self._notices = table.log.build_notices()
        self.extent: Extent | None = Extent(line_count, line_count)
        self._shared_names = [name for name in ("source", "references", INLINE_CODES, KEY) if name in columns]
        self._max_reference_count = 0
        if "references" in columns:
            counts = (batch.select(pl.col("references").list.len().max()).item() for batch in table.batches)
            self._max_reference_count = max(count or 1 for count in counts)

    def _convert_rows(self, batch: pl.DataFrame) -> Iterator[Line]:
        sizes = [TEXTS.str.len_bytes()]
        if "references" in batch:
            references = pl.col("references").list
            sizes += [references.join("").str.len_bytes(), references.len() * _REFERENCE_BYTES]
        columns = [
            batch.with_columns(__size=pl.sum_horizontal(0, *sizes))["__size"],
            *(batch[name] for name in self._shared_names),
            *(batch[name].cast(pl.String).fill_null("").str.strip_chars() for name in self.label_names),
            *(batch[name].fill_null("") for name in self._hypothesis_names),
        ]
        return zip(*(column.to_list() for column in columns), strict=True)

    def iterate_lines(self) -> Iterator[Line]:
        if not self._has_scores:
            return self._iterate_texts()
        scores = batched(
            iterate_stored_scores(self._table, self._join), len(self.system_names) or 1, strict=True
        )
        return ((*line, line_scores) for line, line_scores in zip(self._iterate_texts(), scores, strict=True))

    def _iterate_texts(self) -> Iterator[Line]:
        batches = self._table.batches
        if self._join is None:
            for batch in batches:
                yield from self._convert_rows(batch)
            return
        bounds = list(pairwise(accumulate(map(len, batches), initial=0)))
        row_bytes = sum(batch.estimated_size() for batch in batches) / bounds[-1][1]
        rows_per_segment = len(self.system_names) if self._has_system_column else 1
        step = (int(_GATHER_BYTES / (row_bytes + 200) / rows_per_segment) + 1) * rows_per_segment
        for start in range(0, len(self._join.row_indices), step):
            indices = self._join.row_indices.slice(start, step)
            rows: dict[int, Line] = {}
            for batch_index, (first, end) in enumerate(bounds):
                if len(members := indices.filter(indices.is_between(first, end, closed="left"))):
                    batch = batches[batch_index][members - first]
                    rows.update(zip(members, self._convert_rows(batch), strict=True))
            ordered_rows = [rows[index] for index in indices]
            for offset in range(0, len(ordered_rows), rows_per_segment):
                (size, *values), *others = ordered_rows[offset : offset + rows_per_segment]
                hypotheses = [row[-1] for row in others]
                yield size + sum(map(len, hypotheses)), *values, *hypotheses

    def measure_lines(self, lines: Sequence[Line]) -> int:
        return sum(line[0] for line in lines)

    def build_test_set(self, lines: Sequence[Line], name: str) -> TestSet:
        _, *columns = map(list, zip(*lines, strict=True))
        shared = {shared_name: columns.pop(0) for shared_name in self._shared_names}
        labels = {label_name: columns.pop(0) for label_name in self.label_names}
        scores = list(zip(*columns.pop(), strict=True)) if self._has_scores else []
        names = [name] if len(columns) == 1 and not self._has_system_column else self.system_names
        references = [tuple(texts or [""]) for texts in shared.get("references", ())]
        codes = [
            InlineCodes(*map(tuple, json.loads(cell))) if cell else None
            for cell in shared.get(INLINE_CODES, ())
        ]
        return TestSet(
            dict(zip(names, columns, strict=True)),
            references=references or None,
            sources=shared.get("source"),
            labels=labels,
            lang=self._lang,
            reference_names=self._table.reference_names,
            notices=self._notices,
            inline_codes={name: codes} if codes else {},
            max_reference_count=self._max_reference_count,
            keys=shared.get(KEY),
            stored_scores=dict(zip(names, scores, strict=False)),
        )

"""`--segments` in a data format: a row per segment and system, with its texts, scores and findings."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from mtgauge.data.findings import SEVERITIES, Finding
from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.scores import index_by_heading
from mtgauge.report.table import Cell, Number, Structured, Table
from mtgauge.scoring import Evaluation

_MAX_LINES_IN_MEMORY = 100_000


class SpooledTestSet:
    """A `TestSetStream` in a temporary file, so that it can be read repeatedly in bounded memory."""

    def __init__(self, test_set: TestSetStream) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as this object.
        weakref.finalize(self, self._file.close)
        self.size, byte_counts = 0, []
        for chunk in test_set.iterate_chunks():
            byte_counts.append(self._file.write(pickle.dumps(chunk)))
            self.size += chunk.size
        self._offsets = list(accumulate(byte_counts, initial=0))

    def iterate_chunks(self) -> Iterator[TestSet]:
        for start, end in pairwise(self._offsets):
            self._file.seek(start)
            yield pickle.loads(self._file.read(end - start))

    def read_all(self) -> TestSet:
        raise TypeError("a SpooledTestSet is read only in chunks. Call read_all before retain_texts.")


type RetainedTexts = TestSet | SpooledTestSet


class ExportPart(NamedTuple):
    evaluation: Evaluation
    texts: RetainedTexts
    lp: str | None = None
    """The language pair as the user stated it. By default, that of the files."""


def retain_texts(test_set: TestSetStream) -> RetainedTexts:
    """Return `test_set` in a form that can be scored and then exported."""
    if isinstance(test_set, TestSet) or (test_set.size is not None and test_set.size <= _MAX_LINES_IN_MEMORY):
        return test_set.read_all()
    return SpooledTestSet(test_set)


def check_workbook_limits(*test_sets: RetainedTexts) -> None:
    """Refuse, before any scoring, an export that a workbook cannot hold."""
    from mtgauge.report import workbook

    row_count = 0
    for texts in test_sets:
        for line_offset, chunk in _iterate_chunks(texts):
            workbook.check_row_count(row_count := row_count + chunk.size * len(chunk.systems))
            references = [max(line, key=len, default="") for line in chunk.references or ()]
            for column in (chunk.sources or (), references, *chunk.systems.values()):
                for line, text in enumerate(column, line_offset + 1):
                    if 2 * len(text) > workbook.MAX_CELL_LENGTH:
                        workbook.check_cell_length(text, f"a text of segment {line}")


def build_export_table(parts: Sequence[ExportPart], notes: Sequence[str] = ()) -> Table:
    """Return the rows by part, system and line. `system`, `line` and the scores are the first columns."""
    metric_specs = {spec.key: spec for part in parts for spec in part.evaluation.metrics}
    headings = index_by_heading(list(metric_specs.values()))
    first_chunks = [next(_iterate_chunks(part.texts))[1] for part in parts]
    parts = [part._replace(lp=part.lp or chunk.lang) for part, chunk in zip(parts, first_chunks, strict=True)]
    columns = ExportColumns.from_test_sets(first_chunks, any(part.lp for part in parts), list(headings))
    rows = chain.from_iterable(_iterate_rows(part, list(headings.values()), columns) for part in parts)
    return Table(["system", "line", *headings, *columns.header], rows, notes, columns.header)


class ExportColumns(NamedTuple):
    """The columns after the scores, in the command line's exports and in the report page's."""

    header: list[str]
    has_lp: bool
    label_names: list[str]
    """The first is `doc`."""
    reference_count: int

    @classmethod
    def from_test_sets(
        cls, test_sets: Sequence[TestSet], has_lp: bool, headings: Sequence[str]
    ) -> ExportColumns:
        label_names = list(dict.fromkeys(chain(["doc"], *(test_set.labels for test_set in test_sets))))
        reference_count = max(1, *(test_set.reference_count for test_set in test_sets))
        references = ["reference", *(f"reference {number}" for number in range(2, reference_count + 1))]
        before = [*(["lp"] if has_lp else []), "key", "document"]
        after = ["source", *references, "hypothesis", "severity", "findings"]
        reserved_names = {"system", "line", *headings, *before, *after}
        labels = [f"{name} label" if name in reserved_names else name for name in label_names[1:]]
        return cls([*before, *labels, *after], has_lp, label_names, reference_count)


def _iterate_chunks(texts: RetainedTexts) -> Iterator[tuple[int, TestSet]]:
    """Yield each chunk with the number of lines before it. A test set in memory is one chunk."""
    line_offset = 0
    for chunk in [texts] if isinstance(texts, TestSet) else texts.iterate_chunks():
        yield line_offset, chunk
        line_offset += chunk.size


def _iterate_rows(
    part: ExportPart, metric_specs: Sequence[MetricSpec], columns: ExportColumns
) -> Iterator[list[Cell]]:
    from mtgauge.checks import list_findings

    for system in part.evaluation.systems:
        scores = [(system.get(spec.key), spec.metric.decimals) for spec in metric_specs]
        for line_offset, chunk in _iterate_chunks(part.texts):
            hypotheses = chunk.systems[system.name]
            chunk = replace(chunk, systems={system.name: hypotheses})
            for index, findings in enumerate(list_findings(chunk, part.evaluation.config)[system.name]):
                line = line_offset + index
                references = chunk.references[index] if chunk.references else ()
                yield [
                    system.name,
                    line + 1,
                    *(
                        Number(result.segment_scores[line], decimals) if result else None
                        for result, decimals in scores
                    ),
                    *([part.lp] if columns.has_lp else []),
                    chunk.keys[index] or None if chunk.keys else None,
                    *(
                        chunk.labels[name][index] or None if name in chunk.labels else None
                        for name in columns.label_names
                    ),
                    chunk.sources[index] if chunk.sources else None,
                    *references,
                    *[None] * (columns.reference_count - len(references)),
                    hypotheses[index],
                    max((finding.severity for finding in findings), key=SEVERITIES.index, default=None),
                    Structured("; ".join(map(format_finding, findings)), list(map(asdict, findings))),
                ]


def format_finding(finding: Finding) -> str:
    return f"{finding.severity} {finding.kind}: {finding.message}"

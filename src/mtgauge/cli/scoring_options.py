"""The options and the steps that `score` and `compare` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, cast

from cyclopts import Parameter

from mtgauge.cli.options import Html, Inputs, Metrics, Output, OutputFormat, Ray, ResultFormat, open_executor
from mtgauge.cli.output import check_outputs, choose_format, write_json, write_output, write_tables
from mtgauge.cli.stored_scores import MetricEntries
from mtgauge.cli.terminal import print_message
from mtgauge.cli.thresholds import FailUnder, parse_thresholds
from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.errors import OptionError
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report import multi_scores
from mtgauge.report.table import DATA_FORMATS, Table
from mtgauge.scoring import MultiEvaluation, score_test_sets
from mtgauge.scoring.accumulator import Retention
from mtgauge.scoring.breakdown import find_label_values
from mtgauge.significance.results import MultiComparison

_SEGMENTS_HELP = (
    "Give each segment's score too; in TSV, CSV, JSON Lines or xlsx, with its texts and findings."
)
_BY_HELP = "Break the scores down by document, domain or any column of a table."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    inputs: Inputs = Inputs()  # noqa: RUF009  Inputs is frozen.
    metrics: Metrics = None
    lower_is_better: Annotated[
        tuple[str, ...], Parameter(help="A column or file:PATH in -m that holds error counts or penalties.")
    ] = ()
    segments: Annotated[bool, Parameter(negative=(), help=_SEGMENTS_HELP)] = False
    by: Annotated[str | None, Parameter(help=_BY_HELP)] = None
    format: OutputFormat = None
    output: Output = None
    html: Html = None
    fail_under: FailUnder = ()
    ray: Ray = None

    @property
    def result_format(self) -> ResultFormat:
        return choose_format(self.format, self.output)

    @property
    def exports_segments(self) -> bool:
        return self.segments and self.result_format in DATA_FORMATS

    @cached_property
    def _entries(self) -> MetricEntries:
        return MetricEntries(self.metrics)

    def resolve_metrics(self, test_sets: Mapping[str, TestSetStream]) -> list[MetricSpec] | None:
        """Return the metrics of -m, or None for the defaults."""
        return self._entries.resolve_metrics(test_sets.values(), self.lower_is_better) or None

    def open_test_sets(self, hypotheses: Sequence[str], *, needs_texts: bool) -> dict[str, TestSetStream]:
        """Validate the metrics, thresholds and outputs first, since reading may be slow."""
        if self.result_format in DATA_FORMATS and self.segments and self.by:
            raise OptionError(
                f"-f {self.result_format} holds one table. Omit --by or --segments, or use -f json."
            )
        entries, inputs = self._entries, self.inputs
        parse_thresholds(self.fail_under, self.metrics)
        paths = [*inputs.list_paths(hypotheses), *entries.paths.values()]
        check_outputs(paths, self.output, self.html, metrics=self.metrics)
        test_sets = inputs.open_test_sets(hypotheses, self.by, list(entries.column_patterns.values()))
        if needs_texts or self.html or self.by or entries.stored:
            texts = {lp: test_set.read_all() for lp, test_set in test_sets.items()}
            self._check_texts(texts)
            test_sets |= entries.attach_files(
                texts, 0 if inputs.systems else len(hypotheses), inputs.reading.encoding
            )
        if self.exports_segments:
            from mtgauge.report import segment_export

            retained = {lp: segment_export.retain_texts(test_set) for lp, test_set in test_sets.items()}
            if self.result_format == "xlsx":
                segment_export.check_workbook_limits(*retained.values())
            test_sets |= retained
        return test_sets

    def _check_texts(self, test_sets: Mapping[str, TestSet]) -> None:
        if self.by:
            find_label_values(test_sets, self.by)
        if self.html:
            from mtgauge.report.html.pages import check_report_size

            check_report_size(*test_sets.values())

    def score_test_sets(self, test_sets: Mapping[str, TestSetStream], *, needs_rows: bool) -> MultiEvaluation:
        needs_rows = needs_rows or bool(self.html or self.by)
        keep: Retention = "rows" if needs_rows else "segments" if self.segments else "totals"
        explain, lang = bool(self.html) and self.ray is None, get_lang(test_sets)
        with open_executor(self.ray) as executor:
            evaluations = score_test_sets(
                list(test_sets.values()),
                self.resolve_metrics(test_sets),
                lang=lang,
                keep=keep,
                executor=executor,
                explain=explain,
            )
        return MultiEvaluation(dict(zip(test_sets, evaluations, strict=True)))

    def write_page(self, comparison: MultiComparison) -> None:
        from mtgauge.report.html import pages

        if len(comparison) > 1:
            write_output(pages.render_multi_report_page(comparison), self.html)
        else:
            [pair] = comparison.values()
            write_output(pages.render_report_page(pair.evaluation, pair), self.html)

    def write_document(self, evaluations: MultiEvaluation, document: Mapping[str, Any]) -> None:
        """Write `document` as JSON, with the groups of --by."""
        if self.by:
            groups = multi_scores.build_breakdown_document(evaluations, evaluations.break_down(self.by))
            document = {**document, **groups}
        write_json(document, self.output)

    def write_tables(
        self, test_sets: Mapping[str, TestSetStream], evaluations: MultiEvaluation, summary: Sequence[Table]
    ) -> None:
        """Write the tables of --segments and --by, then `summary`. A data format holds only the first."""
        result_format, tables = self.result_format, []
        assert result_format != "json"
        notes = summary[-1].notes if result_format in DATA_FORMATS else ()
        if self.exports_segments:
            from mtgauge.report.segment_export import ExportPart, RetainedTexts, build_export_table

            parts = [
                ExportPart(evaluation, cast(RetainedTexts, test_sets[lp]), lp or None)
                for lp, evaluation in evaluations.items()
            ]
            tables.append(build_export_table(parts, notes))
        elif self.segments:
            tables += multi_scores.build_segments_tables(evaluations)
        if self.by:
            tables.append(
                multi_scores.build_breakdown_table(evaluations, evaluations.break_down(self.by), notes)
            )
        if tables and result_format in DATA_FORMATS:
            write_tables(tables, result_format, self.output)
            for note in filter(None, notes):
                print_message(note)
        else:
            write_tables([*tables, *summary], result_format, self.output)


def get_lang(test_sets: Mapping[str, TestSetStream]) -> str | None:
    """Return the language that overrides what the files state. Each of several test sets has its own."""
    return next(iter(test_sets)) or None if len(test_sets) == 1 else None


DEFAULT_SCORING = ScoringOptions()

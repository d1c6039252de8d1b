"""`mtgauge meta`."""

from dataclasses import replace
from typing import Annotated, Literal

from cyclopts import Parameter

from mtgauge.agreement.judgement_set import Level
from mtgauge.agreement.measurement import measure
from mtgauge.agreement.ranking import Ranking
from mtgauge.agreement.row_scores import Aggregation
from mtgauge.agreement.statistic_choice import STATISTICS
from mtgauge.cli.options import (
    DEFAULT_READING,
    Html,
    Lang,
    Output,
    OutputFormat,
    Ray,
    Reading,
    Systems,
    open_executor,
)
from mtgauge.cli.output import check_outputs, choose_format, write_json, write_output, write_tables
from mtgauge.cli.resampling_options import DEFAULT_RESAMPLING, ResamplingOptions
from mtgauge.cli.terminal import print_notices
from mtgauge.data.notices import Notice
from mtgauge.errors import OptionError
from mtgauge.io.judgements import read_judgements
from mtgauge.metrics.registry import split_metrics
from mtgauge.report import agreement
from mtgauge.report.agreement_wide import build_wide_table
from mtgauge.report.table import DATA_FORMATS

Judgements = Annotated[
    str, Parameter(help="Tables of human scores, MQM ratings, mt-metrics-eval directories or challenge sets.")
]
MetricsOrColumns = Annotated[
    list[str] | None,
    Parameter(
        name=["--metrics", "-m"],
        help="Comma-separated metrics, as for score, or columns of scores such as peer:NAME or 'peer:*'.",
    ),
]
By = Annotated[
    tuple[str, ...], Parameter(help="Break the results down by these columns, such as system,domain.")
]
Where = Annotated[
    tuple[str, ...],
    Parameter(help="Only the rows with COLUMN=VALUES or COLUMN!=VALUES, such as 'doc=talk.3,talk.4'."),
]
Fraction = Annotated[float, Parameter(help="Only this fraction of the sources, the same in every run.")]
OverallRanking = Annotated[
    Ranking | None, Parameter(help="Rank the metrics over all data sets, as that year's WMT did.")
]
Wide = Annotated[bool, Parameter(negative=(), help="Give each language pair a column, as in a paper.")]
Without = Annotated[
    tuple[Literal["reference", "source"], ...], Parameter(help="Hide this input from the metrics.")
]
LowerIsBetter = Annotated[
    tuple[str, ...], Parameter(help="A column of error counts or penalties; score for the human one.")
]
Statistics = Annotated[tuple[str, ...], Parameter(help=f"Only these, from {', '.join(STATISTICS)}.")]
Scores = Annotated[Level | None, Parameter(help="Also list the human and the metrics' scores at this level.")]
Aggregate = Annotated[
    Aggregation,
    Parameter(help="A document's or system's score: the corpus score, or the mean segment score."),
]
Intervals = Annotated[
    bool, Parameter(negative=(), help="Add confidence intervals, and test the metrics against each other.")
]


def meta(
    *judgements: Judgements,
    metrics: MetricsOrColumns = None,
    lang: Lang = None,
    by: By = (),
    systems: Systems = (),
    where: Where = (),
    fraction: Fraction = 1.0,
    without: Without = (),
    lower_is_better: LowerIsBetter = (),
    statistics: Statistics = (),
    scores: Scores = None,
    aggregate: Aggregate = "corpus",
    ranking: OverallRanking = None,
    intervals: Intervals = False,
    wide: Wide = False,
    resampling: ResamplingOptions = DEFAULT_RESAMPLING,
    reading: Reading = DEFAULT_READING,
    format: OutputFormat = None,
    output: Output = None,
    html: Html = None,
    ray: Ray = None,
) -> None:
    """Measure how well metrics agree with human scores.

    Example: mtgauge meta wmt22-mqm.zh-en.parquet --by domain --intervals
    """
    if not judgements:
        raise OptionError("no judgements were named. Give a table with a column of human scores.")
    format = choose_format(format, output)
    check_outputs(judgements, output, html, metrics=metrics)
    settings = resampling.build_settings() if intervals or resampling != DEFAULT_RESAMPLING else None
    reader_notices: list[Notice] = []
    read_options, by_rater = reading.build_read_options(lang), "rater" in map(str.casefold, split_metrics(by))
    frame = read_judgements(judgements, read_options, notices=reader_notices, by_rater=by_rater)
    with open_executor(ray) as executor:
        result = measure(
            frame,
            metrics,
            lang=lang,
            by=by or None,
            systems=systems,
            where=where,
            fraction=fraction,
            without=without,
            lower_is_better=lower_is_better,
            statistics=statistics,
            aggregate=aggregate,
            ranking=ranking,
            resampling=settings,
            executor=executor,
        )
    result = replace(result, notices=(*reader_notices, *result.notices))
    print_notices(result.notices)
    if html:  # First, since a closed pipe ends the process.
        from mtgauge.report.html.agreement import render_agreement_page

        write_output(render_agreement_page(result), html)
    if format == "json":
        write_json(agreement.build_agreement_document(result, scores), output)
        return
    is_data = format in DATA_FORMATS
    decimals = agreement.PAPER_DECIMALS if format in ("latex", "markdown") else 4
    tables = [agreement.build_level_scores_table(result, scores)] if scores else []
    if ranking:
        tables.append(agreement.build_ranking_table(result, decimals))
    if wide:
        tables.append(build_wide_table(result, repeat_headings=is_data))
    elif not ranking or by or statistics or intervals:
        tables += [agreement.build_intervals_table(result)] if settings else []
        tables.append(agreement.build_agreement_table(result, all_statistics=is_data, decimals=decimals))
    write_tables(tables[:1] if is_data else tables, format, output)

"""`mtgauge rerank`."""

import sys
from dataclasses import replace
from typing import Annotated, Literal, get_args

from cyclopts import Parameter

from mtgauge.cli.options import DEFAULT_READING, Lang, Output, Reading
from mtgauge.cli.output import check_outputs, choose_format, write_output, write_tables
from mtgauge.cli.terminal import print_message, print_notices
from mtgauge.io.candidates import CandidateFiles
from mtgauge.metrics.registry import METRICS, load_single_metric
from mtgauge.report import selections as report
from mtgauge.selection.reranker import Reranker

RerankFormat = Literal["table", "tsv", "csv", "jsonl", "json", "xlsx"]


def rerank(
    *candidates: Annotated[
        str,
        Parameter(
            help="N lines per source, a Moses n-best list or JSON Lines; - for standard input. "
            "Or a file or a table's column per system."
        ),
    ],
    source: Annotated[str | None, Parameter(name=["--source", "-s"], help="One source per line.")] = None,
    pool_size: Annotated[
        int | None, Parameter(name=["--num-candidates", "-n"], help="The number of lines per source.")
    ] = None,
    lang: Lang = None,
    metric: Annotated[
        str | None,
        Parameter(
            name=["--metric", "-m"],
            help=f"One of {', '.join(METRICS)}. Options follow colons. "
            "Default: mre, combined with the candidates' consensus unless --mbr is given.",
        ),
    ] = None,
    mbr: Annotated[
        bool,
        Parameter(negative=(), help="Select by minimum Bayes risk: the other candidates act as references."),
    ] = False,
    exact: Annotated[
        bool, Parameter(negative=(), help="With --mbr, score every pair even with a slow neural metric.")
    ] = False,
    scores: Annotated[bool, Parameter(negative=(), help="Write every candidate with its score.")] = False,
    format: Annotated[
        RerankFormat | None,
        Parameter(
            name=["--format", "-f"],
            help="Write a table. Default: by the extension of -o, or else the texts alone; tsv for --scores.",
        ),
    ] = None,
    output: Output = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Select the best of several candidate translations for each source, with no reference.

    Example: mtgauge rerank samples.txt -s source.txt -n 16 -l en-hi
    """
    metric_spec = None if metric is None else load_single_metric(metric)
    files = CandidateFiles(candidates, source, pool_size, reading.build_read_options(lang))
    result_format: RerankFormat | None = choose_format(format, output, get_args(RerankFormat))
    if result_format == "table" and not format:  # Aligning columns would hold every row in memory.
        result_format = "tsv" if scores else None
    check_outputs(files.list_paths(), output, metrics=[metric or ""])
    pool_count = files.count_pools()
    reranker = Reranker(files.iterate_pools(), metric_spec, lang, mbr=mbr, exact=exact)
    selections = reranker.select_candidates(pool_count)
    table = report.build_candidates_table(selections, scores)
    if result_format is None:
        write_output(report.render_selected_lines(selections, not output and sys.stdout.isatty()), output)
    elif result_format == "json":
        write_output(report.render_json_document(table, reranker), output)
    else:
        table = replace(table, rows=list(table.rows)) if result_format == "table" else table
        write_tables([table], result_format, output)
    print_notices(reranker.list_notices())
    print_message(f"{'minimum Bayes risk under' if mbr else 'ranked by'} {reranker.signature}")

"""`mtgauge filter`."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.corpus_output import plan_dropped_output, plan_kept_outputs
from mtgauge.cli.options import DEFAULT_READING, Lang, Ray, Reading, open_executor
from mtgauge.cli.output import check_outputs
from mtgauge.cli.terminal import print_message
from mtgauge.data.corpus import Corpus
from mtgauge.errors import OptionError
from mtgauge.io.options import ReadOptions
from mtgauge.report.corpus import format_summary
from mtgauge.selection.filter.options import DEFAULT_METRIC, FilterOptions, OptionalCheck, parse_fraction
from mtgauge.selection.filter.run import Decision, FilterRun
from mtgauge.selection.filter.spool import ChunkSpool

Pairs = Annotated[
    str | None,
    Parameter(help="A table of sentence pairs: TSV, CSV, JSON Lines, Parquet or a workbook, or - for stdin."),
]
Source = Annotated[str | None, Parameter(name=["--source", "-s"], help="The sources, one per line.")]
Target = Annotated[str | None, Parameter(name=["--target", "-t"], help="Their translations, one per line.")]
Keep = Annotated[
    str | None, Parameter(help="Keep this fraction of the rows, such as 80%: the best by score.")
]
MinScore = Annotated[
    float | None, Parameter(name="--min", help="Keep the rows that score at least this, such as 0.5.")
]
MetricName = Annotated[
    str,
    Parameter(name=["--metric", "--metrics", "-m"], help="One metric that needs no reference, such as mre."),
]
Outputs = Annotated[
    tuple[Path, ...],
    Parameter(
        name=["--output", "-o"],
        help="Write the kept rows here, not to stdout. With -s and -t, repeat it for two line-aligned files.",
    ),
]
Dropped = Annotated[Path | None, Parameter(help="Also write the dropped rows, each with its reason, here.")]
SkippedChecks = Annotated[
    tuple[OptionalCheck, ...], Parameter(name="--skip-check", help="A check to omit. Repeat for several.")
]


def filter(
    pairs: Pairs = None,
    /,
    *,
    source: Source = None,
    target: Target = None,
    lang: Lang = None,
    keep: Keep = None,
    min_score: MinScore = None,
    metric: MetricName = DEFAULT_METRIC,
    outputs: Outputs = (),
    dropped: Dropped = None,
    skipped_checks: SkippedChecks = (),
    ray: Ray = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Clean a parallel corpus. The kept rows are written unchanged and in order.

    Example: mtgauge filter pairs.tsv.gz -l en-hi --keep 80% -o clean.tsv.gz --dropped dropped.tsv

    To resume an interrupted run, repeat its command.
    """
    options = FilterOptions(lang, parse_fraction(keep), min_score, metric, skipped_checks)
    inputs = [path for path in (pairs, source, target) if path]
    check_outputs(inputs, *(outputs or [None]), dropped, metrics=[metric])
    corpus = _open_corpus(pairs, source, target, reading.build_read_options(lang))
    # Files come before stdout, since a closed pipe ends the process.
    writers = [plan_dropped_output(corpus, dropped)] if dropped else []
    writers += plan_kept_outputs(corpus, inputs[0], outputs)
    with open_executor(ray) as executor:
        run = FilterRun(options, executor)
        chunks: Iterable[list[Decision]] = run.decide_rows(corpus.rows)
        # Files are opened only after scoring, so that a killed run leaves none. Ray redirects stdout.
        if outputs or dropped or ray:
            chunks = ChunkSpool(chunks)
    for write_rows in writers:
        write_rows(chain.from_iterable(chunks))
    run.delete_checkpoints()
    print_message(format_summary(run.reason_counts))
    if run.reason_counts[None]:
        print_message(f"minimum score {run.threshold.score:.4g} by {run.signature}")


def _open_corpus(pairs: str | None, source: str | None, target: str | None, options: ReadOptions) -> Corpus:
    from mtgauge.io.corpus.reader import open_aligned_files, open_table

    if pairs and not (source or target):
        return open_table(pairs, options)
    if source and target and not pairs:
        return open_aligned_files(source, target, options)
    raise OptionError("give either one table of pairs, or two line-aligned files with -s and -t.")

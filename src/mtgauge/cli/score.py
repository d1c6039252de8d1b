"""`mtgauge score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.options import Hypotheses
from mtgauge.cli.output import check_outputs, write_output
from mtgauge.cli.scoring_options import DEFAULT_SCORING, ScoringOptions, get_lang
from mtgauge.cli.terminal import print_notices
from mtgauge.cli.thresholds import parse_thresholds, report_failures
from mtgauge.data.test_set import TestSetStream
from mtgauge.report.mtme import ScoreFileLayout
from mtgauge.report.multi_scores import build_scores_document, build_systems_table
from mtgauge.report.table import DATA_FORMATS
from mtgauge.scoring import choose_metrics, infer_config

MtmeDirectory = Annotated[
    Path | None,
    Parameter(help="Also write score files in mt-metrics-eval's layout under this test set directory."),
]


def score(
    *hypotheses: Hypotheses, options: ScoringOptions = DEFAULT_SCORING, mtme: MtmeDirectory = None
) -> int:
    """Score translations.

    Example: mtgauge score a.txt b.txt -r reference.txt -s source.txt -l en-hi
    """
    test_sets = options.open_test_sets(hypotheses, needs_texts=bool(mtme))
    layouts = _plan_score_files(test_sets, hypotheses, options, mtme) if mtme else {}
    evaluations = options.score_test_sets(test_sets, needs_rows=bool(mtme))
    print_notices(evaluations.notices)
    if options.html:  # Files come before stdout, since a closed pipe ends the process.
        from mtgauge.significance.multi_comparison import compare_evaluations
        from mtgauge.stats.resampling import Resampling

        options.write_page(compare_evaluations(evaluations, Resampling()))
    if mtme:
        for lp, layout in layouts.items():
            for name, lines in layout.render_files(evaluations[lp]):
                write_output(lines, mtme / name)
    if options.result_format == "json":
        options.write_document(evaluations, build_scores_document(evaluations, segments=options.segments))
    else:
        table = build_systems_table(evaluations, signature_columns=options.result_format in DATA_FORMATS)
        options.write_tables(test_sets, evaluations, [table])
    return report_failures(evaluations, parse_thresholds(options.fail_under, options.metrics))


def _plan_score_files(
    test_sets: Mapping[str, TestSetStream],
    hypotheses: Sequence[str],
    options: ScoringOptions,
    directory: Path,
) -> dict[str, ScoreFileLayout]:
    """Return each pair's layout, after checking that its files can be written under `directory`."""
    lang, texts = get_lang(test_sets), {lp: test_set.read_all() for lp, test_set in test_sets.items()}
    layouts = {lp: ScoreFileLayout.from_test_set(test_set, lang) for lp, test_set in texts.items()}
    metric_specs = choose_metrics(
        options.resolve_metrics(test_sets), *(infer_config(test_set, lang) for test_set in texts.values())
    )
    files = [directory / path for layout in layouts.values() for path in layout.list_paths(metric_specs)]
    # An input test set's own score files may be replaced: scoring reads none of them.
    paths = options.inputs.list_paths(hypotheses)
    inputs = [path for path in paths if Path(path).resolve() != directory.resolve()]
    check_outputs(inputs, options.output, options.html, *files, metrics=options.metrics)
    return layouts

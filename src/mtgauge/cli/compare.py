"""`mtgauge compare`."""

from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.options import Hypotheses
from mtgauge.cli.resampling_options import DEFAULT_RESAMPLING, ResamplingOptions
from mtgauge.cli.scoring_options import DEFAULT_SCORING, ScoringOptions
from mtgauge.cli.terminal import print_message, print_notices
from mtgauge.cli.thresholds import parse_thresholds, report_failures, report_gate
from mtgauge.errors import OptionError
from mtgauge.report import comparison as report
from mtgauge.significance.gate import apply_gate
from mtgauge.significance.multi_comparison import compare_evaluations
from mtgauge.significance.paired_tests import check_systems
from mtgauge.significance.results import Test

Baseline = Annotated[str | None, Parameter(help="The system to test the others against. Default: the first.")]
AllPairs = Annotated[bool, Parameter(negative=(), help="Test every pair of systems.")]
TestOption = Annotated[Test, Parameter(help="Approximate randomisation or the paired bootstrap.")]
FailIfWorse = Annotated[
    bool,
    Parameter(
        negative=(),
        help="Exit with status 1 if a system is significantly worse than the baseline in any language pair.",
    ),
]


def compare(
    *hypotheses: Hypotheses,
    options: ScoringOptions = DEFAULT_SCORING,
    baseline: Baseline = None,
    all_pairs: AllPairs = False,
    test: TestOption = "randomisation",
    fail_if_worse: FailIfWorse = False,
    resampling: ResamplingOptions = DEFAULT_RESAMPLING,
) -> int:
    """Test whether one system is really better than another.

    Example: mtgauge compare baseline.txt new.txt -r reference.txt -s source.txt -l en-hi
    """
    if fail_if_worse and all_pairs:
        raise OptionError("--fail-if-worse tests systems against a baseline. Omit --all-pairs.")
    settings, result_format = resampling.build_settings(), options.result_format
    test_sets = options.open_test_sets(hypotheses, needs_texts=True)
    texts = [test_set.read_all() for test_set in test_sets.values()]
    baseline = check_systems(texts, baseline, all_pairs, settings)
    evaluations = options.score_test_sets(test_sets, needs_rows=True)
    comparison = compare_evaluations(evaluations, settings, baseline, test)
    if fail_if_worse and baseline is not None:
        comparison = apply_gate(comparison, baseline)
    print_notices(comparison.notices)
    if options.html:  # First, since a closed pipe ends the process.
        options.write_page(comparison)
    if result_format == "json":
        options.write_document(
            evaluations, report.build_comparison_document(comparison, segments=options.segments)
        )
    elif result_format in ("table", "markdown"):
        options.write_tables(test_sets, evaluations, report.build_terminal_tables(comparison))
    elif result_format == "latex":
        options.write_tables(test_sets, evaluations, [report.build_latex_table(comparison)])
    else:
        options.write_tables(test_sets, evaluations, [report.build_data_table(comparison)])
        if not (options.segments or options.by):
            print_message(comparison.verdict)
    thresholds = parse_thresholds(options.fail_under, options.metrics)
    return max(report_gate(comparison), report_failures(evaluations, thresholds))

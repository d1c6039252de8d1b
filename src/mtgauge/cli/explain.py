"""`mtgauge explain`."""

from typing import Annotated, Literal

from cyclopts import Parameter, validators

from mtgauge.cli.options import DEFAULT_INPUTS, FORMAT_PARAMETER, Hypotheses, Inputs, Output
from mtgauge.cli.output import check_outputs, choose_format, should_use_colour, write_json, write_output
from mtgauge.cli.terminal import print_message, print_notices
from mtgauge.metrics.registry import DEFAULT_METRICS, EXPLAINING_METRICS
from mtgauge.report.explanations import build_explanations_document, list_worst_segments, render_explanations
from mtgauge.scoring import infer_config, score_test_set
from mtgauge.scoring.config import choose_explainers

_DEFAULT_SEGMENT_COUNT = 20

_METRICS_HELP = (
    f"From {', '.join(EXPLAINING_METRICS)}; the first orders the segments. "
    f"Default: {','.join(name for name in DEFAULT_METRICS if name in EXPLAINING_METRICS)}."
)
_TOP_HELP = f"How many segments to show; 0 for all. Default: {_DEFAULT_SEGMENT_COUNT}, or all in JSON."


def explain(
    *hypotheses: Hypotheses,
    inputs: Inputs = DEFAULT_INPUTS,
    metrics: Annotated[list[str] | None, Parameter(name=["--metrics", "-m"], help=_METRICS_HELP)] = None,
    top: Annotated[int | None, Parameter(help=_TOP_HELP, validator=validators.Number(gte=0))] = None,
    format: Annotated[Literal["table", "json"] | None, FORMAT_PARAMETER] = None,
    output: Output = None,
) -> None:
    """Mark the words behind each score, worst segments first."""
    result_format = choose_format(format, output, ("table", "json"))
    check_outputs(inputs.list_paths(hypotheses), output, metrics=metrics)
    test_set = inputs.open_test_set(hypotheses).read_all()
    explainers = choose_explainers(metrics, infer_config(test_set, inputs.lang))
    evaluation = score_test_set(test_set, explainers, lang=inputs.lang, explain=True)
    print_notices(evaluation.notices)
    is_abridged = top is None and result_format == "table"
    all_segments = list_worst_segments(evaluation)
    segments = all_segments[: _DEFAULT_SEGMENT_COUNT if is_abridged else top or None]
    if result_format == "json":
        write_json(build_explanations_document(evaluation, segments), output)
        return
    write_output(render_explanations(evaluation, segments, colour=should_use_colour(output)), output)
    if top is None and (omitted_segments := all_segments[len(segments) :]):
        flagged_count = sum(bool(segment.findings) for segment in omitted_segments)
        flagged = f", and {flagged_count:,} of the others have findings" if flagged_count else ""
        counts = f"{len(segments)} of {len(all_segments):,}"
        print_message(f"these are the worst {counts} segments{flagged}; --top 0 shows all")

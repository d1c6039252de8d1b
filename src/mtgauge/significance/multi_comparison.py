"""The comparison of systems in each language pair, and on the average over pairs."""

from dataclasses import replace

from mtgauge.data.notices import Notice
from mtgauge.progress import track_progress
from mtgauge.scoring import Evaluation, MultiEvaluation
from mtgauge.scoring.multi_evaluation import merge_notices
from mtgauge.significance import verdict
from mtgauge.significance.paired_tests import compare_evaluation, summarise_draws
from mtgauge.significance.results import Comparison, Difference, MultiComparison, Standing, Test
from mtgauge.significance.shared_units import SharedUnits
from mtgauge.stats.resampling import Resampling


def compare_evaluations(
    evaluations: MultiEvaluation,
    resampling: Resampling,
    baseline: str | None = None,
    test: Test = "randomisation",
) -> MultiComparison:
    """Compare systems already scored, with `keep="rows"`. With no baseline, all pairs are compared."""
    pairs = {lp: _compare_pair(evaluations[lp], resampling, baseline, test) for lp in evaluations}
    standings: dict[str, tuple[Standing, ...]] = {}
    differences: list[Difference] = []
    if len(pairs) == 1:
        sentences = [comparison.verdict for comparison in pairs.values()]
    else:
        standings, differences = _compare_averages(evaluations, resampling, baseline, test)
        sentences = [
            f"On average: {text}" for text in verdict.describe_outcomes(standings, differences, baseline)
        ]
        if baseline is not None:
            sentences += verdict.describe_language_pairs({lp: pairs[lp].comparisons for lp in pairs})
    notices = merge_notices({lp: comparison.notices for lp, comparison in pairs.items()})
    return MultiComparison(
        "\n".join(sentences) or "The systems share too few language pairs to be compared on average.",
        pairs,
        tuple(differences),
        standings,
        evaluations,
        baseline,
        test,
        resampling,
        (*notices, *evaluations.list_average_notices()),
    )


def _compare_pair(
    evaluation: Evaluation, resampling: Resampling, baseline: str | None, test: Test
) -> Comparison:
    if baseline is None or baseline in evaluation:
        return compare_evaluation(evaluation, resampling, baseline, test)
    notice = Notice("no-baseline", f"{baseline} lacks this language pair, so no system is tested against it")
    comparison = compare_evaluation(evaluation, resampling, None, test)
    return replace(comparison, verdict="", comparisons=(), notices=(*comparison.notices, notice))


def _compare_averages(
    evaluations: MultiEvaluation, resampling: Resampling, baseline: str | None, test: Test
) -> tuple[dict[str, tuple[Standing, ...]], list[Difference]]:
    names, units = list(evaluations.averages), SharedUnits(evaluations, resampling)
    has_baseline = baseline is None or baseline in names
    standings, differences = {}, []
    with track_progress("Resampling the average", len(evaluations.metrics)) as advance:
        for metric_spec in evaluations.metrics if names else ():
            if lps := evaluations.list_averaged_pairs(metric_spec):
                scores = {name: evaluations.averages[name][metric_spec.key].score for name in names}
                draws, null = units.draw_average_scores(metric_spec, lps, names), None
                if test == "randomisation" and len(names) > 1:
                    null = units.draw_average_differences(metric_spec, lps, names)
                unit_count = units.count_scored_units(metric_spec, lps)
                standings[metric_spec.key], metric_differences = summarise_draws(
                    metric_spec,
                    scores,
                    draws,
                    null,
                    unit_count,
                    resampling,
                    baseline if has_baseline else None,
                )
                differences += metric_differences if has_baseline else []
            advance(1)
    return standings, differences

"""Score judged translations, group them, and measure each group's agreement."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from mtgauge.agreement import dataset_notices
from mtgauge.agreement.breakdown import choose_label_columns, split_into_groups
from mtgauge.agreement.frame_scoring import REFERENCE_COLUMNS, FrameScores, format_row_count, score_frames
from mtgauge.agreement.inference import Inference
from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.ranking import RANKING_STATISTICS, Ranking, find_unranked_metrics
from mtgauge.agreement.results import Agreement, Group, MetaEvaluation, average_groups
from mtgauge.agreement.row_scores import Aggregation, RowScores
from mtgauge.agreement.row_selection import select_judgements
from mtgauge.agreement.scorers import Scorer, choose_scorers, find_column
from mtgauge.agreement.statistic_choice import SPAN_STATISTICS, choose_statistics
from mtgauge.agreement.statistics import Statistics, find_exceeded_limit
from mtgauge.data.notices import Notice
from mtgauge.errors import InputError, OptionError
from mtgauge.io.challenge import PHENOMENON, is_challenge_set
from mtgauge.metrics.registry import DEFAULT_METRICS, list_entries
from mtgauge.scoring import Executor, MetricChoice, execute_locally
from mtgauge.stats.resampling import Resampling


def measure(
    judgements: pl.DataFrame,
    metrics: MetricChoice = None,
    *,
    lang: str | None = None,
    by: str | Iterable[str] | None = None,
    systems: str | Iterable[str] = (),
    where: str | Iterable[str] = (),
    fraction: float = 1.0,
    without: Sequence[Literal["reference", "source"]] = (),
    lower_is_better: Sequence[str] = (),
    statistics: str | Iterable[str] = (),
    aggregate: Aggregation = "corpus",
    ranking: Ranking | None = None,
    resampling: Resampling | None = None,
    executor: Executor = execute_locally,
) -> MetaEvaluation:
    """Measure agreement with `judgements`, from `read_judgements`, per data set and language pair.

    `by` adds a group for each combination of those columns' values; a challenge set's default is its
    phenomena. `systems`, `where` (COLUMN=VALUES or COLUMN!=VALUES) and `fraction`, of the sources, select
    rows. `without` hides "reference" or "source" from the metrics. `lower_is_better` names columns, `score`
    for the human one. With `aggregate="mean"`, documents and systems get the mean of their segment scores.
    `resampling` adds intervals and tests between metrics. `ranking` does too, and adds WMT's overall score.
    """
    _check_choice("aggregate", aggregate, get_args(Aggregation))
    if ranking:
        _check_choice("ranking", ranking, get_args(Ranking))
        resampling = resampling or Resampling()
    judgements = select_judgements(judgements, systems, where, fraction)
    is_challenge = is_challenge_set(judgements)
    if by is None:
        by = [PHENOMENON] if is_challenge and PHENOMENON in judgements else []
    by = choose_label_columns(judgements, by)
    penalty_columns = [find_column(judgements, name, "in which lower is better") for name in lower_is_better]
    scorers = choose_scorers(list_entries(metrics or DEFAULT_METRICS), judgements, penalty_columns)
    statistics = choose_statistics(
        statistics,
        judgements,
        scorers,
        RANKING_STATISTICS.get(ranking or "", ()),
        executor is execute_locally,
    )
    with_spans = not set(statistics).isdisjoint(SPAN_STATISTICS)
    hidden = judgements.select(REFERENCE_COLUMNS if name == "reference" else name for name in set(without))
    judgements = judgements.with_columns(pl.lit(None).alias(name) for name in hidden.columns)
    notices: list[Notice] = []
    datasets = list(
        _split_datasets(judgements, -1 if "score" in penalty_columns else 1, is_challenge, notices)
    )
    frames = [rows.frame for _, rows in datasets]
    results = score_frames(frames, scorers, lang, aggregate, executor, with_spans=with_spans)
    scorers = _drop_unusable_scorers(scorers, results, are_requested=bool(metrics))
    keys = [scorer.key for scorer in scorers]
    compares_systems = "system" in by or any(
        name.startswith("system") or name == "spa" for name in statistics
    )

    groups = []
    for (dataset, rows), result in zip(datasets, results, strict=True):
        columns = tuple(result.columns[key] for key in keys)
        found = [*dataset_notices.find_mixed_signatures(result), *result.notices]
        found += dataset_notices.find_missing_inputs(result, keys)
        found += dataset_notices.find_unknown_spans(rows) if with_spans else ()
        found += dataset_notices.find_unshared_segments(rows) if compares_systems else ()
        found += () if is_challenge else dataset_notices.find_reversed_scores(rows, columns)
        notices += (_add_title(dataset, notice) for notice in found)
        for labels, subset, subset_columns in split_into_groups(rows, columns, by):
            agreements = tuple(
                _measure_agreement(key, subset, column, statistics, result.signatures.get(key), is_challenge)
                for key, column in zip(keys, subset_columns, strict=True)
            )
            groups.append(
                replace(dataset, labels=labels, agreements=agreements, judged=subset, columns=subset_columns)
            )
    means, overall = _list_means(groups, is_challenge) if len(datasets) > 1 else [], None
    if resampling:
        inference = Inference(groups, statistics, resampling)
        groups, means = inference.annotate_groups(), list(map(inference.annotate_mean, means))
        if ranking:
            overall = inference.rank_overall(ranking)
            notices += find_unranked_metrics(ranking, [group for group in groups if not group.labels])
    return MetaEvaluation(
        groups=tuple(groups),
        means=tuple(means),
        scorers=tuple(scorers),
        statistics=statistics,
        by=by,
        aggregate=aggregate,
        resampling=resampling,
        notices=tuple(notices),
        is_challenge=is_challenge,
        ranking=ranking,
        overall=overall,
    )


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OptionError(f"{name} cannot be {value!r}. Choose from {', '.join(choices)}.")


def _split_datasets(
    judgements: pl.DataFrame, sign: int, is_challenge: bool, notices: list[Notice]
) -> Iterator[tuple[Group, JudgementSet]]:
    """Yield an empty group and the rows with a human score, for each data set and language pair.

    A challenge set's language pairs are pooled, since it compares no scores across sources.
    """
    if not judgements["score"].is_finite().any():
        raise InputError("no row has a human score. Give them in a column named score.")
    if is_challenge:
        judgements = judgements.with_columns(segment=pl.struct("lp", "segment").rank("dense"))
    for frame in judgements.partition_by(["dataset"] if is_challenge else ["dataset", "lp"]):
        language_pair = frame["lp"][0] if frame["lp"].n_unique() == 1 else None
        dataset = Group(frame["dataset"][0], language_pair or None, (), ())
        rated = frame.filter(pl.col("score").is_finite())
        if unrated_count := len(frame) - len(rated):
            message = f"{format_row_count(unrated_count)} with no human score left out"
            notices.append(_add_title(dataset, Notice("unjudged", message)))
        if len(rated):
            rows = JudgementSet.from_frame(rated, sign)
            if problem := find_exceeded_limit(rows):
                raise InputError(f"{dataset.title}: {problem}. Check the segment and system columns.")
            yield dataset, rows


def _drop_unusable_scorers(
    scorers: list[Scorer], results: list[FrameScores], *, are_requested: bool
) -> list[Scorer]:
    """Drop the default metrics that scored no row. For a requested scorer, that is an error."""
    usable = [one for one in scorers if any(result.columns[one.key].is_scored.any() for result in results)]
    if len(usable) < len(scorers) and (are_requested or not usable):
        key = next(scorer.key for scorer in scorers if scorer not in usable)
        missing_inputs = (name for (scorer_key, name) in +results[0].missing_counts if scorer_key == key)
        raise InputError(
            f"{key} needs {next(missing_inputs, 'text that it can read')}, and no judged row has any. "
            "Add them, or choose others with -m."
        )
    return usable


def _add_title(dataset: Group, notice: Notice) -> Notice:
    return replace(notice, message=f"{dataset.title}: {notice.message}")


def _measure_agreement(
    key: str,
    rows: JudgementSet,
    column: RowScores,
    statistic_names: Sequence[str],
    signature: str | None,
    is_challenge: bool,
) -> Agreement:
    statistics = Statistics(rows, column)
    values = {name: statistics.compute_value(name) for name in statistic_names}
    if is_challenge:
        pair_count = int((np.bincount(rows.segments[column.is_scored]) == 2).sum())
        return Agreement(key, pair_count, values, math.nan, math.nan, signature)
    human_score = rows.human_scores.restrict_to(column.is_scored).compute_total_score()
    return Agreement(
        key, int(column.is_scored.sum()), values, human_score, column.compute_total_score(), signature
    )


def _list_means(groups: Sequence[Group], is_challenge: bool) -> list[Group]:
    """Challenge sets name their phenomena differently, so those of only one set get no mean."""
    return [
        average_groups([group for group in groups if group.labels == labels])
        for labels, group_count in Counter(group.labels for group in groups).items()
        if group_count > 1 or not is_challenge
    ]

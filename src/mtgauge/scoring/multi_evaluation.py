"""The results of several test sets, and each system's average over them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from mtgauge.data.notices import Notice
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring.breakdown import Breakdown, build_breakdown
from mtgauge.scoring.results import Evaluation


@dataclass(frozen=True, slots=True)
class Average:
    """The unweighted mean of one system's scores on one metric."""

    score: float
    lps: tuple[str, ...]
    """The language pairs in the mean. They are the same for every system."""


@dataclass(frozen=True, eq=False)
class MultiEvaluation(Mapping[str, Evaluation]):
    """One evaluation per language pair, each equal to that of the pair's own run."""

    evaluations: Mapping[str, Evaluation] = field(repr=False)

    def __getitem__(self, lp: str) -> Evaluation:
        return self.evaluations[lp]

    def __iter__(self) -> Iterator[str]:
        return iter(self.evaluations)

    def __len__(self) -> int:
        return len(self.evaluations)

    @cached_property
    def system_names(self) -> tuple[str, ...]:
        """The systems of any pair, in order of first occurrence."""
        return tuple(dict.fromkeys(name for evaluation in self.values() for name in evaluation))

    @cached_property
    def metrics(self) -> tuple[MetricSpec, ...]:
        """The metrics that scored any pair."""
        metric_lists = sorted((evaluation.metrics for evaluation in self.values()), key=len, reverse=True)
        return tuple({spec.key: spec for metric_specs in metric_lists for spec in metric_specs}.values())

    @cached_property
    def _average_scope(self) -> tuple[list[str], list[str]]:
        """The systems and the pairs of the average. Each of these systems has each of these pairs."""
        shared_lps = [lp for lp, evaluation in self.items() if len(evaluation) == len(self.system_names)]
        if len(shared_lps) > 1 or len(self) == 1:
            return list(self.system_names), shared_lps
        pair_counts = Counter(name for evaluation in self.values() for name in evaluation)
        return [name for name in self.system_names if pair_counts[name] == len(self)], list(self)

    def list_averaged_pairs(self, metric_spec: MetricSpec) -> tuple[str, ...]:
        return tuple(lp for lp in self._average_scope[1] if metric_spec.key in self[lp].systems[0])

    @cached_property
    def averages(self) -> Mapping[str, Mapping[str, Average]]:
        """By system and metric, over the pairs that all systems share.

        If they share fewer than two, it is over all pairs, for the systems that have them all.
        """
        lps_by_key = {metric_spec.key: self.list_averaged_pairs(metric_spec) for metric_spec in self.metrics}
        return {
            name: {
                key: Average(fmean(self[lp][name][key].score for lp in lps), lps)
                for key, lps in lps_by_key.items()
                if lps
            }
            for name in self._average_scope[0]
        }

    def break_down(self, label: str) -> Breakdown:
        """Return the scores for each value of `label`, such as document or domain, by pair and on average."""
        averaged_pairs = {spec.key: self.list_averaged_pairs(spec) for spec in self.metrics if len(self) > 1}
        return build_breakdown(self, label, list(self.averages), averaged_pairs)

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        """Every pair's notices, then those about what the average leaves out."""
        notices = merge_notices({lp: evaluation.notices for lp, evaluation in self.items()})
        return (*notices, *self.list_average_notices())

    def list_average_notices(self) -> list[Notice]:
        names, lps = self._average_scope
        messages = []
        if omitted_lps := [lp for lp in self if lp not in lps]:
            messages.append(f"the average leaves out {', '.join(omitted_lps)}, which some systems lack")
        if not names:
            messages.append("there is no average, since the systems share fewer than two language pairs")
        elif omitted_names := [name for name in self.system_names if name not in names]:
            messages.append(f"systems that lack a language pair have no average: {', '.join(omitted_names)}")
        for metric_spec in self.metrics if names else ():
            if unscored_lps := [lp for lp in lps if metric_spec.key not in self[lp].systems[0]]:
                key, listed = metric_spec.key, ", ".join(unscored_lps)
                messages.append(f"the average of {key} leaves out {listed}, which it did not score")
        return [Notice("partial-average", message) for message in messages]


def merge_notices(notices_by_pair: Mapping[str, Sequence[Notice]]) -> list[Notice]:
    """Return each notice with its `lp`, or once and without one if it has no lines and every pair has it."""
    pair_counts = Counter(notice for notices in notices_by_pair.values() for notice in set(notices))
    is_single = len(notices_by_pair) == 1
    return list(
        dict.fromkeys(
            notice
            if is_single or (pair_counts[notice] == len(notices_by_pair) and not notice.lines)
            else replace(notice, lp=lp)
            for lp, notices in notices_by_pair.items()
            for notice in notices
        )
    )

"""Scores in mt-metrics-eval's layout, as WMT's metrics task requires."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, starmap
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.escape import escape_for_terminal
from mtgauge.report.scores import index_by_heading
from mtgauge.scoring import Evaluation, infer_config

_LEVELS = ("seg", "sys", "domain")


@dataclass(frozen=True, slots=True)
class ScoreFileLayout:
    """The names in the score files, resolved before scoring so that a missing one fails early."""

    pair: str
    references: str
    systems: list[str]

    @classmethod
    def from_test_set(cls, test_set: TestSet, lang: str | None) -> ScoreFileLayout:
        config = infer_config(test_set, lang)
        # A test set's own spelling of its pair, such as en-de_DE, is its directory's name.
        if test_set.reference_names and test_set.lang and re.fullmatch(r"\w+-[\w-]+", test_set.lang):
            pair = test_set.lang
        elif config.source:
            pair = f"{config.source}-{config.target}"
        else:
            raise OptionError("mt-metrics-eval's files are named by language pair. Give one, as in -l en-de.")
        names = test_set.reference_names or map("ref{}".format, ascii_uppercase[: config.references])
        systems = [_format_field(name.removesuffix(".gz").removesuffix(".txt")) for name in test_set.systems]
        if len(set(systems)) < len(systems):
            raise InputError("two systems would have the same name in the score files. Rename one.")
        return cls(pair, ".".join(names) or "src", systems)

    def list_paths(self, metric_specs: Sequence[MetricSpec]) -> list[Path]:
        """Return every path that `render_files` may yield."""
        return list(starmap(self._get_path, product(index_by_heading(metric_specs), _LEVELS)))

    def _get_path(self, heading: str, level: str) -> Path:
        stem = re.sub(r"[^\w+]+", "_", heading)
        return Path("metric-scores", self.pair, f"{stem}-{self.references}.{level}.score")

    def render_files(self, evaluation: Evaluation) -> Iterator[tuple[Path, list[str]]]:
        """Yield each file's path in the test set's directory, and its lines. Higher is always better."""
        labels = evaluation.test_set.labels if evaluation.test_set else {}
        domains = np.array(labels.get("domain", ()))
        for heading, metric_spec in index_by_heading(evaluation.metrics).items():
            metric = metric_spec.metric
            sign = 1 if metric.higher_is_better else -1
            levels: dict[str, list[tuple[str, float]]] = {level: [] for level in _LEVELS}
            for name, result in zip(self.systems, evaluation.list_results(metric_spec), strict=True):
                levels["seg"] += [(name, score) for score in result.segments]
                levels["sys"].append((name, result.score))
                for domain in filter(None, dict.fromkeys(domains)):
                    rows = result.rows[(domains == domain) & np.isfinite(result.segment_scores)]
                    totals = rows.sum(axis=0, keepdims=True)
                    score = metric.aggregate_statistics(totals)[0] if len(rows) else math.nan
                    levels["domain"].append((f"{_format_field(domain)}\t{name}", float(score)))
            for level, scores in levels.items():
                if scores:
                    path = self._get_path(heading, level)
                    yield path, [f"{name}\t{_format_score(sign * score)}\n" for name, score in scores]


def _format_score(score: float) -> str:
    """mt-metrics-eval reads "None" as a missing score. Adding 0.0 turns -0.0 into 0.0."""
    return "None" if math.isnan(score) else repr(score + 0.0)


def _format_field(name: str) -> str:
    """Any white space separates the fields of a line."""
    return escape_for_terminal("_".join(name.split()))

"""The Python interface: `score`, `read_sets`, `score_sets`, `explain` and `load` of `mtgauge`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any, overload

from mtgauge.data.marks import Explanation
from mtgauge.data.notices import Notice
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError, OptionError
from mtgauge.io.lists import References, Texts, build_test_set
from mtgauge.io.options import Encodings, ReadOptions
from mtgauge.metrics.registry import MetricSpec, load_metrics
from mtgauge.scoring.config import MetricChoice, choose_explainers, infer_config
from mtgauge.scoring.evaluation import score_test_set, score_test_sets
from mtgauge.scoring.multi_evaluation import MultiEvaluation
from mtgauge.scoring.results import Evaluation, MetricResult, SystemResult

logger = logging.getLogger(__name__)

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
TestSets = Mapping[str, TestSet | Mapping[str, Any]]
"""By language pair: what `mtgauge.read_sets` returns, or a mapping with keys from `_TEST_SET_FIELDS`."""

_TEST_SET_FIELDS = ("hypotheses", "references", "sources", "documents", "labels", "lang")


@overload
def score(  # type: ignore[overload-overlap]
    hypotheses: Mapping[str, Texts],
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metrics: MetricChoice = None,
) -> Evaluation: ...
@overload
def score(
    hypotheses: Texts,
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metrics: MetricChoice = None,
) -> SystemResult: ...
def score(
    hypotheses: Texts | Mapping[str, Texts],
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metrics: MetricChoice = None,
) -> SystemResult | Evaluation:
    """Score one system's hypotheses, or several systems given as a mapping from their names.

    `references` has one entry per hypothesis: a string, or a list of strings for several references.
    The result is keyed by metric, under the system's name if there are several.
    """
    systems = hypotheses if isinstance(hypotheses, Mapping) else {"hypotheses": hypotheses}
    test_set = build_test_set(systems, references, sources)
    evaluation = score_test_set(test_set, metrics, lang=lang)
    _log_notices(evaluation.notices)
    return evaluation if isinstance(hypotheses, Mapping) else evaluation.systems[0]


def read_sets(
    hypotheses: Paths,
    references: Paths = (),
    source: str | PathLike[str] | None = None,
    *,
    lang: str | None = None,
    test_set: str | None = None,
    docs: str | PathLike[str] | None = None,
    labels: Sequence[str] = (),
    systems: Sequence[str] = (),
    columns: Sequence[str] = (),
    encoding: Encodings = (),
    sheet: str | None = None,
) -> dict[str, TestSet]:
    """Read files and directories as `mtgauge score` does, and return a test set for each language pair.

    `test_set` names one of sacreBLEU's, such as "wmt22", and `labels` the columns to keep for `break_down`.
    `systems` selects systems by name or pattern.
    """
    from mtgauge.io.test_sets import open_test_sets

    def list_paths(paths: Paths) -> list[str]:
        return [fspath(paths)] if isinstance(paths, str | PathLike) else [fspath(path) for path in paths]

    options = ReadOptions(encoding, columns=columns, sheet=sheet, lang=lang, labels=labels, systems=systems)
    source, docs = (fspath(path) if path else None for path in (source, docs))
    streams = open_test_sets(list_paths(hypotheses), list_paths(references), source, docs, options, test_set)
    test_sets = {}
    for lp, stream in streams.items():
        texts = stream.read_all()
        test_sets[lp or texts.lang or ""] = replace(texts, lang=lp or texts.lang)
    return test_sets


def score_sets(test_sets: TestSets, *, metrics: MetricChoice = None) -> MultiEvaluation:
    """Score several test sets with the models loaded once. The result is keyed by pair, system and metric.

    `test_sets` maps each language pair to `hypotheses`, `references` and `sources` as `mtgauge.score` takes
    them, and optionally `documents`, `labels` by name, and `lang` if the key is not a language code.
    """
    validated_sets = build_test_sets(test_sets)
    evaluations = score_test_sets(list(validated_sets.values()), metrics)
    result = MultiEvaluation(dict(zip(validated_sets, evaluations, strict=True)))
    _log_notices(result.notices)
    return result


def build_test_sets(test_sets: TestSets) -> dict[str, TestSet]:
    if not isinstance(test_sets, Mapping) or not test_sets:
        raise InputError("test_sets must map each language pair to its texts, as mtgauge.read_sets does.")
    return {
        lp: fields if isinstance(fields, TestSet) else _build_pair(lp, fields)
        for lp, fields in test_sets.items()
    }


def _build_pair(lp: str, fields: Mapping[str, Any]) -> TestSet:
    if not isinstance(fields, Mapping) or "hypotheses" not in fields or fields.keys() - _TEST_SET_FIELDS:
        raise InputError(
            f"test_sets[{lp!r}] must be a mapping with 'hypotheses', and no keys but {_TEST_SET_FIELDS}."
        )
    hypotheses = fields["hypotheses"]
    systems = hypotheses if isinstance(hypotheses, Mapping) else {"hypotheses": hypotheses}
    try:
        test_set = build_test_set(systems, *map(fields.get, ("references", "sources", "documents")))
    except InputError as error:
        raise InputError(f"{lp}: {error}") from None
    labels = {name: list(map(str, values)) for name, values in dict(fields.get("labels") or {}).items()}
    for name, values in labels.items():
        if len(values) != test_set.size:
            raise InputError(
                f"{lp}: labels[{name!r}] has {len(values)} entries. Give one per segment: {test_set.size}."
            )
    return replace(test_set, lang=fields.get("lang", lp), labels={**test_set.labels, **labels})


def explain(
    hypotheses: Texts,
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metrics: MetricChoice = None,
) -> dict[str, list[Explanation]]:
    """Return each segment's score and marks, in input order, for each metric that marks words."""
    test_set = build_test_set({"hypotheses": hypotheses}, references, sources)
    explainers = choose_explainers(metrics, infer_config(test_set, lang))
    evaluation = score_test_set(test_set, explainers, lang=lang, explain=True)
    _log_notices(evaluation.notices)
    return {key: list(result.explanations) for key, result in evaluation.systems[0].items()}


def _log_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        if notice.kind in ("unsupported", "unscored", "tokenised-references", "partial-average"):
            logger.warning("%s", notice)


@dataclass(frozen=True, slots=True)
class LoadedMetric(MetricSpec):
    """A metric whose model stays in memory. It can also be given to `metrics=`."""

    def score(
        self,
        hypotheses: Texts,
        references: References | None = None,
        sources: Texts | None = None,
        *,
        lang: str | None = None,
    ) -> MetricResult:
        return score(hypotheses, references, sources, lang=lang, metrics=[self])[self.key]

    __call__ = score

    def explain(
        self,
        hypotheses: Texts,
        references: References | None = None,
        sources: Texts | None = None,
        *,
        lang: str | None = None,
    ) -> list[Explanation]:
        return explain(hypotheses, references, sources, lang=lang, metrics=[self])[self.key]


def load(metric: str) -> LoadedMetric:
    """Load one metric, given as NAME or NAME:KEY=VALUE, and download its model if necessary."""
    metric_spec, *other_specs = load_metrics(metric)
    if other_specs:
        raise OptionError(f"{metric!r} names several metrics. Load each one by itself.")
    metric_spec.metric.load_models()
    return LoadedMetric(metric_spec.key, metric_spec.name, metric_spec.metric, metric_spec.expected)

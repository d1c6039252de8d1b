"""The choices made before any scoring: the config, and the metrics that can run with it."""

from collections.abc import Iterable
from itertools import filterfalse, islice

from mtgauge.data.segments import ScoringConfig
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.registry import (
    DEFAULT_METRICS,
    EXPLAINING_METRICS,
    MetricEntry,
    MetricSpec,
    load_metrics,
)
from mtgauge.text.languages import resolve_config

MetricChoice = MetricEntry | Iterable[MetricEntry] | None
"""Names with options, metrics already loaded, or functions. None means the defaults."""

_SAMPLE_LINES = 1000
# One runaway hypothesis must not outweigh the others.
_HYPOTHESIS_SAMPLE_CHARACTERS = 100
_MISSING_INPUT_REMEDY = (
    "Give references with -r and sources with -s (references= and sources= in Python), or as columns."
)


def infer_config(test_set: TestSet, lang: str | None = None) -> ScoringConfig:
    """`lang` overrides `test_set.lang`."""
    lines = test_set.references or zip(*test_set.systems.values(), strict=True)
    length = None if test_set.references else _HYPOTHESIS_SAMPLE_CHARACTERS
    texts = (text[:length] for line in lines for text in line if text.strip())
    sample, has_sources = list(islice(texts, _SAMPLE_LINES)), test_set.sources is not None
    lang = lang or test_set.lang
    return resolve_config(lang, sample, references=test_set.reference_count, has_sources=has_sources)


def choose_metrics(choice: MetricChoice, *configs: ScoringConfig) -> list[MetricSpec]:
    """Return the requested metrics, or else the defaults that have their inputs.

    Raises if a requested metric has its inputs under none of `configs`.
    """

    def find_missing_input(metric_spec: MetricSpec) -> str | None:
        missing_inputs = [metric_spec.metric.find_missing_input(config) for config in configs]
        return missing_inputs[0] if all(missing_inputs) else None

    if choice is None:
        if runnable := list(filterfalse(find_missing_input, load_metrics(DEFAULT_METRICS))):
            return runnable
        raise InputError(f"there is nothing to compare the hypotheses with. {_MISSING_INPUT_REMEDY}")
    metric_specs = load_metrics(choice)
    for metric_spec in metric_specs:
        if missing_input := find_missing_input(metric_spec):
            raise InputError(f"{metric_spec.name} needs {missing_input}. {_MISSING_INPUT_REMEDY}")
    return metric_specs


def choose_explainers(choice: MetricChoice, config: ScoringConfig) -> list[MetricSpec]:
    """Like `choose_metrics`, for the metrics that mark words."""
    explainers = []
    for metric_spec in choose_metrics(choice, config):
        if metric_spec.metric.can_mark_words():
            explainers.append(metric_spec)
        elif choice is not None:
            names = ", ".join(EXPLAINING_METRICS)
            raise OptionError(f"{metric_spec.key} does not mark words. Choose from {names}.")
    return explainers

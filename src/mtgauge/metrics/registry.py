"""The metric registry, and the parser of `name:key=value:key=value`, the syntax of options and signatures."""

import math
import pkgutil
import re
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import OptionError
from mtgauge.metrics.base import Metric
from mtgauge.metrics.function import FunctionMetric, ScoreFunction

# Classes are imported on first use, so that a lexical metric does not import a neural runtime.
METRICS = {
    "mre": "mtgauge.metrics.mre:Mre",
    "rekha": "mtgauge.metrics.rekha.metric:Rekha",
    "rekha+": "mtgauge.metrics.rekha.metric:RekhaPlus",
    "bleu": "mtgauge.metrics.lexical.bleu:Bleu",
    "chrf": "mtgauge.metrics.lexical.chrf:Chrf",
    "chrf++": "mtgauge.metrics.lexical.chrf:ChrfPlusPlus",
    "ter": "mtgauge.metrics.lexical.ter:Ter",
    "wer": "mtgauge.metrics.lexical.wer:Wer",
    "meteor": "mtgauge.metrics.meteor.metric:Meteor",
    "comet": "mtgauge.metrics.comet:Comet",
    "bitext": "mtgauge.metrics.bitext:Bitext",
    "metricx": "mtgauge.metrics.metricx:MetricX",
    "judge": "mtgauge.metrics.judge.metric:Judge",
}
DEFAULT_METRICS = ("mre", "rekha", "bleu", "chrf")
EXPLAINING_METRICS = ("mre", "rekha", "rekha+", "judge")
"""The names of the `ExplainingMetric` subclasses, for help and error messages."""

# Only a colon before `key=` is a separator, so a value may be a path such as C:\models.
_OPTION_START = re.compile(r":(?=[\w-]+=)")
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True, slots=True)
class MetricSpec:
    """A configured metric with the text that specified it."""

    key: str
    """The specification as given. Results are keyed by it."""
    name: str
    metric: Metric
    expected: Mapping[str, str]
    """The values of `Metric.signature_fields` in a pasted signature."""
    package: str | None = None
    """A plug-in's distribution and version, which its signature ends with."""

    def build_signature(self, config: ScoringConfig) -> str:
        """Return the signature for `config`. Raise OptionError if it differs from `expected`."""
        fields = {
            **self.metric.build_signature(config),
            **({"package": self.package} if self.package else {}),
        }
        differences = [
            f"{key} is {fields.get(key, 'absent')} here, not {value}"
            for key, value in self.expected.items()
            if fields.get(key) != value
        ]
        if differences:
            raise OptionError(
                f"cannot reproduce this {self.name} signature: {'; '.join(differences)}. "
                "Use the same inputs and model, or leave those fields out to accept a different score."
            )
        return ":".join([self.name, *(f"{key}={value}" for key, value in fields.items())])


MetricEntry = str | MetricSpec | ScoreFunction
"""Names with options, a metric already loaded, or a function."""


def split_metrics(metrics: str | Iterable[str]) -> list[str]:
    """Return the distinct entries of comma-separated lists, in order."""
    lists = [metrics] if isinstance(metrics, str) else metrics
    return list(dict.fromkeys(entry.strip() for text in lists for entry in text.split(",") if entry.strip()))


def list_metric_names() -> list[str]:
    from mtgauge.metrics.plugins import list_plugin_names  # Finding them takes longer than BLEU's start.

    return list(dict.fromkeys([*METRICS, *list_plugin_names()]))


def list_entries(choice: MetricEntry | Iterable[MetricEntry]) -> list[str | MetricSpec]:
    """Return the distinct entries, with lists split, and each function as a metric keyed by its name."""
    entries: dict[str, tuple[object, str | MetricSpec]] = {}
    for item in choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]:
        if isinstance(item, str):
            found: dict[str, tuple[object, str | MetricSpec]] = {
                text: (text, text) for text in split_metrics(item)
            }
        elif isinstance(item, MetricSpec):
            found = {item.key: (item.key, item)}
        elif callable(item) and not isinstance(item, type):
            name = getattr(item, "__name__", type(item).__name__)
            found = {name: (item, MetricSpec(name, name, FunctionMetric(item, name), {}))}
        else:
            raise OptionError(
                f"{item!r} is not a metric. Give its name, a function, or what mtgauge.load returned."
            )
        for key, (identity, entry) in found.items():
            if entries.setdefault(key, (identity, entry))[0] != identity:
                raise OptionError(f"two metrics are called {key}. Give the function another __name__.")
    return [entry for _, entry in entries.values()]


def load_metrics(choice: MetricEntry | Iterable[MetricEntry]) -> list[MetricSpec]:
    if entries := list_entries(choice):
        return [load_metric(entry) if isinstance(entry, str) else entry for entry in entries]
    raise OptionError(f"no metric was named. Choose from {', '.join(list_metric_names())}.")


def load_single_metric(metric: MetricEntry) -> MetricSpec:
    if len(metric_specs := load_metrics(metric)) > 1:
        raise OptionError(f"{metric!r} is not one metric. Give one name, such as mre or chrf.")
    return metric_specs[0]


def load_metric(text: str) -> MetricSpec:
    """Parse one metric specification. The metric loads its models on first use."""
    prefix, *settings = _OPTION_START.split(text)
    name, _, remainder = prefix.lower().partition(":")
    metric_class, package = _import_metric(name)
    if remainder:
        raise OptionError(f"{text!r}: write each option as key=value, as in bleu:tokenize=intl.")
    function = None
    if not (isinstance(metric_class, type) and issubclass(metric_class, Metric)):
        function, metric_class = metric_class, FunctionMetric
    hints = typing.get_type_hints(metric_class.Options) if settings else {}
    options, expected = {}, {}
    for setting in settings:
        key, _, value = setting.partition("=")
        key = key.lower().replace("-", "_")
        if key in hints:
            options[key] = _parse_value(value, hints[key], f"{name}:{key}")
        elif key in metric_class.signature_fields or (package and key == "package"):
            expected[key] = value
        else:
            raise OptionError(f"{name} has no option {key!r}. Its options are: {', '.join(hints) or 'none'}.")
    metric = FunctionMetric(function, name) if function else metric_class(metric_class.Options(**options))
    return MetricSpec(text, name, metric, expected, package)


def _import_metric(name: str) -> tuple[Any, str | None]:
    """Return a `Metric` subclass or a function, and its package if it is a plug-in."""
    if name in METRICS:
        return pkgutil.resolve_name(METRICS[name]), None
    if name not in (names := list_metric_names()):
        raise OptionError(f"unknown metric {name!r}. Choose from {', '.join(names)}.")
    from mtgauge.metrics.plugins import load_plugin

    return load_plugin(name)


def _parse_value(value: str, hint: Any, option: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Union:
        return _parse_value(value, arguments[0], option)
    if origin is tuple:
        return tuple(_parse_value(part, arguments[0], option) for part in value.split("/"))
    if origin is typing.Literal or hint is bool:
        choices = _BOOLEANS if hint is bool else {choice.lower(): choice for choice in arguments}
        if value.lower() not in choices:
            raise OptionError(f"{option} cannot be {value!r}. Choose from {', '.join(choices)}.")
        return choices[value.lower()]
    if hint is str:
        return value
    try:
        if math.isfinite(number := hint(value)):
            return number
    except ValueError, OverflowError:
        pass
    raise OptionError(f"{option} cannot be {value!r}. Give {'an integer' if hint is int else 'a number'}.")

"""The metric interface: segments become additive statistics, and summed statistics become a score."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any, ClassVar, Literal

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.marks import Explanation
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import OptionError

Input = Literal["references", "sources", "references or sources"]


@dataclass(frozen=True, slots=True)
class NoOptions:
    """The options of a metric that has none."""


class Metric(ABC):
    """A configured metric. It keeps its models loaded between calls, and pickles as its options."""

    Options: ClassVar[type[Any]] = NoOptions
    """A frozen dataclass with defaults, whose instance the constructor takes. The registry parses values by
    the fields' types: str, int, float, bool, Literal or tuple[float, ...], each optionally with None."""
    unsigned_options: ClassVar[tuple[str, ...]] = ()
    """The options that the signature omits because they change no score."""
    signature_fields: ClassVar[tuple[str, ...]] = ("nrefs",)
    """The signature's keys after the options, in order. In a pasted signature their values are verified."""
    required_inputs: tuple[Input, ...] = ("references",)
    score_scale: ClassVar[float] = 1.0
    """The nominal maximum of a score, which an unbounded metric can exceed: 100 for a percentage."""
    higher_is_better: ClassVar[bool] = True
    decimals: ClassVar[int] = 4
    """The number of decimal places in tables."""
    description: ClassVar[str] = ""
    """One sentence for readers of a report: what the score measures, its range and its direction."""
    failure_cause: ClassVar[str] = "the metric gave no score"
    """Why a row of statistics may hold NaN. The row's line is then left out for every system."""
    is_neural: ClassVar[bool] = False
    """Whether scoring is slow enough to need small blocks and checkpoints."""
    can_run_on_cluster: bool = True
    """If False, it runs in the calling process even with --ray."""

    def __init__(self, options: Any) -> None:
        self.options = options

    def __reduce__(self) -> tuple[type[Metric], tuple[Any]]:
        return type(self), (self.options,)

    @property
    def uses_encoder(self) -> bool:
        """Whether scoring runs a neural encoder. Reading this loads nothing."""
        return self.is_neural

    def find_missing_input(self, config: ScoringConfig) -> str | None:
        """Return the first of `required_inputs` that `config` lacks, or None."""
        is_available = {"references": config.references, "sources": config.has_sources}
        is_available["references or sources"] = any(is_available.values())
        return next((name for name in self.required_inputs if not is_available[name]), None)

    def find_unscorable_rows(self, segments: Segments) -> Mapping[int, str]:
        """Return the cause by row index for each row whose references or source the metric cannot use.

        The result for a row depends on neither its hypothesis nor the other rows, so that all systems
        lose the same rows. A cause is a lower-case clause without row-specific values, fit for grouping.
        """
        return {}

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        """Return the values of `signature_fields`, and of the options whose defaults depend on `config`.

        None omits a key from the signature. `nrefs` defaults to `config.references`.
        """
        return {}

    def build_signature(self, config: ScoringConfig) -> Mapping[str, str]:
        """Return everything that determines the score: the options, then `signature_fields`."""
        values = asdict(self.options)
        values |= {key: config.references if key == "nrefs" else None for key in self.signature_fields}
        values |= self.resolve_signature_values(config)
        return {
            key: format_option_value(value)
            for key, value in values.items()
            if value is not None and key not in self.unsigned_options
        }

    @abstractmethod
    def compute_statistics(self, segments: Segments) -> FloatArray:
        """Return one row per segment, which depends only on that segment and on `segments.config`."""

    @abstractmethod
    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        """Return scores from summed rows, vectorised: shape (..., k) to (...)."""

    def compute_segment_scores(self, rows: FloatArray) -> FloatArray:
        """Return the score of each row by itself."""
        return self.aggregate_statistics(rows)

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        """Return this metric's warnings about `segments`, whose statistics are `rows`. It runs no model."""
        return []

    def find_system_notices(self, totals: FloatArray) -> list[Notice]:
        """Return warnings about one system's corpus score, given the sum of all its rows."""
        return []

    def build_equivalent_signature(self, config: ScoringConfig) -> str | None:
        """Return another tool's signature for the same score, such as sacreBLEU's, or None."""
        return None

    def can_mark_words(self) -> bool:
        """Return whether this is an `ExplainingMetric` whose model can mark words."""
        return isinstance(self, ExplainingMetric)

    def can_score_pairs(self) -> bool:
        """Return whether this is a `PairwiseMetric` whose model encodes a text independently of others."""
        return isinstance(self, PairwiseMetric)

    def load_models(self) -> None:  # noqa: B027
        """Download and load the models ahead of first use. `mtgauge download` calls this."""


class MeanMetric(Metric):
    """A metric whose corpus score is the mean of its segment scores."""

    @abstractmethod
    def compute_scores(self, segments: Segments) -> FloatArray:
        """Return one score per segment."""

    def compute_statistics(self, segments: Segments) -> FloatArray:
        return np.column_stack([self.compute_scores(segments), np.ones(len(segments))])

    def aggregate_statistics(self, totals: FloatArray) -> FloatArray:
        return totals[..., 0] / totals[..., 1]


class ExplainingMetric(Metric):
    """A metric that can mark words."""

    @abstractmethod
    def explain_segments(self, segments: Segments) -> list[Explanation]:
        """Return one explanation per segment, with the same score as the segment's statistics."""


class PairwiseMetric[Encoding](Metric):
    """A metric that can score translations of one source against each other from one encoding of each."""

    @abstractmethod
    def encode_texts(self, texts: Sequence[str], source: str, config: ScoringConfig) -> Encoding:
        """Return the input of `score_pairs`. `source` is "" if there is none."""

    @abstractmethod
    def score_pairs(self, encoding: Encoding, hypothesis_indices: IndexArray) -> FloatArray:
        """Return the segment score of each of these texts with each text as its only reference.

        The shape is (len(hypothesis_indices), texts). The values equal those of `compute_segment_scores`.
        """


def format_option_value(value: object) -> str:
    """Return `value` in the syntax that the registry parses."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "/".join(map(str, value)) if isinstance(value, tuple) else str(value)


def format_inputs(config: ScoringConfig) -> str:
    """Return the signature's `inputs` for a metric that reads all that it is given, such as "src+ref"."""
    return "+".join(compress(("src", "ref"), (config.has_sources, config.references)))


def check_range(option: str, value: float, minimum: float, maximum: float) -> None:
    if not minimum <= value <= maximum:
        raise OptionError(f"{option} cannot be {value}. Give a number from {minimum} to {maximum}.")

"""The cross-encoder's training examples, and those that human judgements give."""

import enum
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from mtgauge.data.segments import Side
from mtgauge.models.cross import FOLDS
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY
from mtgauge.text.normalise import TracedText, normalise_text
from mtgauge.training.data import Split, matches_any

_MAX_STANDARD_SCORE = 3.5


class TargetKind(enum.IntEnum):
    MQM = 0
    """The target is log(1 + penalty)."""
    STANDARDISED = 1
    """The target is a z-score within the set, higher being worse."""
    LOWER_BOUND = 2
    """The target is the minimum penalty. 0 marks the unperturbed translation, which may have errors."""
    VERIFIED = 3
    """As LOWER_BOUND, and the unperturbed translation has no error."""
    UNLABELLED = 4


class ErrorSpan(NamedTuple):
    start: int
    end: int
    is_major: bool = True
    weight: float = 1.0
    """The fraction of raters who marked it."""


Spans = dict[Side, Sequence[ErrorSpan]]


@dataclass(frozen=True, slots=True)
class Example:
    """Texts are normalised with `FOLDS`. An absent one is ""."""

    hypothesis: str
    source: str
    reference: str
    target: float = 0.0
    spans: Spans = field(default_factory=dict)
    """Errors of the hypothesis and omitted parts of the others. A side that is absent is not labelled."""


@dataclass(frozen=True, slots=True)
class Group:
    """Translations that are ranked against each other."""

    examples: Sequence[Example]
    kind: TargetKind
    set_index: int = 0
    weight: float = 1.0
    needs_reference: bool = False


def fold_text(text: str | None) -> str:
    return normalise_text(text or "", FOLDS)


def build_judged_groups(split: Split, per_word: Sequence[str]) -> list[Group]:
    """Set indices follow the order of `split.scaling`."""
    groups = []
    set_indices = {name: index for index, name in enumerate(split.scaling)}
    rows = split.train.hstack(split.annotations)
    for (name,), frame in rows.group_by("set", maintain_order=True):
        scale = split.scaling[name]
        has_mqm_range = math.isclose(abs(scale["best"] - scale["worst"]), NON_TRANSLATION_PENALTY)
        is_mqm = has_mqm_range and not matches_any(name, per_word)
        target = pl.col("target")
        if is_mqm:
            target = (NON_TRANSLATION_PENALTY * (1 - target)).log1p()
        else:
            target = ((target.mean() - target) / target.std()).fill_nan(0).fill_null(0)
            target = target.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
        kind = TargetKind.MQM if is_mqm else TargetKind.STANDARDISED
        for group_rows in frame.with_columns(target=target).partition_by("group"):
            examples = list(map(_build_example, group_rows.iter_rows(named=True)))
            groups.append(Group(examples, kind, set_indices[name], group_rows["weight"][0]))
    return groups


def _build_example(row: Mapping[str, Any]) -> Example:
    spans: Spans = {}
    hypothesis = fold_text(row["hypothesis"])
    if row["spans"] is not None:
        spans["hypothesis"] = list(_convert_spans(row, hypothesis))
        # Raters often label an omission as a major mistranslation, so only other rows count as complete.
        if all(span["start"] >= 0 and span["severity"].lower() == "minor" for span in row["spans"]):
            spans |= {"source": (), "reference": ()}
    return Example(hypothesis, fold_text(row["source"]), fold_text(row["reference"]), row["target"], spans)


def _convert_spans(row: Mapping[str, Any], hypothesis: str) -> Iterator[ErrorSpan]:
    """Map spans from the hypothesis as it was read to its normalised form."""
    traced = TracedText(row["original_hypothesis"])
    if row["spans"] and traced.text != hypothesis:
        traced.apply_normalisation(FOLDS)
    for span in row["spans"]:
        start, end = span["start"], span["end"]
        indices = [index for index, (low, high) in enumerate(traced.origins) if low < end and start < high]
        if indices:
            is_major = span["severity"].lower() != "minor"
            yield ErrorSpan(indices[0], indices[-1] + 1, is_major, 1 / row["raters"])

"""The Python interface: `mtgauge.filter`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mtgauge.data.corpus import CorpusRow
from mtgauge.errors import InputError
from mtgauge.io.corpus.lines import find_fault
from mtgauge.metrics.registry import MetricEntry
from mtgauge.selection.filter.options import DEFAULT_METRIC, FilterOptions, OptionalCheck, parse_fraction
from mtgauge.selection.filter.run import FilterRun, Reason

_SHAPE_REMEDY = "Give (source, target) tuples, as zip(sources, targets) does."


@dataclass(frozen=True, slots=True)
class FilteredPair:
    index: int
    source: str
    target: str
    score: float | None
    """None for a pair that was dropped before scoring."""
    reason: Reason | None
    """Why the pair is dropped, or None if it is kept."""

    @property
    def is_kept(self) -> bool:
        return self.reason is None


def filter(
    pairs: Iterable[Sequence[str]],
    *,
    lang: str | None = None,
    keep: str | float | None = None,
    min_score: float | None = None,
    metric: MetricEntry = DEFAULT_METRIC,
    skip_checks: Sequence[OptionalCheck] = (),
) -> Iterator[FilteredPair]:
    """Yield a result for each (source, target) of `pairs`, in order and in bounded memory.

    Give either `keep`, such as "80%" or 0.8, or `min_score`. With `keep`, all of `pairs` is read before the
    first result.
    """
    if isinstance(pairs, str | bytes) or not isinstance(pairs, Iterable):
        raise InputError(f"pairs is {type(pairs).__name__}. {_SHAPE_REMEDY}")
    run = FilterRun(FilterOptions(lang, parse_fraction(keep), min_score, metric, skip_checks))
    return _iterate_results(run, (_convert_pair(index, pair) for index, pair in enumerate(pairs)))


def _iterate_results(run: FilterRun, rows: Iterator[CorpusRow]) -> Iterator[FilteredPair]:
    for chunk in run.decide_rows(rows):
        for row, score, reason in chunk:
            yield FilteredPair(row.line - 1, row.source, row.target, score, reason)
    run.delete_checkpoints()


def _convert_pair(index: int, pair: object) -> CorpusRow:
    if not isinstance(pair, Sequence) or isinstance(pair, str | bytes):
        raise InputError(f"pairs[{index}] is {type(pair).__name__}. {_SHAPE_REMEDY}")
    source, target = (text if isinstance(text, str) else "" for text in (*pair, "", "")[:2])
    is_valid = len(pair) == 2 and all(isinstance(text, str | None) for text in pair)
    return CorpusRow(index + 1, source, target, find_fault(source + target) if is_valid else "malformed")

"""The entries of `-m` that name scores computed elsewhere: a table's columns, or file:PATH."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from mtgauge.data.name_patterns import match_names, select_names
from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.errors import OptionError
from mtgauge.io.options import Encodings
from mtgauge.metrics.registry import (
    METRICS,
    MetricSpec,
    list_metric_names,
    load_metric,
    load_metrics,
    split_metrics,
)
from mtgauge.metrics.stored import wrap_stored_scores

_FILE_PREFIX, _COLUMN_PREFIX = "file:", "column:"


class MetricEntries:
    """A metric's name means the metric, even beside a column of that name; `column:` overrides."""

    def __init__(self, metrics: Sequence[str] | None) -> None:
        self._entries = split_metrics(metrics or ())
        if metrics and not self._entries:
            load_metrics(metrics)  # It raises.
        names = {entry: entry.partition(":")[0].lower() for entry in self._entries}
        known = METRICS if set(names.values()) <= set(METRICS) else list_metric_names()
        self._metric_specs = {entry: load_metric(entry) for entry, name in names.items() if name in known}
        self.stored = [entry for entry in self._entries if entry not in self._metric_specs]
        self.paths = {
            entry: entry.removeprefix(_FILE_PREFIX) for entry in self.stored if entry.startswith(_FILE_PREFIX)
        }
        self.column_patterns = {
            entry: entry.removeprefix(_COLUMN_PREFIX) for entry in self.stored if entry not in self.paths
        }

    def attach_files(
        self, test_sets: Mapping[str, TestSet], ordered_file_count: int, encoding: Encodings
    ) -> dict[str, TestSet]:
        """`ordered_file_count` is the number of hypothesis files, or 0 if --systems reorders them."""
        from mtgauge.io.score_files import attach_score_file

        results = dict(test_sets)
        for entry, path in self.paths.items():
            if len(results) > 1:
                raise OptionError(f"{entry} has one language pair's scores. Choose the pair with -l.")
            [(lp, texts)] = results.items()
            is_ordered = len(texts.systems) == ordered_file_count
            results[lp] = attach_score_file(texts, entry, path, encoding, is_ordered=is_ordered)
        return results

    def resolve_metrics(
        self, test_sets: Iterable[TestSetStream], lower_is_better: Sequence[str]
    ) -> list[MetricSpec]:
        """If there are `stored` entries, `test_sets` must be in memory."""
        stored = (texts.read_all().stored_scores for texts in test_sets if self.stored)
        first_rows = (rows[0] for rows_by_system in stored for rows in rows_by_system.values())
        stored_names = list(dict.fromkeys(chain.from_iterable(first_rows)))
        patterns = [name.removeprefix(_COLUMN_PREFIX) for name in lower_is_better]
        penalty_names = select_names(patterns, stored_names, "column or file of scores in -m")
        metric_specs = []
        for entry in self._entries:
            if entry in self._metric_specs:
                metric_specs.append(self._metric_specs[entry])
            elif names := match_names(self.column_patterns.get(entry, entry), stored_names):
                metric_specs += (
                    wrap_stored_scores(
                        name if "*" in entry or len(names) > 1 else entry,
                        name,
                        higher_is_better=name not in penalty_names,
                    )
                    for name in names
                )
            else:
                raise OptionError(
                    f"unknown metric {entry!r}, and no input has a column of that name. "
                    f"Choose from {', '.join(list_metric_names())}."
                )
        return metric_specs

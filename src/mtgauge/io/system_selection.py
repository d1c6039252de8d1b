"""The systems that `--systems` selects from the inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from mtgauge.data.name_patterns import select_names
from mtgauge.data.test_set import TestSet, TestSetStream

if TYPE_CHECKING:
    from mtgauge.io.translation_table import TranslationTable


def skip_other_systems(table: TranslationTable, patterns: Sequence[str]) -> TranslationTable:
    """Remove other systems' rows before the join, where their missing segments would be lost for all."""
    import polars as pl

    if "system" not in table.columns:
        return table
    names = pl.concat(batch["system"].unique(maintain_order=True) for batch in table.batches)
    selected = select_names(patterns, names.drop_nulls().unique(maintain_order=True).to_list(), "system")
    return table.skip_rows(~pl.col("system").is_in(selected).fill_null(True), "another system")


def select_systems(streams: Mapping[str, TestSetStream], patterns: Sequence[str]) -> dict[str, TestSetStream]:
    """Return the test sets that have a selected system, with those systems in the order of `patterns`."""
    test_sets = {lp: stream.read_all() for lp, stream in streams.items()}
    names = dict.fromkeys(chain.from_iterable(test_set.systems for test_set in test_sets.values()))
    selected = select_names(patterns, list(names), "system")
    return {
        lp: _restrict_systems(test_set, present)
        for lp, test_set in test_sets.items()
        if (present := [name for name in selected if name in test_set.systems])
    }


def _restrict_systems(test_set: TestSet, names: Sequence[str]) -> TestSet:
    others = test_set.systems.keys() - names
    return replace(
        test_set,
        systems={name: test_set.systems[name] for name in names},
        inline_codes={name: codes for name, codes in test_set.inline_codes.items() if name in names},
        units={name: units for name, units in test_set.units.items() if name in names},
        stored_scores={name: scores for name, scores in test_set.stored_scores.items() if name in names},
        notices=tuple(notice for notice in test_set.notices if notice.system not in others),
        key_mismatches=tuple(entry for entry in test_set.key_mismatches if entry.system not in others),
    )

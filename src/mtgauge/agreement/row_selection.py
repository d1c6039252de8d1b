"""The rows that `meta --systems`, `--where` and `--fraction` select."""

import zlib
from collections.abc import Iterable

import polars as pl

from mtgauge.agreement.scorers import find_column
from mtgauge.data.name_patterns import select_names
from mtgauge.errors import InputError, OptionError


def select_judgements(
    judgements: pl.DataFrame, systems: str | Iterable[str], where: str | Iterable[str], fraction: float
) -> pl.DataFrame:
    if not 0 < fraction <= 1:
        raise OptionError(f"fraction cannot be {fraction:g}. Give a number above 0 and up to 1, such as 0.1.")
    masks = [_evaluate_condition(judgements, text) for text in ([where] if isinstance(where, str) else where)]
    if systems:
        masks.append(_match_values(judgements["system"], systems))
    if fraction < 1:
        masks.append(_hash_sources(judgements) < fraction)
    selected = judgements.filter(*masks) if masks else judgements
    if masks and selected.is_empty():
        raise InputError("no row is left after --systems, --where and --fraction. Relax one of them.")
    return selected


def _evaluate_condition(judgements: pl.DataFrame, condition: str) -> pl.Series:
    name, separator, patterns = condition.partition("=")
    if not separator:
        raise OptionError(
            f"--where {condition}: write COLUMN=VALUES or COLUMN!=VALUES, as in domain=news,chat."
        )
    column = find_column(judgements, name.removesuffix("!").strip(), "to select rows by")
    is_match = _match_values(judgements[column], patterns)
    return ~is_match if name.endswith("!") else is_match


def _match_values(column: pl.Series, patterns: str | Iterable[str]) -> pl.Series:
    values = column.cast(pl.String).fill_null("")
    return values.is_in(select_names(patterns, values.unique(maintain_order=True).to_list(), column.name))


def _hash_sources(judgements: pl.DataFrame) -> pl.Series:
    """Return a number in [0, 1) that a source has in any file, so a larger sample contains a smaller one."""
    texts = pl.col("source", "reference", "segment").cast(pl.String).str.strip_chars().replace("", None)
    keys = judgements.select(pl.coalesce(texts)).to_series()
    return pl.Series([zlib.crc32(key.encode()) / 2**32 for key in keys])

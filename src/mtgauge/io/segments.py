"""Grouping of a table's rows into segments and translations."""

from collections.abc import Iterable

import polars as pl

from mtgauge.data.notices import Notice
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.translation_table import HYPOTHESES

_LOOSE_HYPOTHESIS = "__loose_hypothesis"
_RATER_EDITS = r"[.。।]\s*$|[\s\u200b\ufeff]+"
"""What raters' copies of a text often differ in."""


def build_keys(batch: pl.DataFrame) -> pl.DataFrame:
    """Return the columns that identify a row, with texts as 64-bit hashes so that memory stays bounded."""

    def hash_loosely(texts: pl.Expr) -> pl.Expr:
        if "rater" not in batch:
            return texts.str.strip_chars().hash()
        return texts.str.normalize("NFC").str.replace_all(_RATER_EDITS, "").hash()

    keys = [pl.col(LINE, "^(lp|segment|system)$"), pl.col("^(doc|rater)$").hash()]
    if "source" in batch:
        keys.append(hash_loosely(pl.col("source")))
    if "references" in batch:
        keys.append(hash_loosely(pl.col("references").list.join("\0")))
    if batch.select(HYPOTHESES).width:
        text = pl.concat_str(HYPOTHESES, separator="\0")
        keys.append(text.hash().alias("hypothesis"))
        if "rater" in batch:
            # Without `system`, texts that differ in case or punctuation may be two systems' translations.
            text = text.str.to_lowercase().str.replace_all(r"\p{P}", "") if "system" in batch else text
            keys.append(hash_loosely(text).alias(_LOOSE_HYPOTHESIS))
    return batch.select(keys)


def _filter_present(keys: pl.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if name in keys]


def number_segments(keys: pl.DataFrame) -> pl.Series:
    """Return the file's segment numbers if they are unique, else 1, 2, ... by first occurrence."""
    text_names = _filter_present(keys, ["source", "references"])[:1]
    names = _filter_present(keys, ["lp", "doc", *(["segment"] if "segment" in keys else text_names)])
    index = pl.int_range(pl.len(), dtype=pl.UInt32)
    if "segment" in keys:
        numbers = keys["segment"].cast(pl.Int64, strict=False)
        # Numbers that restart in each document are not unique.
        number_count = keys.with_columns(numbers).n_unique(_filter_present(keys, ["lp", "segment"]))
        if not numbers.has_nulls() and number_count == keys.n_unique(names):
            return numbers
        occurrence: pl.Expr = pl.when(pl.col("segment").is_null()).then(index)
    elif "system" in keys:
        # A test set may repeat a sentence: a system's second translation of it pairs with the others' second.
        occurrence = index.over(_filter_present(keys, ["system", "rater", *names]))
    else:
        occurrence = pl.lit(0) if text_names else index
    rows = keys.with_columns(_occurrence=occurrence, _index=index)
    first_index = pl.col("_index").min().over([*names, "_occurrence"])
    return rows.select(segment=first_index.rank("dense").cast(pl.Int64)).to_series()


def find_canonical_rows(keys: pl.DataFrame, segments: pl.Series) -> tuple[pl.Series, list[int]]:
    """Return each row's canonical row index, and the lines whose hypothesis differs from the canonical one.

    The canonical row represents a translation: it has the most frequent of the raters' copies, or the first.
    """
    rows = keys.with_columns(segments).with_row_index("_index")
    group = _filter_present(rows, ["lp", "system", "segment"])
    if "hypothesis" not in keys or "rater" not in keys:
        first_index = pl.col("_index").min().over(group + _filter_present(keys, ["hypothesis"]))
        return rows.select(first_index).to_series(), []
    # Equal identifiers and sources prove that rows are copies, whatever their hypotheses.
    is_identified = pl.lit("segment" in keys and "system" in keys)
    for name in _filter_present(keys, ["source", "references"])[:1]:
        is_identified &= pl.col(name).n_unique().over(group) == 1
    rows = rows.with_columns(_loose=pl.when(~is_identified).then(_LOOSE_HYPOTHESIS))
    # Two versions that one rater rated are two translations.
    rows = rows.with_columns(_version_count=pl.col("hypothesis").n_unique().over([*group, "_loose", "rater"]))
    rows = rows.with_columns(
        _exact=pl.when(pl.col("_version_count").max().over([*group, "_loose"]) > 1).then("hypothesis"),
        _copy_count=pl.col("rater").n_unique().over([*group, "hypothesis"]),
    )
    most_frequent_index = pl.col("_index").get(pl.col("_copy_count").arg_max())
    indices = rows.select(most_frequent_index.over([*group, "_loose", "_exact"])).to_series()
    return indices, keys[LINE].filter(keys["hypothesis"] != keys["hypothesis"][indices]).to_list()


def report_rater_copies(log: ReadLog, lines: list[int]) -> None:
    if lines:
        message = (
            f"{log.location}, {log.format_lines(lines)}: a rater's copy of the translation differs from the "
            "others'. The most frequent copy is scored, or else the first"
        )
        details = {"file": log.location, "lines": lines}
        log.other_notices.append(Notice("rater-copies", message, details=details))

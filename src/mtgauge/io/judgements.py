"""Human judgements, for `meta` and `train`."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.cells import infer_dtype
from mtgauge.io.columns import format_names
from mtgauge.io.language_pairs import filter_pairs, is_language_code
from mtgauge.io.mtme import find_test_sets
from mtgauge.io.names import get_format, make_names_unique, parse_dataset_and_pair
from mtgauge.io.options import ReadOptions
from mtgauge.io.raw import LINE, SPANS
from mtgauge.io.read_log import ReadLog
from mtgauge.io.segments import build_keys, find_canonical_rows, number_segments, report_rater_copies
from mtgauge.io.spans import has_spans, label_raters, pool_spans, standardise_spans, transfer_spans
from mtgauge.io.tables import read_table
from mtgauge.io.text import check_encodings
from mtgauge.io.translation_table import TranslationTable

logger = logging.getLogger(__name__)

SCHEMA = {
    "dataset": pl.String,
    "lp": pl.String,
    "year": pl.Int64,
    "domain": pl.String,
    "doc": pl.String,
    "segment": pl.Int64,
    "system": pl.String,
    "source": pl.String,
    "hypothesis": pl.String,
    "reference": pl.String,
    "score": pl.Float64,
    "kind": pl.String,
}
_MEAN_DECIMALS = 9
"""Floating-point sums depend on their order, and equal scores must tie."""


def read_judgements(
    paths: Iterable[str | Path],
    options: ReadOptions | None = None,
    *,
    notices: list[Notice] | None = None,
    by_rater: bool = False,
) -> pl.DataFrame:
    """Return a row per judged translation: the columns of `SCHEMA`, null if unknown, then the files' others.

    A directory stands for its tables. `dataset` comes from the file's name. `segment` identifies a segment
    within a data set and language pair. References after the first are in the list `other_references`.
    Rows in another language than `options.lang` are skipped. Raters are averaged, unless `by_rater` asks
    for a row per rater, and their `spans` are pooled. A challenge set gives two rows per pair.
    Notices are appended to `notices`, or logged if it is None.
    """
    options = options or ReadOptions()
    if not (files := list(dict.fromkeys(_iterate_files(paths)))):
        raise InputError("no judgements were given. Name a table that has a column of human scores.")
    check_encodings(options.encoding, files)
    frames, file_notices = [], list[Notice]()
    dataset_pairs: set[tuple[str, str]] = set()
    for path in files:
        dataset, pair_in_name = parse_dataset_and_pair(path)
        table = _apply_language(read_table(path, options, "judgements"), pair_in_name, options.lang)
        if table.count_rows():
            pairs = list(table.find_pairs()) or [""]
            # Two files with one name number their segments independently.
            if any((dataset, pair) in dataset_pairs for pair in pairs):
                dataset = make_names_unique([*{name for name, _ in dataset_pairs}, dataset])[-1]
            dataset_pairs.update((dataset, pair) for pair in pairs)
            frames.append(_build_judgements(table.log, table.read_frame(), dataset, by_rater))
        file_notices += table.log.build_notices()
    if not frames:
        raise InputError(f"no judgements are for the language {options.lang}. Change -l, or leave it out.")
    for notice in file_notices:
        if notices is None:
            logger.info("%s", notice.message)
        else:
            notices.append(notice)
    if any(map(has_spans, frames)):
        frames = [frame if has_spans(frame) else frame.drop(SPANS, strict=False) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def _iterate_files(paths: Iterable[str | Path]) -> Iterator[str]:
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        files = sorted(path.iterdir()) if path.is_dir() else []
        tables = [file for file in files if get_format(file) and file.name[0] not in ".~"]
        yield from map(str, (files and find_test_sets(path)) or tables or [path])


def _apply_language(table: TranslationTable, pair_in_name: str | None, lang: str | None) -> TranslationTable:
    """The file's `lp` column takes precedence over `lang`, and `lang` over `pair_in_name`."""
    pairs = list(table.find_pairs())
    if not pairs or (lang and len(pairs) == 1 and not is_language_code(pairs[0])):
        pair = lang or (pair_in_name if pair_in_name and is_language_code(pair_in_name) else None)
        return replace(table, batches=[table.read_frame().with_columns(lp=pl.lit(pair, pl.String))])
    table.check_pairs()
    return table.select_pairs(filter_pairs(lang, pairs)) if lang else table


def _build_judgements(log: ReadLog, frame: pl.DataFrame, dataset: str, by_rater: bool) -> pl.DataFrame:
    if "score" not in frame or frame["score"].is_null().all():
        names = [column["name"] for column in log.details.get("columns", ())] or frame.drop(LINE).columns
        raise InputError(
            f"{log.location} has no human scores; its columns are {format_names(names)}. "
            "Fill in a column called score, or name yours with --column score=NAME."
        )
    frame = standardise_spans(log, frame)
    keys = build_keys(frame)
    frame = frame.drop(LINE).with_columns(
        segments := number_segments(keys),
        *(infer_dtype(column) for column in frame if column.name not in (*SCHEMA, LINE, "rater")),
    )
    if "rater" in frame:
        canonical_indices, copy_lines = find_canonical_rows(keys, segments)
        report_rater_copies(log, copy_lines)
        frame = _average_ratings(frame, canonical_indices, by_rater)
    if "references" in frame:
        frame = _split_references(frame)
    defaults = {"dataset": dataset, "system": dataset}
    standard_columns = [
        (pl.col(name) if name in frame else pl.lit(defaults.get(name))).cast(dtype, strict=False).alias(name)
        for name, dtype in SCHEMA.items()
    ]
    return frame.with_columns(standard_columns).select(*SCHEMA, pl.exclude(*SCHEMA))


def _average_ratings(frame: pl.DataFrame, canonical_indices: pl.Series, by_rater: bool) -> pl.DataFrame:
    """Average each rater's rows for a translation and then, unless `by_rater`, the raters."""

    def merge_rows(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
        mean = pl.col("score").mean().round(_MEAN_DECIMALS).over(keys)
        merged = rows.with_columns(mean, *(pool_spans(*keys) if has_spans(rows) else ()))
        return merged.unique(keys, keep="first", maintain_order=True)

    copies = frame.with_columns(
        pl.col("^(source|hypothesis|references)$").gather(canonical_indices), __index=canonical_indices
    )
    if has_spans(frame):
        spans = transfer_spans(frame[SPANS], frame["hypothesis"], copies["hypothesis"])
        copies = copies.with_columns(label_raters(spans, frame["rater"]))
    ratings = merge_rows(copies, "__index", "rater")
    if by_rater or ratings["__index"].is_unique().all():
        return ratings.drop("__index")
    means = merge_rows(ratings, "__index")
    merged_names = ["score", SPANS, "raters"] if has_spans(frame) else ["score"]
    return frame[means["__index"]].with_columns(means.select(merged_names)).drop("rater")


def _split_references(frame: pl.DataFrame) -> pl.DataFrame:
    """Replace `references` with the first that has text, or null, and a list of the others, if any."""
    is_blank = pl.element().str.strip_chars() == ""
    references = pl.col("references").list.eval(pl.element().sort_by(is_blank, maintain_order=True))
    frame = frame.with_columns(pl.when(references.list.first().str.strip_chars() != "").then(references))
    other_references = frame["references"].list.slice(1).alias("other_references")
    return frame.with_columns(
        pl.col("references").list.first().alias("reference"),
        *([other_references] if other_references.list.len().sum() else []),
    ).drop("references")

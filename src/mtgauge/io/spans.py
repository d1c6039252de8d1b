"""The `spans` column of judgements: the errors that raters marked in each hypothesis."""

import json
import re
from bisect import bisect_right
from typing import Any

import polars as pl

from mtgauge.data.notices import Notice
from mtgauge.io.raw import LINE, SPANS
from mtgauge.io.read_log import ReadLog

_FIELDS = {
    "start": pl.Int32,
    "end": pl.Int32,
    "severity": pl.String,
    "category": pl.String,
    "rater": pl.String,
}
SPANS_DTYPE = pl.List(pl.Struct(_FIELDS))
"""Offsets count code points of `hypothesis`, and are both -1 for an error that has no position in it.
An empty list means no error, and null means unknown. `rater` is null if the file pools its raters."""
NO_POSITION = (-1, -1)

_TAG = re.compile("</?v>")


def has_spans(frame: pl.DataFrame) -> bool:
    return frame.schema.get(SPANS) == SPANS_DTYPE


def find_tagged_offsets(text: str) -> list[tuple[int, int]]:
    """Return the offsets of each <v>...</v> in `text` without its tags. An unclosed tag runs to the end."""
    offsets, start, removed_length = [], None, 0
    for tag in _TAG.finditer(text):
        if start is None and tag[0] == "<v>":
            start = tag.start() - removed_length
        elif start is not None and tag[0] == "</v>":
            offsets.append((start, tag.start() - removed_length))
            start = None
        removed_length += len(tag[0])
    return offsets if start is None else [*offsets, (start, len(text) - removed_length)]


def standardise_spans(log: ReadLog, frame: pl.DataFrame) -> pl.DataFrame:
    """Convert a column of offsets, given as structs or as JSON, to `SPANS_DTYPE`. Leave any other as it is.

    A row's spans become unknown, with a notice, if they are malformed or lie outside its hypothesis.
    """
    if SPANS not in frame or "hypothesis" not in frame:
        return frame
    cells = frame[SPANS]
    # The CSV parser drops the spaces after a separator, which would shift the offsets.
    if cells.dtype == pl.String and log.details.get("separator") in (None, "\t"):
        cells = cells.str.strip_chars().replace("", None)
        if cells.str.contains(r"^\[\s*[{\]]").any():
            frame = frame.with_columns(pl.Series(SPANS, map(_parse_json_spans, cells), SPANS_DTYPE))
    field_names = {field.name for field in getattr(getattr(frame[SPANS].dtype, "inner", None), "fields", ())}
    if not {"start", "end"} <= field_names:
        return frame
    fields = (
        (pl.element().struct[name] if name in field_names else pl.lit(None))
        .cast(dtype, strict=False)
        .alias(name)
        for name, dtype in _FIELDS.items()
    )
    severity = pl.field("severity").fill_null("").str.to_lowercase()
    spans = frame[SPANS].list.eval(pl.struct(fields).struct.with_fields(severity))
    start, end = pl.element().struct["start"], pl.element().struct["end"]
    is_ordered = (start.is_between(0, end) | ((start == -1) & (end == -1))).fill_null(False)
    is_inside = spans.list.eval(end).list.max().fill_null(0) <= frame["hypothesis"].str.len_chars()
    is_valid = (spans.list.eval(is_ordered).list.all() & is_inside).fill_null(False)
    if lines := frame[LINE].filter(cells.is_not_null() & ~is_valid).to_list():
        message = (
            f"{log.location}, {log.format_lines(lines)}: the spans are left out, since they are not a list "
            "of start and end offsets within the hypothesis"
        )
        details = {"file": log.location, "lines": lines}
        log.other_notices.append(Notice("invalid-spans", message, details=details))
    return frame.with_columns(pl.when(is_valid).then(spans).alias(SPANS))


def _parse_json_spans(cell: str | None) -> list[dict[str, Any]] | None:
    try:
        return [
            {name: None if span.get(name) is None else str(span[name]) for name in _FIELDS}
            | {name: min(max(int(span[name]), -2), 2**31 - 1) for name in ("start", "end")}
            for span in json.loads(cell or "")
        ]
    except AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError:
        return None


def transfer_spans(spans: pl.Series, texts: pl.Series, copies: pl.Series) -> pl.Series:
    """Return `spans` of `texts` as offsets in `copies`, which may differ from them by small edits."""
    needs_transfer = ((texts != copies) & (spans.list.len() > 0)).fill_null(False)
    if not needs_transfer.any():
        return spans
    rows = zip(*(column.filter(needs_transfer).to_list() for column in (spans, texts, copies)), strict=True)
    transferred = pl.Series(spans.name, [_transfer_row(*row) for row in rows], SPANS_DTYPE)
    indices = needs_transfer.cum_sum().clip(1) - 1
    return pl.select(pl.when(needs_transfer).then(transferred[indices]).otherwise(spans)).to_series()


def _transfer_row(spans: list[dict[str, Any]], text: str, copy: str) -> list[dict[str, Any]]:
    from rapidfuzz.distance import Levenshtein

    blocks = [block for block in Levenshtein.opcodes(text, copy) if block.src_end > block.src_start]
    block_starts = [block.src_start for block in blocks]

    def transfer_character(index: int) -> tuple[int, int]:
        """Return the span of `copy` that corresponds to `text[index]`, empty if that was deleted."""
        block = blocks[bisect_right(block_starts, index) - 1]
        start = block.dest_start + index - block.src_start
        return min(start, block.dest_end), min(start + 1, block.dest_end)

    return [
        span | {"start": transfer_character(span["start"])[0], "end": transfer_character(span["end"] - 1)[1]}
        if span["start"] < span["end"]
        else span | dict(zip(("start", "end"), NO_POSITION, strict=True))
        for span in spans
    ]


def label_raters(spans: pl.Series, raters: pl.Series) -> pl.Series:
    """Return `spans` with each one's `rater` set to that of its row."""
    lengths = spans.list.len().fill_null(0)
    rows = pl.DataFrame([spans, raters.fill_null("").alias("rater")]).with_row_index()
    labelled = rows.filter(lengths > 0).explode(SPANS).with_columns(pl.col(SPANS).struct.with_fields("rater"))
    lists = labelled.group_by("index", maintain_order=True).agg(SPANS)
    joined = rows.select("index").join(lists, "index", "left", maintain_order="left")
    return joined[SPANS].fill_null(spans)


def pool_spans(*keys: str) -> list[pl.Expr]:
    """Return `spans` concatenated over the rows with equal `keys`, and the number of `raters` behind them."""
    is_known = pl.col(SPANS).is_not_null()
    pooled = pl.col(SPANS).list.explode().drop_nulls().implode().over(keys)
    return [
        pl.when(is_known.any().over(keys)).then(pooled),
        pl.col("rater").filter(is_known).n_unique().over(keys).cast(pl.Int32).alias("raters"),
    ]

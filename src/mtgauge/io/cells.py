"""Parsing of cell values."""

import polars as pl

_MISSING_VALUES = ["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null"]


def is_blank[T: (pl.Series, pl.Expr)](cells: T) -> T:
    return (cells.cast(pl.String).str.strip_chars() == "").fill_null(True)


def parse_numbers(cells: pl.Series) -> tuple[pl.Series, int | None]:
    """Return `cells` as floats, null where missing, and the index of the first invalid cell, if any."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).fill_nan(None), None
    texts = cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    is_missing = texts.str.to_lowercase().is_in(_MISSING_VALUES).fill_null(True)
    texts = texts.str.replace(r"^[−–]", "-")
    # Scores are below 1,000, so a comma is a decimal separator unless other cells use a point.
    if not (texts.str.contains(".", literal=True).any() and texts.str.contains(r"^-?[1-9]\d*,\d{3}$").any()):
        texts = texts.str.replace(",", ".", literal=True)
    values = texts.cast(pl.Float64, strict=False).fill_nan(None)
    invalid_indices = (~is_missing & ~values.is_finite().fill_null(False)).arg_true()
    return values, invalid_indices[0] if len(invalid_indices) else None


def is_numeric(cells: pl.Series) -> bool:
    """Return whether every cell is a number or missing."""
    return cells.dtype.is_numeric() or all(parse_numbers(sample)[1] is None for sample in (cells[:20], cells))


def infer_dtype(cells: pl.Series) -> pl.Series:
    """Return a column that has no role as numbers if all its cells are numeric. 007 stays text."""
    if cells.dtype != pl.String:
        return cells
    texts = cells.str.strip_chars()
    values, invalid_index = parse_numbers(texts)
    if invalid_index is not None or values.is_null().all() or texts.str.contains(r"^0\d|^\d{16}").any():
        return texts.replace("", None)
    return values if texts.str.contains("[.,eE]").any() else values.cast(pl.Int64, strict=False)

"""Application of a layout: from a file's column names to columns named by role."""

from collections.abc import Sequence

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.cells import parse_numbers
from mtgauge.io.columns import ROLE_NAMES, normalise_column_name
from mtgauge.io.layout.model import LABEL, Layout
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.translation_table import KEY, SYSTEM_PREFIX

_KEY_ROLES = ("system", "segment", "doc", "domain", "year", "kind", "lp", "rater")
_KEY_NAMES = ("key", "stringkey", "stringid", "resourcekey", "resourceid", "unitid", "keyname", "id")
"""Normalised, in order of precedence."""
_RESERVED_NAMES = {*ROLE_NAMES, "dataset", "references", "other_references"} - {"target"}
"""A column that has one of these names but not that role is dropped."""


def project_batch(
    batch: pl.DataFrame, layout: Layout, label_names: Sequence[str], *, with_keys: bool = False
) -> pl.DataFrame:
    """Return the columns of `batch` that have a role, and `label_names`. `add_scores` parses the scores."""

    def get_value(name: str) -> pl.Expr:
        if name not in batch:
            return pl.lit(None, pl.String)
        return pl.col(name).list.join("\t") if batch.schema[name] == pl.List(pl.String) else pl.col(name)

    def get_key(role: str) -> pl.Expr:
        texts = get_value(layout.get_names(role)[0]).cast(pl.String)
        return texts.str.strip_chars().str.normalize("NFC").replace("", None)

    columns = {name: get_value(name) for name in label_names if name not in _RESERVED_NAMES}
    columns |= {_get_score_alias(name): get_value(name) for name in layout.get_names("score")}
    columns |= {role: get_key(role) for role in _KEY_ROLES if layout.get_names(role)}
    if with_keys and (key_name := _find_key_column(layout)):
        columns[KEY] = get_value(key_name).cast(pl.String).fill_null("").str.strip_chars()
    if layout.get_names("target_lang") and "lp" not in columns:
        roles = [role for role in ("source_lang", "target_lang") if layout.get_names(role)]
        columns["lp"] = pl.concat_str(map(get_key, roles), separator="-")
    for role in ("source", "hypothesis"):
        for name in (names := layout.get_names(role)):
            text = get_value(name).cast(pl.String).fill_null("")
            columns[role if len(names) == 1 else SYSTEM_PREFIX + name] = text
    if names := layout.get_names("reference"):
        cells = [
            pl.col(name).fill_null([]) if batch.schema[name] == pl.List else pl.col(name).cast(pl.String)
            for name in names
            if name in batch
        ]
        columns["references"] = pl.concat_list(cells or pl.lit(None, pl.String)).list.drop_nulls()
    return batch.select(LINE, *(column.alias(name) for name, column in columns.items()))


def _find_key_column(layout: Layout) -> str | None:
    names = {normalise_column_name(name): name for name in layout.get_names(LABEL)}
    candidates = [names[name] for name in _KEY_NAMES if name in names] + layout.get_names("segment")
    return next(iter(candidates), None)


def _get_score_alias(name: str) -> str:
    return f"__score {name}"


def add_scores(log: ReadLog, frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Return projected rows with a row per translation and, if the table has human scores, a `score`."""
    scores = {
        system: _average_scores(log, frame, names) for system, names in layout.score_columns.items() if names
    }
    common = frame.drop(f"^({_get_score_alias('')}|{SYSTEM_PREFIX}).*$")
    if "" in layout.score_columns:
        return common.with_columns(score=scores[""]) if scores else common
    if "rater" not in frame:
        # Each row is one segment, whatever identifiers the table has.
        common = common.with_columns(segment=LINE)
    return pl.concat(
        common.with_columns(system=pl.lit(system), hypothesis=frame[SYSTEM_PREFIX + system], score=score)
        for system, score in scores.items()
    )


def _average_scores(log: ReadLog, frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """Return each row's mean over its filled cells in the columns `names`."""
    columns = [parse_score_column(log, frame[LINE], frame[_get_score_alias(name)], name) for name in names]
    return pl.DataFrame(columns).mean_horizontal()


def parse_score_column(log: ReadLog, lines: pl.Series, cells: pl.Series, name: str) -> pl.Series:
    """Return `cells` as floats, or raise with the line of the first invalid one."""
    values, invalid_index = parse_numbers(cells)
    if invalid_index is not None:
        raise InputError(
            f"{log.format_location(lines[invalid_index])}: {cells[invalid_index][:40]!r} in column "
            f"{name!r} is not a plain number. Write one such as 3.5, or leave the cell blank."
        )
    return values

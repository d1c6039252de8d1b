"""The entry point for every structured file."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

import polars as pl

from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS, make_length_error
from mtgauge.errors import InputError
from mtgauge.io.challenge import build_challenge_table
from mtgauge.io.columns import Roles, normalise_column_name, parse_column_options
from mtgauge.io.delimited import read_delimited
from mtgauge.io.exports import decode_export
from mtgauge.io.json_records import read_json
from mtgauge.io.keyed.catalog import Catalog
from mtgauge.io.keyed.codes import build_inline_codes
from mtgauge.io.layout.inference import Purpose, infer_layout
from mtgauge.io.layout.model import LABEL, UNUSED
from mtgauge.io.mqm import build_mqm_table
from mtgauge.io.mtme import read_mtme_directory
from mtgauge.io.names import get_format
from mtgauge.io.options import KEYED_FORMATS, Format, ReadOptions
from mtgauge.io.parquet import read_parquet
from mtgauge.io.projection import add_scores, project_batch
from mtgauge.io.raw import LINE, Cells
from mtgauge.io.read_log import ReadLog
from mtgauge.io.score_columns import select_score_columns
from mtgauge.io.spool import Spool
from mtgauge.io.text import format_path, iterate_text, read_bytes, read_table_lines
from mtgauge.io.translation_table import INLINE_CODES, KEY, TEXTS, TranslationTable, build_table


def read_table(path: str, options: ReadOptions, purpose: Purpose) -> TranslationTable:
    """Read and validate a file or directory. An unknown format is read as delimited text."""
    format, selected_columns = options.format or get_format(path), parse_column_options(options.columns)
    log = ReadLog(format_path(path), "row" if format in ("xlsx", "parquet") else "line")
    if Path(path).is_dir():
        table = read_mtme_directory(log, options, selected_columns, with_scores=purpose == "judgements")
        table = _keep_score_columns(table, options)
    elif format in ("xml", "xliff", "tmx"):
        table = _read_xml(log, path, options, selected_columns.get("reference"))
    elif format in KEYED_FORMATS and format != "json":
        raise InputError(f"{log.location} is not a table. Leave out --input-format {format}.")
    else:
        cells = parse_cells(path, format, options, purpose)
        table = _convert_cells(log, cells, selected_columns, options, purpose)
    for batch in table.batches:
        _validate_batch(log, batch)
    if "system" in table.columns:
        _check_system_spellings(table)
    return table


def _read_xml(
    log: ReadLog, path: str, options: ReadOptions, reference_names: Sequence[str] | None
) -> TranslationTable:
    from mtgauge.io.keyed.xml_formats import parse_tree
    from mtgauge.io.wmt import read_wmt
    from mtgauge.io.xml_tree import get_tag, parse_xml

    root = parse_xml(log.location, read_bytes(path))
    if get_tag(root) == "dataset":
        return read_wmt(log, root, reference_names)
    parse_tree(catalog := Catalog(log, "xml"), root, options.lang)
    if not catalog.is_bilingual:
        raise InputError(f"{log.location} is not a table. To score it, give --input-format {catalog.format}.")
    return convert_catalog(catalog)


def convert_catalog(catalog: Catalog) -> TranslationTable:
    """Return the units of an XLIFF or TMX file as rows."""
    records = []
    for entry in catalog.entries:
        codes = build_inline_codes(entry.source_codes, entry.codes)
        record = {
            LINE: entry.line,
            KEY: entry.key,
            "lp": entry.pair,
            "doc": entry.doc,
            "source": entry.source,
        }
        records.append(
            record | {"hypothesis": entry.text, INLINE_CODES: codes and json.dumps(astuple(codes))}
        )
    return build_table(replace(catalog.log, row_count=catalog.log.row_count - len(records)), records)


def parse_cells(path: str, format: Format | None, options: ReadOptions, purpose: Purpose) -> Cells:
    if format == "xlsx":
        from mtgauge.io.workbook import read_workbook

        return read_workbook(format_path(path), read_bytes(path), options.sheet)
    if format == "parquet":
        return read_parquet(path, is_streamed=purpose != "judgements")
    chunks = iterate_text(path, options.encoding)
    if format in ("json", "jsonl"):
        return read_json(path, chunks)
    lines, separator = read_table_lines(path, chunks), "," if format == "csv" else "\t"
    return list(map(decode_export, read_delimited(format_path(path), lines, separator)))


def _convert_cells(
    log: ReadLog, cells: Cells, selected_columns: Roles, options: ReadOptions, purpose: Purpose
) -> TranslationTable:
    layout, batches = infer_layout(log, cells, selected_columns, purpose, options.labels)
    layout.write_to(log)
    label_names = layout.get_names(LABEL, UNUSED, "score")
    if purpose != "judgements" and not layout.is_mqm:
        requested = set(map(normalise_column_name, options.labels))
        kept_names = [name for name in label_names if normalise_column_name(name) in requested]
        projected = (
            project_batch(batch, layout, kept_names, with_keys=True).with_columns(
                select_score_columns(batch, label_names, options.score_columns)
            )
            for batch in batches
        )
        return TranslationTable(log, Spool(projected))
    frame = pl.concat(project_batch(batch, layout, label_names) for batch in batches)
    if layout.is_mqm:
        return _keep_score_columns(build_mqm_table(log, frame, layout.reference_systems), options)
    if layout.is_challenge:
        return build_challenge_table(log, frame, layout.get_names("hypothesis"))
    return TranslationTable(log, [add_scores(log, frame, layout)])


def _keep_score_columns(table: TranslationTable, options: ReadOptions) -> TranslationTable:
    """For a format whose reader computes `score` and any `peer:` columns."""
    if not options.score_columns:
        return table
    names = [name for name in table.columns if name == "score" or name.startswith("peer:")]
    frame = table.read_frame()
    return replace(
        table, batches=[frame.with_columns(select_score_columns(frame, names, options.score_columns))]
    )


def _validate_batch(log: ReadLog, batch: pl.DataFrame) -> None:
    lengths = [TEXTS.str.len_chars(), pl.lit(0)]
    if "references" in batch:
        lengths.append(pl.col("references").list.eval(pl.element().str.len_chars()).list.max())
    if len(lines := batch.filter(pl.max_horizontal(lengths) > MAX_SEGMENT_CHARACTERS)[LINE]):
        raise make_length_error(log.format_location(lines[0]))
    if {"system", "hypothesis"} <= set(batch.columns) and len(
        lines := batch.filter(pl.col("system").is_null(), pl.col("hypothesis").is_not_null())[LINE]
    ):
        raise InputError(f"{log.format_location(lines[0])}: the system is blank. Name it in every row.")


def _check_system_spellings(table: TranslationTable) -> None:
    """Raise if a few rows spell a system's name differently, which would make them a system of their own."""
    keys = [name for name in ("lp", "system") if name in table.columns]
    counts = pl.concat(batch.group_by(keys).agg(pl.len(), pl.min(LINE)) for batch in table.batches)
    folded_name = pl.col("system").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.$", "")
    systems = counts.group_by(keys).agg(pl.sum("len"), pl.min(LINE)).with_columns(folded=folded_name)
    majority_name = pl.col("system").get(pl.col("len").arg_max()).over([*keys[:-1], "folded"])
    is_rare = pl.col("len") < pl.col("len").max().over([*keys[:-1], "folded"])
    for row in systems.with_columns(majority=majority_name).filter(is_rare).sort(LINE).iter_rows(named=True):
        raise InputError(
            f"{table.log.format_location(row[LINE])}: the system {row['system']!r} is spelled "
            f"{row['majority']!r} in other rows. Use one spelling, or give the two systems distinct names."
        )

"""The parser of JSON Lines, and of a JSON array of objects."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.columns import format_names
from mtgauge.io.raw import LINE, SPANS, check_column_count, escape_column_name
from mtgauge.io.spool import BATCH_BYTES, CELL_BYTES
from mtgauge.io.text import format_path, limit_size, read_table_lines

Record = dict[str, str | list[str]]

# Numbers keep their spelling, since they may be translations.
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=str)


def iterate_json_values(path: str, chunks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yield each row's value with its line, or with its 1-based index in an array."""
    location, prefix = format_path(path), ""
    while "\n" not in prefix.strip() and len(prefix) < 1000 and (chunk := next(chunks, "")):
        prefix += chunk
    chunks = chain([prefix], chunks)
    if prefix.lstrip().startswith("["):
        yield from enumerate(_decode_value(location, 1, "".join(limit_size(path, chunks))), 1)
    elif prefix.lstrip().partition("\n")[0].strip() == "{":
        value = _decode_value(location, 1, "".join(limit_size(path, chunks)))
        raise make_single_object_error(location, list(value))
    else:
        for number, line in enumerate(read_table_lines(path, chunks), 1):
            if line.strip():
                yield number, _decode_value(location, number, line)


def make_single_object_error(location: str, keys: Sequence[str]) -> InputError:
    return InputError(
        f"{location} is a single JSON object, such as a file of UI strings, with the keys "
        f"{format_names(keys)}. Give one object per segment, as in "
        '{"source": "…", "reference": "…", "hypothesis": "…"}, or give --input-format json for strings.'
    )


def _decode_value(location: str, first_line: int, text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{location}, line {first_line - 1 + getattr(error, 'lineno', 1)}: invalid JSON "
            f"({getattr(error, 'msg', 'nested too deeply')}). Write one whole object on each line."
        ) from None


def read_json(path: str, chunks: Iterator[str]) -> Iterator[pl.DataFrame]:
    records: dict[int, Record] = {}
    names: dict[str, None] = {}
    location, byte_count = format_path(path), 0
    for line, value in iterate_json_values(path, chunks):
        if not isinstance(value, dict):
            raise InputError(f'{location}, line {line}: not an object. Write each row as {{"mt": ...}}.')
        records[line] = record = flatten_object(value)
        names |= dict.fromkeys(record)
        check_column_count(location, len(names))
        try:
            byte_count += len("".join([*record, *map("".join, record.values())]).encode())
        except UnicodeEncodeError:
            raise InputError(f"{location}, line {line}: half of a surrogate pair. Write UTF-8.") from None
        if byte_count + CELL_BYTES * len(names) * len(records) >= BATCH_BYTES:
            yield _build_batch(records)
            records, byte_count = {}, 0
    if records:
        yield _build_batch(records)


def flatten_object(fields: dict[str, Any]) -> Record:
    """Give each field of a nested object a column, and drop deeper values. A null is a blank cell."""
    record: Record = {}
    for name, value in fields.items():
        nested = {f"{name} {key}": entry for key, entry in value.items()} if isinstance(value, dict) else None
        for column, cell in (nested or {name: value}).items():
            if column == SPANS and isinstance(cell, list):
                record[column] = json.dumps(cell)
            elif isinstance(cell, list):
                record[column] = [entry for entry in cell if isinstance(entry, str)]
            elif not isinstance(cell, dict):
                record[column] = "" if cell is None else str(cell)
    return record


def _build_batch(records: dict[int, Record]) -> pl.DataFrame:
    columns = {LINE: pl.Series(list(records))}
    for name in dict.fromkeys(chain.from_iterable(records.values())):
        cells = [record.get(name) for record in records.values()]
        dtype = pl.List(pl.String) if list in map(type, cells) else pl.String()
        if dtype == pl.List:
            cells = [[cell] if isinstance(cell, str) else cell for cell in cells]
        columns[escape_column_name(name)] = pl.Series(cells, dtype=dtype)
    return pl.DataFrame(columns)

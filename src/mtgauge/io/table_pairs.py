"""Tables that hold several language pairs, split into the inputs of each pair."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, batched, chain
from typing import Any

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.columns import format_names
from mtgauge.io.directory_files import is_structured
from mtgauge.io.language_pairs import is_language_code
from mtgauge.io.names import get_system_names
from mtgauge.io.options import Encodings
from mtgauge.io.pair_files import (
    DEFAULT_SYSTEM_NAME,
    PairFiles,
    check_shared_file,
    identify_pair,
    match_pairs,
    select_pairs,
    unify_spellings,
)
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.spool import Spool
from mtgauge.io.text import format_path, read_lines
from mtgauge.io.translation_table import TranslationTable
from mtgauge.text.languages import parse_languages

_TEXT_BATCH_LINES = 10_000
_MAX_MEMORY_BYTES = 2**25


def split_tables(files: PairFiles, langs: Sequence[str], encoding: Encodings) -> dict[str, PairFiles]:
    """Return the inputs of each pair that `langs` selects, or nothing if `files` are of one pair."""
    tables = dict(files.tables or {})
    stated_pairs = {path: table.find_pairs() for path, table in tables.items()}
    hypothesis_pairs = [stated_pairs.get(path, {}) for path in files.hypotheses]
    guide_path = next((path for path, pairs in stated_pairs.items() if len(pairs) > 1), None)
    if guide_path is None and not _are_different_pairs(files, stated_pairs):
        return {}
    spellings = list(chain(*hypothesis_pairs)) or list(chain(*stated_pairs.values()))
    if len(langs) == 1 and guide_path and len(match_pairs(langs[0], spellings)) < 2:
        return {}
    for path, table in tables.items() if not langs else ():
        _check_pair_column(table, stated_pairs[path])
    location = format_path(guide_path) if guide_path else "the input"
    lps = select_pairs(location, list(dict.fromkeys(unify_spellings(spellings).values())), langs)
    if guide_path:
        paths = dict.fromkeys(filter(None, [*files.hypotheses, *files.references, files.source]))
        guides = [tables[path] for path, pairs in stated_pairs.items() if len(pairs) > 1]
        for path in (path for path in paths if not stated_pairs.get(path)):
            if labelled_table := _copy_pair_column(guides, path, tables.get(path), encoding):
                tables[path], stated_pairs[path] = labelled_table, labelled_table.find_pairs()
            elif path in files.hypotheses:
                raise InputError(
                    f"{format_path(path)} states no language pair, and does not have a line for each row of "
                    f"{location}. Add an lp column, or choose one pair with -l."
                )
    for role, path in files.list_shared_paths():
        if not stated_pairs.get(path):
            check_shared_file(path, role, lps)
    partitions = {
        path: _partition_table(table, stated_pairs[path])
        for path, table in tables.items()
        if stated_pairs[path]
    }
    pair_files = {lp: _select_files(replace(files, tables=tables), lp, partitions) for lp in lps}
    if guide_path is None and all(len(files.hypotheses) == 1 for files in pair_files.values()):
        # One file per pair is one system's output, whatever the files are called.
        return {lp: replace(files, system_names=[DEFAULT_SYSTEM_NAME]) for lp, files in pair_files.items()}
    return pair_files


def _are_different_pairs(files: PairFiles, stated_pairs: Mapping[str, Iterable[str]]) -> bool:
    """Return whether all hypotheses and references state a pair, and the hypotheses' languages differ."""
    pairs = [next(iter(stated_pairs.get(path, ())), "") for path in (*files.hypotheses, *files.references)]
    if not all(map(is_language_code, pairs)):
        return False
    sides = zip(*map(parse_languages, pairs[: len(files.hypotheses)]), strict=True)
    return any(len({language.code for language in side if language}) > 1 for side in sides)


def _check_pair_column(table: TranslationTable, pairs: Collection[str]) -> None:
    if not all(map(is_language_code, pairs)):
        table.check_pairs()
    for batch in table.batches if pairs else ():
        if len(lines := batch.filter(pl.col("lp").is_null())[LINE]):
            raise InputError(
                f"{table.log.format_location(lines[0])}: the language pair is blank. Give it in every row, "
                "or choose one pair with -l."
            )


def _copy_pair_column(
    guides: Sequence[TranslationTable], path: str, table: TranslationTable | None, encoding: Encodings
) -> TranslationTable | None:
    """Return the file `path` with the `lp` column of `guides`, or None unless it has a line for each row."""
    if any("system" in guide.columns for guide in guides) or (table is None and is_structured(path)):
        return None
    pairs, *others = (pl.concat(batch["lp"] for batch in guide.batches) for guide in guides)
    if table is None:
        lines = batched(enumerate(read_lines(path, encoding), 1), _TEXT_BATCH_LINES, strict=False)
        frames = (pl.DataFrame(batch, [LINE, "hypothesis"], orient="row") for batch in lines)
        is_segment = (pl.col(LINE) <= len(pairs)) | (pl.col("hypothesis").str.strip_chars() != "")
        table = TranslationTable(
            ReadLog(format_path(path)), Spool(frame.filter(is_segment) for frame in frames)
        )
    if table.count_rows() != len(pairs):
        return None
    if not all(map(pairs.equals, others)):
        raise InputError(
            f"{format_path(path)} is aligned by position, but the tables differ in the order of their "
            "language pairs. Add an lp column to it, or give every table the same rows in the same order."
        )
    offsets = accumulate(map(len, table.batches), initial=0)
    batches = (
        batch.with_columns(lp=pairs.slice(offset, len(batch)))
        for batch, offset in zip(table.batches, offsets, strict=False)
    )
    return replace(table, batches=Spool(batches))


class _SpoolView(Sequence[pl.DataFrame]):
    """Some of a spool's batches. All pairs share one spool, and so one file descriptor and memory limit."""

    def __init__(self, spool: Spool, indices: Sequence[int]) -> None:
        self._spool, self._indices = spool, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self._spool[self._indices[index]]


def _partition_table(table: TranslationTable, pairs: Iterable[str]) -> dict[str, TranslationTable]:
    """Return a table without `lp` for each of `pairs`, under its first spelling, in one pass."""
    spellings = unify_spellings(pairs)

    def split_batch(batch: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        rows = batch.with_columns(pl.col("lp").replace_strict(spellings, default=None)).drop_nulls("lp")
        for (lp,), partition in rows.partition_by("lp", include_key=False, as_dict=True).items():
            logs[lp].row_count += len(partition)
            yield lp, partition

    log, notices = table.log, table.log.build_notices()
    logs = {lp: ReadLog(log.location, log.unit, other_notices=list(notices)) for lp in spellings.values()}
    remaining_batches, first_batches, byte_count = iter(table.batches), [], 0
    while byte_count <= _MAX_MEMORY_BYTES and (batch := next(remaining_batches, None)) is not None:
        first_batches.append(batch)
        byte_count += int(batch.estimated_size())
    if byte_count <= _MAX_MEMORY_BYTES:
        # Each pass over a spooled batch has a fixed cost, which many small pairs would multiply.
        partitions = split_batch(pl.concat(first_batches))
        return {lp: replace(table, log=logs[lp], batches=[rows]) for lp, rows in partitions}
    indices: dict[str, list[int]] = {lp: [] for lp in logs}

    def iterate_partitions() -> Iterator[pl.DataFrame]:
        partitions = chain.from_iterable(map(split_batch, chain(first_batches, remaining_batches)))
        for index, (lp, rows) in enumerate(partitions):
            indices[lp].append(index)
            yield rows

    spool = Spool(iterate_partitions())
    return {lp: replace(table, log=logs[lp], batches=_SpoolView(spool, indices[lp])) for lp in logs}


def _select_files(
    files: PairFiles, lp: str, partitions: Mapping[str, Mapping[str, TranslationTable]]
) -> PairFiles:
    tables = {path: table for path, table in (files.tables or {}).items() if path not in partitions}
    for path, tables_by_pair in partitions.items():
        matches = match_pairs(lp, tables_by_pair)
        if path in files.hypotheses:
            matches = [match for match in matches if identify_pair(match) == identify_pair(lp)]
        if len(matches) > 1:
            raise InputError(
                f"{format_path(path)}: {lp} could be any of {format_names(matches)}. Use one spelling."
            )
        if matches:
            tables[path] = tables_by_pair[matches[0]]

    def has_pair(path: str) -> bool:
        return path in tables or path not in partitions

    for paths in (files.references, list(filter(None, [files.source]))):
        if paths and not any(map(has_pair, paths)):
            raise InputError(
                f"{format_path(paths[0])} has no rows for {lp}. Add them, or choose pairs with -l."
            )
    systems = zip(files.hypotheses, get_system_names(files.hypotheses), strict=True)
    hypotheses, system_names = zip(*((path, name) for path, name in systems if has_pair(path)), strict=True)
    references = list(filter(has_pair, files.references))
    return replace(
        files, hypotheses=hypotheses, references=references, system_names=system_names, tables=tables
    )

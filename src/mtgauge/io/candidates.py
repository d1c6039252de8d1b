"""Candidate pools from N lines per source, a Moses n-best list, JSON Lines, or several systems' outputs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice, zip_longest
from operator import itemgetter

from mtgauge.data.candidates import MAX_CANDIDATES, CandidatePool, build_pool
from mtgauge.errors import InputError, OptionError
from mtgauge.io import text as text_files
from mtgauge.io.inputs import open_inputs
from mtgauge.io.names import get_format
from mtgauge.io.options import ReadOptions

_NBEST_LINE = re.compile(r"\s*([0-9]{1,12})[ \t]*\|\|\|(.*)", re.DOTALL)
_MAX_SKIPPED_IDS = 1000


@dataclass(frozen=True, slots=True)
class CandidateFiles:
    """If an input is a pipe, `iterate_pools` can run only once."""

    paths: Sequence[str]
    source: str | None = None
    pool_size: int | None = None
    """The number of lines per source."""
    options: ReadOptions = ReadOptions()  # noqa: RUF009  ReadOptions is frozen.

    def __post_init__(self) -> None:
        if not self.paths:
            raise OptionError("no candidates were given. Name their file, or - for standard input.")
        if self.pool_size is not None and not 1 <= self.pool_size <= MAX_CANDIDATES:
            raise OptionError(f"-n cannot be {self.pool_size}. Give a number from 1 to {MAX_CANDIDATES:,}.")
        if self.list_paths().count(text_files.STDIN) > 1:
            raise OptionError("- was given twice, but there is only one standard input. Save one to a file.")
        text_files.check_encodings(self.options.encoding, self.list_paths())

    def list_paths(self) -> list[str]:
        return [*self.paths, *filter(None, [self.source])]

    def count_pools(self) -> int | None:
        """Validate the files and return the number of sources, or None if they cannot be read twice."""
        can_reread = all(map(text_files.can_reread, self.list_paths()))
        return sum(1 for _ in self.iterate_pools()) if can_reread else None

    def iterate_pools(self) -> Iterator[CandidatePool]:
        """Yield at least one pool."""
        path, *other_paths = self.paths
        file_format = self.options.format or get_format(path)
        if other_paths or file_format not in (None, "text", "jsonl"):
            yield from self._read_systems()
            return
        location, chunks = text_files.format_path(path), text_files.iterate_text(path, self.options.encoding)
        prefix = next(chunks, "")
        chunks = chain([prefix], chunks)
        # With this limit on a line, a runaway generation is one unreadable candidate and not an error.
        lines = enumerate(text_files.read_table_lines(path, chunks), 1)
        if file_format == "jsonl" or (not file_format and not self.pool_size and prefix.lstrip()[:1] == "{"):
            pools = self._read_json(path, chunks)
        elif not file_format and _NBEST_LINE.match(prefix):
            pools = _read_nbest(location, lines)
        else:
            pools = self._read_plain(location, lines) if prefix else iter(())
        if not (first_pool := next(pools, None)):
            raise InputError(f"{location} is empty. Give one candidate per line.")
        pools = chain([first_pool], pools)
        yield from self._attach_sources(location, pools, self.source) if self.source else pools

    def _read_plain(self, location: str, lines: Iterator[tuple[int, str]]) -> Iterator[CandidatePool]:
        if not self.pool_size:
            raise OptionError(f"{location} is plain text. Give the number of candidates per source with -n.")
        while first := next(lines, None):
            pool = build_pool(
                f"{location}, line {first[0]}", chain([first], islice(lines, self.pool_size - 1))
            )
            if len(pool.texts) == self.pool_size:
                yield pool
            elif not _is_blank(pool):
                raise InputError(
                    f"{location} has {pool.lines[-1]:,} lines, which is not a multiple of -n "
                    f"{self.pool_size}. Give that many lines for every source; an empty line counts as one."
                )

    def _read_json(self, path: str, chunks: Iterator[str]) -> Iterator[CandidatePool]:
        # Imported here so that plain text does not load Polars.
        from mtgauge.io.candidate_records import read_json_pools
        from mtgauge.io.columns import parse_column_options
        from mtgauge.io.json_records import iterate_json_values

        values, roles = iterate_json_values(path, chunks), parse_column_options(self.options.columns)
        return read_json_pools(text_files.format_path(path), values, self.pool_size, roles)

    def _read_systems(self) -> Iterator[CandidatePool]:
        line = 0
        for chunk in open_inputs(self.paths, source=self.source, options=self.options).iterate_chunks():
            system_count = len(chunk.systems)
            if system_count < 2 or self.pool_size not in (None, system_count):
                raise InputError(
                    f"{', '.join(self.paths)}: each system gives one candidate per source, which makes "
                    f"{system_count}, not {self.pool_size or 'several'}. Give a file or a column for each "
                    "system, or one text file with -n lines per source."
                )
            for index, texts in enumerate(zip(*chunk.systems.values(), strict=True)):
                line += 1
                source = chunk.sources[index] if chunk.sources else None
                yield build_pool(f"segment {line}", ((line, text) for text in texts), source)

    def _attach_sources(
        self, location: str, pools: Iterator[CandidatePool], path: str
    ) -> Iterator[CandidatePool]:
        """Blank lines past the end of the other file are ignored."""
        pool_count = source_count = 0
        is_mismatched = False
        for pool, source in zip_longest(pools, self._read_sources(path)):
            pool_count += pool is not None
            source_count += source is not None
            if pool is not None and source is not None:
                yield replace(pool, source=source)
            else:
                is_mismatched |= bool(source.strip()) if pool is None else not _is_blank(pool)
        if is_mismatched:
            remedy = "Give each source once, in the candidates' order"
            raise InputError(
                f"{location} has candidates for {pool_count:,} source{'s' * (pool_count != 1)} but "
                f"{text_files.format_path(path)} has {source_count:,}. "
                + (f"{remedy}, and check -n {self.pool_size}." if self.pool_size else f"{remedy}.")
            )

    def _read_sources(self, path: str) -> Iterator[str]:
        if self.options.format != "text" and get_format(path):
            raise InputError(f"{path} is not plain text. Give -s a file with one source per line.")
        return text_files.read_lines(path, self.options.encoding)


def _read_nbest(location: str, lines: Iterator[tuple[int, str]]) -> Iterator[CandidatePool]:
    """Read lines of the form `id ||| text ||| features ||| score`. An absent id gives an empty pool."""

    def parse_line(line: int, text: str) -> tuple[int, int, str]:
        if not (match := _NBEST_LINE.match(text)):
            raise InputError(
                f"{location}, line {line}: not a line of an n-best list. Write 'id ||| text ||| features ||| "
                "score', or give --input-format text to read plain lines."
            )
        return int(match[1]), line, match[2].partition("|||")[0].strip(" \t")

    next_id = 0
    entries = (parse_line(line, text) for line, text in lines if text.strip())
    for segment_id, group in groupby(entries, itemgetter(0)):
        candidates = (entry[1:] for entry in group)
        first = next(candidates)
        # A first id above 0 may mean that the ids count from 1, which would shift every source.
        if not next_id <= segment_id <= next_id + (_MAX_SKIPPED_IDS if next_id else 0):
            raise InputError(
                f"{location}, line {first[0]}: the id is {segment_id}, where {next_id} was expected. "
                "Number the sources from 0, and sort the lines by id."
            )
        yield from [CandidatePool((), ())] * (segment_id - next_id)
        yield build_pool(f"{location}, line {first[0]}", chain([first], candidates))
        next_id = segment_id + 1


def _is_blank(pool: CandidatePool) -> bool:
    return not any(map(str.strip, pool.texts))

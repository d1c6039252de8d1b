"""The outputs of `mtgauge filter`, whose formats follow from their names and from the input's format."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mtgauge.cli.output import stage_output, write_binary_output, write_tables
from mtgauge.data.corpus import Corpus
from mtgauge.errors import OptionError
from mtgauge.io.names import COMPRESSIONS, get_format, strip_compression_suffix
from mtgauge.io.text import can_reread
from mtgauge.report import corpus as rendering
from mtgauge.report.escape import escape_for_terminal
from mtgauge.report.table import DATA_FORMATS, TableFormat
from mtgauge.selection.filter.run import Decision

Writer = Callable[[Iterable[Decision]], None]

_UNWRITABLE_EXTENSIONS = (".xls", ".xlsm", ".xlsb", ".ods", ".zip")


def plan_kept_outputs(corpus: Corpus, input_path: str, targets: Sequence[Path]) -> list[Writer]:
    """Return a writer for each target, or one for stdout if there is none."""
    if len(targets) == len(corpus.files) == 2:
        return [partial(_write_original_rows, corpus, index, target) for index, target in enumerate(targets)]
    if len(targets) > 1:
        raise OptionError("give -o once, or twice for the two files of -s and -t.")
    target = targets[0] if targets else None
    if target and target.suffix.lower() in (".parquet", ".pq"):
        if (
            get_format(input_path) != "parquet"
            or strip_compression_suffix(input_path) != input_path
            or not can_reread(input_path)
        ):
            raise OptionError(
                f"{target}: Parquet is written only from an uncompressed Parquet file. "
                "End the name in .tsv or .jsonl."
            )
        return [partial(_write_parquet_rows, input_path, target)]
    format = _get_table_format(target)
    # A file's extension may not say how it is delimited, so the same extension means the same format.
    if len(corpus.files) == 1 and format in (None, corpus.files[0].format, get_format(input_path)):
        return [partial(_write_original_rows, corpus, 0, target)]
    return [partial(_write_converted_rows, corpus, format or "tsv", target)]


def plan_dropped_output(corpus: Corpus, target: Path) -> Writer:
    return partial(_write_dropped_rows, corpus, _get_table_format(target) or "tsv", target)


def _get_table_format(target: Path | None) -> Any:
    format = get_format(target) if target else None
    if target and (format not in (None, *DATA_FORMATS) or target.suffix.lower() in _UNWRITABLE_EXTENSIONS):
        raise OptionError(
            f"{target}: filter cannot write this format. End the name in .tsv, .csv, .jsonl or .xlsx."
        )
    return format


def _write_original_rows(
    corpus: Corpus, file_index: int, target: Path | None, decisions: Iterable[Decision]
) -> None:
    rows = (decision.row for decision in decisions if not decision.reason)
    _write_file(rendering.render_original_rows(corpus.files[file_index], file_index, rows), target)


def _write_converted_rows(
    corpus: Corpus, format: str, target: Path | None, decisions: Iterable[Decision]
) -> None:
    rows = (decision.row for decision in decisions if not decision.reason)
    _write_file(rendering.render_converted_rows(corpus, rows, format), target)


def _write_parquet_rows(input_path: str, target: Path, decisions: Iterable[Decision]) -> None:
    is_kept = bytes(not decision.reason for decision in decisions)
    with stage_output(target) as path:
        rendering.copy_parquet_rows(input_path, is_kept, path)


def _write_dropped_rows(
    corpus: Corpus, format: TableFormat, target: Path, decisions: Iterable[Decision]
) -> None:
    table = rendering.build_dropped_table(corpus, decisions)
    if format != "xlsx" and target.suffix.lower() in COMPRESSIONS:
        _write_file(map(str.encode, table.render_lines(format)), target)
    else:
        write_tables([table], format, target)


def _write_file(fragments: Iterable[bytes], target: Path | None) -> None:
    if target and (module_name := COMPRESSIONS.get(target.suffix.lower())):
        fragments = _compress_fragments(fragments, module_name)
    elif target is None and sys.stdout.isatty():
        fragments = map(_escape_line, fragments)
    write_binary_output(fragments, target)


def _compress_fragments(fragments: Iterable[bytes], module_name: str) -> Iterator[bytes]:
    """The gzip module would store the time, so that two runs would give different files."""
    from compression import bz2, lzma, zlib, zstd

    factories: dict[str, Callable[[], Any]] = {
        "gzip": partial(zlib.compressobj, wbits=16 + zlib.MAX_WBITS),
        "bz2": bz2.BZ2Compressor,
        "lzma": lzma.LZMACompressor,
        "zstd": zstd.ZstdCompressor,
    }
    compressor = factories[module_name]()
    yield from map(compressor.compress, fragments)
    yield compressor.flush()


def _escape_line(line: bytes) -> bytes:
    cells = line.decode(errors="backslashreplace").rstrip("\r\n").split("\t")
    return ("\t".join(map(escape_for_terminal, cells)) + "\n").encode()

"""Checks and opens every output: stdout, a stream, or a file that is replaced atomically."""

import io
import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import cast, get_args

from mtgauge.cli.options import ResultFormat
from mtgauge.errors import OptionError
from mtgauge.io.text import STDIN
from mtgauge.metrics.registry import split_metrics
from mtgauge.report.json_output import format_json
from mtgauge.report.table import Table, TableFormat, render_tables

_FORMATS_BY_EXTENSION = {
    ".json": "json",
    ".tsv": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".tex": "latex",
    ".md": "markdown",
    ".xml": "junit",
}
_OTHER_TEXT_EXTENSIONS = (".html", ".htm", ".yaml", ".yml")
_BINARY_EXTENSIONS = (".xls", ".ods", ".parquet", ".pdf", ".docx", ".gz", ".zip", ".png")
_OPTION_VALUE = re.compile(r"=(.+?)(?=:[\w-]+=|$)")
_WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def choose_format[T: str](
    requested: T | None, output: Path | None, supported_formats: Sequence[T] = get_args(ResultFormat)
) -> T:
    """Return the format of `-f`, or else the one that the extension of `output` names."""
    extension = output.suffix.lower() if output else ""
    result_format = requested or _FORMATS_BY_EXTENSION.get(extension, "table")
    if not requested and result_format == "markdown" and result_format not in supported_formats:
        result_format = "table"  # Plain text is readable in a Markdown file.
    is_terminal = _is_stdout(output) and sys.stdout is not None and sys.stdout.isatty()
    is_mismatched = (result_format == "xlsx") != (extension == ".xlsx") and bool(extension or is_terminal)
    if is_mismatched and "xlsx" in supported_formats:
        raise OptionError(
            f"-f {result_format} does not suit {output or 'a terminal'}. For a workbook, omit -f and give "
            "-o a name that ends in .xlsx; for text, use another extension."
        )
    is_unsupported = extension in _BINARY_EXTENSIONS + (() if requested else _OTHER_TEXT_EXTENSIONS)
    if is_unsupported or is_mismatched or result_format not in supported_formats:
        extensions = [suffix for suffix, name in _FORMATS_BY_EXTENSION.items() if name in supported_formats]
        raise OptionError(
            f"{output}: this command writes no {extension} file. End the name in {', '.join(extensions)} or "
            f".txt, or choose from {', '.join(supported_formats)} with -f."
        )
    return cast(T, result_format)


def check_outputs(
    inputs: Sequence[str | Path],
    output: Path | None,
    *other_files: Path | None,
    directories: Sequence[Path] = (),
    metrics: Sequence[str] | None = None,
) -> None:
    """Refuse, before any work, an output that cannot be written, is named twice or is an input.

    `output` is None for stdout. Each of `directories` is replaced as a whole, so it may hold no input.
    The option values in `metrics` count as inputs, since any may be a path, such as a model's.
    """
    inputs = [*inputs, *chain(*map(_OPTION_VALUE.findall, split_metrics(metrics or ())))]
    targets = [output, *filter(None, other_files)]
    if sum(map(_is_stdout, targets)) > 1:
        raise OptionError("standard output cannot hold two results. Give a file for one of them.")
    if any(map(_is_stdout, targets)) and sys.stdout is None:
        raise OptionError("standard output is closed. Give a file for the results with -o.")
    files = [target for target in targets if target and not _is_stdout(target) and not _is_stream(target)]
    for file, count in Counter(file.resolve() for file in files).items():
        if count > 1:
            raise OptionError(f"{file} cannot hold two results. Give each a name of its own.")
    for file in files:
        if file.is_dir():
            raise OptionError(f"{file} is a directory. Give the name of a file to write.")
        if file.exists():
            _check_replaceable(file, inputs)
        _check_directory(file, file.resolve().parent)
    for directory in directories:
        for path in map(Path, inputs):
            if path.exists() and path.resolve().is_relative_to(directory.resolve()):
                raise OptionError(f"{directory} holds the input {path}. Choose another output directory.")
        _check_directory(directory, directory.resolve())
        _check_directory(directory, directory.resolve().parent)  # It is staged there.


def _check_replaceable(file: Path, inputs: Sequence[str | Path]) -> None:
    status = file.stat()
    if any(os.path.samestat(status, other) for path in inputs for other in _list_file_statuses(path)):
        raise OptionError(f"{file} is one of the inputs and would be overwritten. Choose another name.")
    # Replacing a file needs only its directory's permission, so the system would not refuse this.
    if not status.st_mode & _WRITE_PERMISSIONS or not os.access(file, os.W_OK):
        raise OptionError(f"{file} is write-protected. Choose another name, or make it writable.")


def _list_file_statuses(path: str | Path) -> Iterator[os.stat_result]:
    """Yield the status of an input: of what stdin is redirected from, a file, or a directory's files."""
    if str(path) == STDIN:
        with suppress(OSError, AttributeError):  # A closed or in-memory stdin is no file.
            yield os.fstat(sys.stdin.fileno())
    else:
        yield from (file.stat() for file in (Path(path), *Path(path).rglob("*")) if file.exists())


def _check_directory(target: Path, directory: Path) -> None:
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise OptionError(
            f"{target} cannot be written: {existing} is not a writable directory. Choose another."
        )


def _is_stdout(target: Path | None) -> bool:
    return target is None or str(target) in ("-", "/dev/stdout")


def should_use_colour(target: Path | None) -> bool:
    return target is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def write_output(text: str | Iterable[str], target: Path | None = None) -> None:
    """Write UTF-8 text, or its fragments, to `target` or else to stdout."""
    fragments = [text] if isinstance(text, str) else text
    if target is None or _is_stdout(target):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.writelines(fragments)
        sys.stdout.flush()
    else:
        with stage_output(target) as path, path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(fragments)


def write_binary_output(fragments: Iterable[bytes], target: Path | None) -> None:
    if target is None or _is_stdout(target):
        sys.stdout.buffer.writelines(fragments)
        sys.stdout.flush()
    else:
        with stage_output(target) as path, path.open("wb") as file:
            file.writelines(fragments)


@contextmanager
def stage_output(target: Path) -> Iterator[Path]:
    """Yield the path to write: `target` if it is a stream, else a file that replaces it on success."""
    if _is_stream(target):
        yield target
        return
    from mtgauge.storage import write_atomically

    try:
        with write_atomically(target.resolve()) as staged:
            yield staged
            if target.exists():
                staged.chmod(target.stat().st_mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error


def write_json(document: object, target: Path | None) -> None:
    write_output(format_json(document), target)


def write_tables(tables: Sequence[Table], table_format: TableFormat, target: Path | None) -> None:
    """Write `tables`, of which there must be exactly one for `DATA_FORMATS`."""
    if table_format == "xlsx":
        from mtgauge.report.workbook import render_workbook

        write_binary_output([render_workbook(*tables)], target)
        return
    lines = render_tables(tables, table_format, colour=should_use_colour(target))
    # Without a byte-order mark, Excel decodes CSV with the system's legacy code page.
    needs_mark = table_format == "csv" and target and not _is_stdout(target) and not _is_stream(target)
    write_output(chain("\ufeff", lines) if needs_mark else lines, target)


def _is_stream(target: Path) -> bool:
    """Return whether `target` is a pipe or a device, which must be written to and not replaced."""
    return target.exists() and not target.is_file() and not target.is_dir()

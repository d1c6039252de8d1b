"""The role, format and system name of each file that a command line names."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mtgauge.errors import InputError, OptionError
from mtgauge.io.names import get_format, get_keyed_format, get_system_names, get_unsupported_format
from mtgauge.io.options import Format, ReadOptions
from mtgauge.io.text import STDIN, can_reread, check_encodings


class InputFile(NamedTuple):
    role: Literal["hypothesis", "reference", "source", "docs"]
    path: str
    format: Format
    name: str


def list_input_files(
    hypotheses: Sequence[str],
    references: Sequence[str],
    source: str | None,
    docs: str | None,
    options: ReadOptions,
) -> list[InputFile]:
    other_paths = [*references, *filter(None, [source])]
    _check_paths(hypotheses, other_paths, docs, options)
    files = [
        InputFile("hypothesis", path, options.format or _find_format(path, options), name)
        for path, name in zip(hypotheses, get_system_names(hypotheses), strict=True)
    ]
    if len(files) == 1 and not other_paths and files[0].format == "text" and not options.format:
        # A single file can only be a table, whatever its name: Excel saves tab-separated text as .txt.
        files[0] = files[0]._replace(format="csv")
    for index, path in enumerate(other_paths):
        format = "text" if options.format == "text" else _find_format(path, options)
        files.append(InputFile("reference" if index < len(references) else "source", path, format, path))
    return [*files, InputFile("docs", docs, "text", docs)] if docs else files


def _find_format(path: str, options: ReadOptions) -> Format:
    format = get_keyed_format(path) or get_format(path) or "text"
    if format not in ("json", "xml"):
        return format
    from mtgauge.io.keyed.reading import resolve_format

    return resolve_format(path, format, options) if can_reread(path) else get_format(path) or format


def _check_paths(
    hypotheses: Sequence[str], other_paths: Sequence[str], docs: str | None, options: ReadOptions
) -> None:
    for path in (*hypotheses, *other_paths) if options.format != "text" else ():
        if name := get_unsupported_format(path):
            raise InputError(
                f"{path} is in {name} that mtgauge does not read. Export its text as XLIFF, a table or one "
                "segment per line, or give --input-format text to score its raw lines."
            )
    if not hypotheses:
        raise OptionError("no hypotheses were given. Name a file for each system, or one table.")
    paths = [*hypotheses, *other_paths, *filter(None, [docs])]
    if paths.count(STDIN) > 1:
        raise OptionError("- was given twice, but there is only one standard input. Save one to a file.")
    check_encodings(options.encoding, paths)

"""What a file name determines: the format, the system name, the data set and the language pair."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mtgauge.io.options import Format
from mtgauge.io.text import STDIN, format_path

_EXTENSIONS: dict[Format, tuple[str, ...]] = {
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": (".parquet", ".pq"),
    "xliff": (".xliff", ".xlf", ".sdlxliff", ".mqxliff", ".mxliff"),
    "tmx": (".tmx",),
    "xml": (".xml",),
}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
"""The module of `compression` for each suffix."""
_KEYED_EXTENSIONS: dict[Format, tuple[str, ...]] = {
    "po": (".po", ".pot"),
    "json": (".json",),
    "arb": (".arb",),
    "properties": (".properties",),
    "strings": (".strings",),
    "srt": (".srt",),
    "vtt": (".vtt",),
}
_UNSUPPORTED_FORMATS = {
    "a localisation format": (".xcstrings", ".stringsdict", ".resx", ".resw", ".ftl", ".yml", ".yaml"),
    "a subtitle format": (".ass", ".ssa", ".sbv", ".ttml", ".dfxp"),
}
_PAIR_SUFFIX = re.compile(r"\.([a-z]{2,3}-[a-z]{2,3})$")
_REFERENCE_SUFFIX = re.compile(r"\.(ref\w*)\.txt$")


def strip_compression_suffix(name: str) -> str:
    stem, extension = os.path.splitext(name)  # noqa: PTH122  A Path would normalise the rest.
    return stem if extension.lower() in COMPRESSIONS else name


def _match_extension[T](path: str | Path, extensions: Mapping[T, tuple[str, ...]]) -> T | None:
    name = strip_compression_suffix(str(path)).lower()
    return next((value for value, suffixes in extensions.items() if name.endswith(suffixes)), None)


def get_format(path: str | Path) -> Format | None:
    """Return the format of rows with a source and a translation that the extension names, if any."""
    return _match_extension(path, _EXTENSIONS)


def get_keyed_format(path: str) -> Format | None:
    """Return the format of strings or subtitles that the extension names. A .json file may be either."""
    return _match_extension(path, _KEYED_EXTENSIONS)


def get_unsupported_format(path: str) -> str | None:
    """Return the kind of a text format whose keys and timings would be scored as translations."""
    return _match_extension(path, _UNSUPPORTED_FORMATS)


def _get_file_name(path: str) -> str:
    is_pipe = path == STDIN or path.startswith("/dev/fd/")
    name = format_path(path) if is_pipe else Path(path).absolute().name
    return os.fsencode(name).decode(errors="replace")


def get_system_names(paths: Sequence[str]) -> list[str]:
    """Return the file names, or the paths as given where two files share a name."""
    name_counts = Counter(map(_get_file_name, set(paths)))
    return make_names_unique(
        format_path(path) if name_counts[name := _get_file_name(path)] > 1 else name for path in paths
    )


def make_names_unique(names: Iterable[str]) -> list[str]:
    """Append (2), (3) and so on to duplicates."""
    unique_names: dict[str, None] = {}
    duplicate_counts: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in unique_names:
            duplicate_counts[name] += 1
            candidate = f"{name} ({duplicate_counts[name] + 1})"
        unique_names[candidate] = None
    return list(unique_names)


def parse_dataset_and_pair(path: str) -> tuple[str, str | None]:
    """Return ("wmt22-mqm", "en-de") for wmt22-mqm.en-de.parquet."""
    name = strip_compression_suffix(_get_file_name(path))
    stem = name if Path(path).is_dir() else name.rpartition(".")[0] or name
    match = _PAIR_SUFFIX.search(stem)
    return (stem[: match.start()], match[1]) if match else (stem, None)


def parse_reference_names(paths: Sequence[str]) -> tuple[str, ...]:
    """Return "refA" for each path such as en-de.refA.txt, or () if any path has another form."""
    names = tuple(match[1] for path in paths if (match := _REFERENCE_SUFFIX.search(path)))
    return names if len(names) == len(paths) else ()

"""The files that a command line names, as one stream of segments."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.data.notices import Notice
from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.errors import InputError
from mtgauge.io.aligned import AlignedInputs, Argument, Input, TextInput
from mtgauge.io.input_files import InputFile, list_input_files
from mtgauge.io.options import KEYED_FORMATS, Format, ReadOptions
from mtgauge.io.system_selection import skip_other_systems
from mtgauge.io.text import can_reread

# Imported where they are used, so that plain text loads no other reader, and keyed files do not load Polars.
if TYPE_CHECKING:
    from mtgauge.io.keyed.catalog import Catalog
    from mtgauge.io.translation_table import TranslationTable

type CatalogReader = Callable[[str, Format], Catalog]


def read_tables(
    hypotheses: Sequence[str],
    references: Sequence[str] = (),
    source: str | None = None,
    docs: str | None = None,
    options: ReadOptions | None = None,
) -> dict[str, TranslationTable]:
    """Return those of the files that are tables, by path. So is XLIFF or TMX with several language pairs."""
    options = options or ReadOptions()
    files = list_input_files(hypotheses, references, source, docs, options)
    tables = _read_tables(files, options)
    for _, path, format, _ in files:
        if format in ("xliff", "tmx") and not options.lang and can_reread(path):
            from mtgauge.io.keyed.languages import list_pairs

            if len(list_pairs(catalog := _read_catalog(options, path, format))) > 1:
                from mtgauge.io.tables import convert_catalog

                tables[path] = convert_catalog(catalog)
    # The systems of several files may be renamed, so they are selected later.
    if options.systems and len(hypotheses) == 1 and hypotheses[0] in tables:
        tables[hypotheses[0]] = skip_other_systems(tables[hypotheses[0]], options.systems)
    return tables


def open_inputs(
    hypotheses: Sequence[str],
    references: Sequence[str] = (),
    source: str | None = None,
    docs: str | None = None,
    options: ReadOptions | None = None,
    tables: Mapping[str, TranslationTable] | None = None,
    system_names: Sequence[str] | None = None,
) -> TestSetStream:
    """Validate the files, and align them: keyed files by key, and others by position.

    `references` and `source` replace a table's columns. A path in `tables` is not read again.
    `system_names` has one name per path of `hypotheses`, and defaults to the file names.
    """
    options = options or ReadOptions()
    files = list_input_files(hypotheses, references, source, docs, options)
    for index, name in enumerate(system_names or ()):
        files[index] = files[index]._replace(name=name)
    tables = _read_tables(files, options) if tables is None else tables
    return _align_files(files, tables, cache(partial(_read_catalog, options)), options, is_scored=True)


def read_targets(
    hypotheses: Sequence[str],
    references: Sequence[str] = (),
    source: str | None = None,
    docs: str | None = None,
    options: ReadOptions | None = None,
) -> list[TestSet]:
    """Like `open_inputs`, with a test set for each file of hypotheses, and each language pair in it."""
    options = options or ReadOptions()
    files = list_input_files(hypotheses, references, source, docs, options)
    targets, others = files[: len(hypotheses)], files[len(hypotheses) :]
    read_catalog = cache(partial(_read_catalog, options))
    # A pipe that is not held in memory can be read only once.
    has_pipe = any(file.format not in KEYED_FORMATS and not can_reread(file.path) for file in others)
    test_sets = []
    for group in [targets] if has_pipe else [[target] for target in targets]:
        tables = _read_tables([*group, *others], options)
        pairs = [] if options.lang or len(group) > 1 else _list_pairs(group[0], tables, read_catalog)
        for lang in pairs if len(pairs) > 1 else [options.lang]:
            if len(pairs) > 1:
                pair_files = [group[0]._replace(name=f"{group[0].name}:{lang}"), *others]
            else:
                pair_files = [*group, *others]
            pair_tables = {path: replace(table, log=deepcopy(table.log)) for path, table in tables.items()}
            stream = _align_files(
                pair_files, pair_tables, read_catalog, replace(options, lang=lang), is_scored=False
            )
            test_sets.append(stream.read_all())
    return list(_drop_repeated_notices(test_sets))


def _drop_repeated_notices(test_sets: Sequence[TestSet]) -> Iterator[TestSet]:
    """Each test set has the notices of the source and the references."""
    seen: set[Notice] = set()
    for test_set in test_sets:
        yield replace(test_set, notices=tuple(notice for notice in test_set.notices if notice not in seen))
        seen.update(test_set.notices)


def _list_pairs(
    file: InputFile, tables: Mapping[str, TranslationTable], read_catalog: CatalogReader
) -> list[str]:
    if file.path in tables:
        tables[file.path].check_pairs()
        return list(tables[file.path].find_pairs())
    if file.format in ("xliff", "tmx"):
        from mtgauge.io.keyed.languages import list_pairs

        return list_pairs(read_catalog(file.path, file.format))
    return []


def _read_catalog(options: ReadOptions, path: str, format: Format) -> Catalog:
    from mtgauge.io.keyed.reading import read_catalog

    return read_catalog(path, format, options)


def _read_tables(files: Sequence[InputFile], options: ReadOptions) -> dict[str, TranslationTable]:
    formats = {
        file.path: file.format
        for file in files
        if file.format not in ("text", *KEYED_FORMATS) or Path(file.path).is_dir()
    }
    if not formats:
        return {}
    from mtgauge.io.layout.inference import Purpose
    from mtgauge.io.tables import read_table

    purpose: Purpose = "only input" if len(files) == 1 else "aligned input"
    return {
        path: read_table(path, replace(options, format=format), purpose) for path, format in formats.items()
    }


def _align_files(
    files: Sequence[InputFile],
    tables: Mapping[str, TranslationTable],
    read_catalog: CatalogReader,
    options: ReadOptions,
    *,
    is_scored: bool,
) -> AlignedInputs:
    keyed_files = [file for file in files if file.format in KEYED_FORMATS and file.path not in tables]
    text_paths = dict.fromkeys(
        file.path for file in files if file not in keyed_files and file.path not in tables
    )
    inputs: dict[str, Input] = {path: TextInput(path, options.encoding) for path in text_paths}
    if any(file.format == "xliff" for file in keyed_files):
        options = replace(options, labels=[name for name in options.labels if name != "doc"])
    if tables or options.labels:
        hypotheses = [file.path for file in files if file.role == "hypothesis"]
        inputs |= _open_tables(tables, hypotheses, inputs, options)
    # A file that is aligned by position has a line for every row.
    needs_reference = is_scored and len(keyed_files) == len(files)
    keyed_inputs = _match_files(keyed_files, read_catalog, options.lang, needs_reference=needs_reference)
    arguments = defaultdict[str, list[Argument]](list)
    for file in files:
        input = next(keyed_inputs) if file in keyed_files else inputs[file.path]
        arguments[file.role].append(Argument(file.path, file.name, input))
    source, docs = (next(iter(arguments[role]), None) for role in ("source", "docs"))
    return AlignedInputs(arguments["hypothesis"], arguments["reference"], source, docs)


def _match_files(
    files: Sequence[InputFile], read_catalog: CatalogReader, lang: str | None, *, needs_reference: bool
) -> Iterator[Input]:
    from mtgauge.io.keyed.input import build_inputs
    from mtgauge.io.keyed.matching import match_catalogs

    hypotheses, references, sources = (
        [read_catalog(file.path, file.format) for file in files if file.role == role]
        for role in ("hypothesis", "reference", "source")
    )
    matching = match_catalogs(hypotheses, references, next(iter(sources), None), lang)
    names = [file.name for file in files[: len(hypotheses)]]
    yield from build_inputs(matching, names, needs_reference=needs_reference)


def _open_tables(
    tables: Mapping[str, TranslationTable],
    hypotheses: Sequence[str],
    text_inputs: Mapping[str, Input],
    options: ReadOptions,
) -> Mapping[str, Input]:
    from mtgauge.io.columns import format_names, normalise_column_name
    from mtgauge.io.pivot import TableInput, skip_test_suites

    extents = [input.extent for input in text_inputs.values() if input.extent]
    tables = dict(zip(tables, skip_test_suites(list(tables.values()), extents), strict=True))
    inputs = {path: TableInput(table, options.lang, options.labels) for path, table in tables.items()}
    for path in hypotheses:
        if path in inputs and not inputs[path].system_names:
            log = tables[path].log
            names = [column["name"] for column in log.details.get("columns", ())] or ["source", "reference"]
            raise InputError(
                f"{log.location} has no hypotheses, only {format_names(names)}. Name their column with "
                "--column hypothesis=NAME, or give them as another file and this one with -r."
            )
    label_keys = {normalise_column_name(name) for input in inputs.values() for name in input.label_names}
    for name in options.labels:
        if normalise_column_name(name) not in label_keys:
            raise InputError(
                f"no table has a column {name!r} with one value for each segment. "
                "Correct the name given to --label or --by."
            )
    return inputs

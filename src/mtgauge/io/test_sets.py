"""The inputs that a command line names, as a test set for each language pair."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mtgauge.data.test_set import TestSet, TestSetStream
from mtgauge.errors import InputError, OptionError
from mtgauge.io.columns import normalise_column_name
from mtgauge.io.inputs import open_inputs, read_tables
from mtgauge.io.names import get_format, parse_dataset_and_pair
from mtgauge.io.options import ReadOptions
from mtgauge.io.pair_files import PairFiles
from mtgauge.io.system_selection import select_systems
from mtgauge.io.text import STDIN, check_encodings, format_path
from mtgauge.text.languages import parse_languages
from mtgauge.text.scripts import get_default_script


def open_test_sets(
    hypotheses: Sequence[str],
    references: Sequence[str] = (),
    source: str | None = None,
    docs: str | None = None,
    options: ReadOptions | None = None,
    test_set_name: str | None = None,
) -> dict[str, TestSetStream]:
    """Return the test sets by language pair. `options.lang` may list several, separated by commas.

    Where the inputs are one test set whose files need no selection, its key is `options.lang`, or else "".
    """
    options = options or ReadOptions()
    test_sets = _open_pairs(PairFiles(hypotheses, references, source, docs), options, test_set_name)
    return select_systems(test_sets, options.systems) if options.systems else test_sets


def _open_pairs(
    files: PairFiles, options: ReadOptions, test_set_name: str | None
) -> dict[str, TestSetStream]:
    paths = files.hypotheses, files.references, files.source, files.docs
    langs = [lang.strip() for lang in (options.lang or "").split(",") if lang.strip()]
    options = replace(options, lang=langs[0] if len(langs) == 1 else None)
    if test_set_name is not None:
        pairs = _resolve_named_test_set(files, langs, options, test_set_name)
    elif _are_named_by_pair(files):
        from mtgauge.io.directory_pairs import resolve_directories

        pairs = resolve_directories(files, langs, options)
    else:
        files = replace(files, tables=read_tables(*paths, options))
        if not (pairs := _split_tables(files, langs, options)):
            if len(langs) > 1:
                raise OptionError(
                    f"-l names {len(langs)} languages, but the input is one test set. Give one."
                )
            return {options.lang or "": open_inputs(*paths, options, files.tables)}
    check_encodings(options.encoding, files.list_paths())
    _check_pipes(pairs)
    test_sets = {}
    for lp, pair_files in pairs.items():
        try:
            stream = _open_pair(pair_files, lp, options)
        except InputError as error:
            raise InputError(f"{lp}: {error}" if len(pairs) > 1 else str(error)) from None
        test_sets[_add_script(lp, options.lang) if len(pairs) == 1 else lp] = stream
    return test_sets


def _add_script(lp: str, lang: str | None) -> str:
    """Return `lang` if it states a script that `lp` does not, as en-zh-Hant does for en-zh, or else `lp`."""
    if not lang or not (script := parse_languages(lang)[1].script) or parse_languages(lp)[1].script:
        return lp
    return lp if script == get_default_script(parse_languages(lp)[1].code) else lang


def _check_pipes(pairs: Mapping[str, PairFiles]) -> None:
    paths = (path for files in pairs.values() for path in set(files.list_paths()) - set(files.tables or ()))
    for path, count in Counter(paths).items():
        if count > 1 and (path == STDIN or Path(path).is_fifo()):
            raise InputError(
                f"{format_path(path)} is a pipe, which {count} pairs must read. Save it to a file."
            )


def _are_named_by_pair(files: PairFiles) -> bool:
    """Return whether there is a directory, or only tables with names such as a.en-de.csv and a.en-fr.csv."""
    paths = files.list_paths()
    if files.hypotheses and any(Path(path).is_dir() for path in paths):
        return True
    pairs = {get_format(path) and parse_dataset_and_pair(path)[1] for path in paths}
    return len(paths) == len(files.hypotheses) and len(pairs) > 1 and all(pairs)


def _split_tables(files: PairFiles, langs: Sequence[str], options: ReadOptions) -> dict[str, PairFiles]:
    if not files.tables:
        return {}
    from mtgauge.io.table_pairs import split_tables

    return split_tables(files, langs, options.encoding)


def _resolve_named_test_set(
    files: PairFiles, langs: Sequence[str], options: ReadOptions, name: str
) -> dict[str, PairFiles]:
    from mtgauge.io.catalogue import NamedTestSet
    from mtgauge.io.directory_pairs import resolve_directories

    if files.references or files.source or files.docs:
        raise OptionError("--test-set gives the references, sources and documents. Omit -r, -s and --docs.")
    if not files.hypotheses:
        raise OptionError("no hypotheses were given. Name a file or a directory for each system.")
    test_set, pairs = NamedTestSet(name), {}
    if all(map(get_format, files.hypotheses)):
        # Beside another input, a table keeps its rows with no text, which are segments.
        files = replace(files, tables=read_tables(files.hypotheses, source=os.devnull, options=options))
        pairs = _split_tables(files, langs, options)
        stated_pairs = [lp for table in (files.tables or {}).values() for lp in table.find_pairs()]
        langs = langs or stated_pairs[:1]
    pairs = pairs or resolve_directories(files, langs, options, has_catalogue=True)
    catalogue_pairs = {test_set.find_pair(lp): pair_files for lp, pair_files in pairs.items()}
    return {lp: test_set.complete_pair(pair_files, lp) for lp, pair_files in catalogue_pairs.items()}


def _open_pair(files: PairFiles, lp: str, options: ReadOptions) -> TestSetStream:
    encodings = []
    for entry in [options.encoding] if isinstance(options.encoding, str) else options.encoding:
        with suppress(OptionError):  # The entry is for another pair's file.
            check_encodings(entry, files.list_paths())
            encodings.append(entry)
    metadata_keys = {"lp", *map(normalise_column_name, files.labels)}
    labels = [name for name in options.labels if normalise_column_name(name) not in metadata_keys]
    columns = options.columns or files.default_columns
    options = replace(options, lang=lp, encoding=encodings, labels=labels, columns=columns)
    stream = open_inputs(
        files.hypotheses,
        files.references,
        files.source,
        files.docs,
        options,
        files.tables,
        files.system_names,
    )
    return _PairStream(stream, lp, files)


@dataclass(frozen=True, slots=True)
class _PairStream:
    """A `TestSetStream` with what its files' paths and metadata state."""

    stream: TestSetStream
    lp: str
    files: PairFiles

    @property
    def size(self) -> int | None:
        return self.stream.size

    def iterate_chunks(self) -> Iterator[TestSet]:
        line_offset = 0
        for chunk in self.stream.iterate_chunks():
            yield self._complete_chunk(chunk, line_offset)
            line_offset += chunk.size

    def read_all(self) -> TestSet:
        return self._complete_chunk(self.stream.read_all(), 0)

    def _complete_chunk(self, chunk: TestSet, line_offset: int) -> TestSet:
        labels = {}
        for name, values in self.files.labels.items():
            if len(values) != (self.size or max(len(values), line_offset + chunk.size)):
                raise InputError(
                    f"the metadata of {self.files.references[0]} has {len(values):,} rows, which is not one "
                    "per segment. Restore the test set's files, or give the documents with --docs."
                )
            labels[name] = values[line_offset : line_offset + chunk.size]
        notices = (*self.files.notices, *chunk.notices)
        return replace(chunk, lang=self.lp, labels={**chunk.labels, **labels}, notices=notices)

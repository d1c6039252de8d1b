"""Inputs that are aligned by position, read in parallel and in bounded memory."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple, Protocol

from mtgauge.data.test_set import CHUNK_CHARACTERS, CHUNK_ROWS, TestSet
from mtgauge.errors import InputError
from mtgauge.io.names import make_names_unique, parse_reference_names
from mtgauge.io.options import Encodings
from mtgauge.io.text import can_reread, format_path, read_lines

_STEP_LINES = 100
_ROW_NUMBER = re.compile("[0-9]{1,18}")


class Extent(NamedTuple):
    line_count: int
    last_filled_line: int
    """1-based, or 0 if every line is blank."""


class Input(Protocol):
    """A file with one line per segment. Only the input itself interprets a line."""

    @property
    def extent(self) -> Extent | None:
        """None for plain text from a pipe, which can be read only once."""

    @property
    def system_names(self) -> Sequence[str]: ...

    def iterate_lines(self) -> Iterator[Any]: ...

    def measure_lines(self, lines: Sequence[Any]) -> int:
        """Return the approximate number of characters in `lines`."""

    def build_test_set(self, lines: Sequence[Any], name: str) -> TestSet:
        """`name` is for a system that the file does not name."""


class TextInput:
    """An `Input` of plain text, which counts as one system's output. A regular file is validated at once."""

    def __init__(self, path: str, encoding: Encodings) -> None:
        self._path, self._encoding = path, encoding
        self.system_names = [path]
        self.extent = measure_extent(self.iterate_lines()) if can_reread(path) else None

    def iterate_lines(self) -> Iterator[str]:
        return read_lines(self._path, self._encoding)

    def measure_lines(self, lines: Sequence[str]) -> int:
        return sum(map(len, lines))

    def build_test_set(self, lines: Sequence[str], name: str) -> TestSet:
        return TestSet({name: lines})


class Argument(NamedTuple):
    """An input as the command line names it. Arguments with one path may share an input."""

    path: str
    name: str
    input: Input


@dataclass(slots=True)
class AlignedInputs:
    """A `TestSetStream`. `references` and `source` replace the columns that tables of hypotheses have."""

    hypotheses: Sequence[Argument]
    references: Sequence[Argument]
    source: Argument | None
    docs: Argument | None
    size: int | None = None

    def __post_init__(self) -> None:
        paths = self._get_paths()
        extents = [(path, input.extent) for input, path in paths.items() if input.extent]
        line_count = get_common_length(extents) if extents else None
        self.size = line_count if len(extents) == len(paths) else None
        for path, _, input in self.references if len(self.references) > 1 else ():
            # A table's blank column is left out, whereas blank lines would be references of no words.
            if input.extent and not input.extent.last_filled_line:
                raise InputError(f"{path} has only blank lines, so it is not a reference. Leave it out.")

    def _get_paths(self) -> dict[Input, str]:
        arguments = [*self.hypotheses, *self.references, self.source, self.docs]
        return {argument.input: argument.path for argument in arguments if argument}

    def iterate_chunks(self) -> Iterator[TestSet]:
        return self._iterate_chunks(is_bounded=True)

    def read_all(self) -> TestSet:
        return next(self._iterate_chunks(is_bounded=False))

    def _iterate_chunks(self, is_bounded: bool) -> Iterator[TestSet]:
        paths = self._get_paths()
        readers = {input: input.iterate_lines() for input in paths}
        system_count = sum(len(argument.input.system_names) for argument in self.hypotheses)
        buffers: dict[Input, list[Any]] = {input: [] for input in readers}
        start = end = character_count = 0
        while True:
            step = {input: list(islice(reader, _STEP_LINES)) for input, reader in readers.items()}
            line_count = min(map(len, step.values()))
            if line_count < _STEP_LINES:
                get_common_length(
                    (path, input.extent or measure_extent(chain(step[input], readers[input]), end))
                    for input, path in paths.items()
                )
            is_full = (end - start) * system_count >= CHUNK_ROWS or character_count >= CHUNK_CHARACTERS
            if not line_count or (is_bounded and is_full):
                chunk = self._merge_lines(buffers, start)
                buffers, start, character_count = {input: [] for input in readers}, end, 0
                yield chunk
            if not line_count:
                return
            for input, lines in step.items():
                buffers[input] += lines[:line_count]
                character_count += input.measure_lines(lines)
            end += line_count

    def _merge_lines(self, lines: Mapping[Input, Sequence[Any]], start: int) -> TestSet:
        """Return one test set for the `lines` of every input, which follow `start` earlier lines."""

        def build_test_sets(arguments: Iterable[Argument | None]) -> list[tuple[str, TestSet]]:
            return [
                (argument.path, argument.input.build_test_set(lines[argument.input], argument.name))
                for argument in arguments
                if argument
            ]

        outputs, references, source = map(build_test_sets, (self.hypotheses, self.references, [self.source]))
        files = [*outputs, *references, *source]
        test_sets = [test_set for _, test_set in files]
        sources = _get_shared_column("source", [(path, test_set.sources) for path, test_set in files], start)
        _check_key_order(files, start)
        for path, test_set in source:
            sources = test_set.sources or _get_only_system(path, test_set, "source")
        if references:
            reference_lines: Sequence[tuple[str, ...]] | None = _merge_references(references)
            reference_count = sum(test_set.reference_count or 1 for _, test_set in references)
            reference_names = parse_reference_names([path for path, _ in references])
        else:
            columns = [(path, test_set.references) for path, test_set in outputs]
            reference_lines = _get_shared_column("reference", columns, start)
            reference_count = next(filter(None, (test_set.reference_count for _, test_set in outputs)), 0)
            reference_names = test_sets[0].reference_names
        systems = [
            (argument.name, name, test_set)
            for argument, (_, test_set) in zip(self.hypotheses, outputs, strict=True)
            for name in test_set.systems
        ]
        names = [name for _, name, _ in systems]
        if len(set(names)) < len(names):
            names = make_names_unique(name if name == file else f"{file}:{name}" for file, name, _ in systems)
        labels = {key: values for test_set in reversed(test_sets) for key, values in test_set.labels.items()}
        hypotheses, inline_codes, units, stored_scores = {}, {}, {}, {}
        for unique_name, (_, name, test_set) in zip(names, systems, strict=True):
            hypotheses[unique_name] = test_set.systems[name]
            if test_set.inline_codes:
                inline_codes[unique_name] = test_set.inline_codes[name]
            if test_set.units:
                units[unique_name] = test_set.units[name]
            if test_set.stored_scores:
                stored_scores[unique_name] = test_set.stored_scores[name]
        return TestSet(
            systems=hypotheses,
            references=reference_lines,
            sources=sources,
            labels=labels | (_parse_documents(lines[self.docs.input]) if self.docs else {}),
            lang=next((test_set.lang for test_set in test_sets if test_set.lang), None),
            reference_names=reference_names,
            notices=tuple(dict.fromkeys(notice for test_set in test_sets for notice in test_set.notices)),
            inline_codes=inline_codes,
            max_reference_count=reference_count,
            keys=next((test_set.keys for test_set in test_sets if test_set.keys), None),
            units=units,
            stored_scores=stored_scores,
            key_mismatches=tuple(chain.from_iterable(test_set.key_mismatches for test_set in test_sets)),
        )


def _get_shared_column[T: (str, tuple[str, ...])](
    role: str, columns_by_path: Sequence[tuple[str, Sequence[T] | None]], start: int
) -> Sequence[T] | None:
    """Return the column that these files have, or raise if it differs, since their rows are misaligned."""
    columns = [(path, column) for path, column in columns_by_path if column is not None]
    for path, column in columns[1:]:
        for line, (expected, actual) in enumerate(zip(columns[0][1], column, strict=True), start + 1):
            if expected != actual and "".join(expected).split() != "".join(actual).split():
                raise InputError(
                    f"segment {line} has one {role} in {format_path(columns[0][0])} and another in "
                    f"{format_path(path)}. Give the same segments in the same order in each file."
                )
    return columns[0][1] if columns else None


def _check_key_order(files: Sequence[tuple[str, TestSet]], start: int) -> None:
    """Raise if the ids of tables show that their rows are misaligned, and no sources show otherwise."""
    keyed_files = [(path, test_set.keys, test_set.sources) for path, test_set in files if test_set.keys]
    for (path, keys, sources), (other_path, other_keys, other_sources) in pairwise(keyed_files):
        if (
            keys == other_keys
            or (sources and other_sources)
            or set(keys).isdisjoint(filter(None, other_keys))
        ):
            continue
        pairs = [pair for pair in enumerate(zip(keys, other_keys, strict=True), start + 1) if all(pair[1])]
        # Row numbers may start at 0 in one file and at 1 in another.
        offsets = {
            int(key) - int(other) if _ROW_NUMBER.fullmatch(key) and _ROW_NUMBER.fullmatch(other) else None
            for _, (key, other) in pairs
        }
        for line, (key, other) in pairs if offsets == {None} or len(offsets) > 1 else ():
            if key != other:
                raise InputError(
                    f"segment {line} has the key {key[:40]!r} in {format_path(path)} but {other[:40]!r} in "
                    f"{format_path(other_path)}. Tables are aligned by position, so sort them alike."
                )


def _merge_references(files: Sequence[tuple[str, TestSet]]) -> list[tuple[str, ...]]:
    if not any(test_set.references for _, test_set in files):
        return list(zip(*(_get_only_system(*file, "reference") for file in files), strict=True))
    columns = [
        test_set.references or zip(_get_only_system(path, test_set, "reference")) for path, test_set in files
    ]
    return [tuple(chain.from_iterable(row)) for row in zip(*columns, strict=True)]


def _get_only_system(path: str, test_set: TestSet, role: str) -> Sequence[str]:
    if len(test_set.systems) != 1:
        raise InputError(f"{format_path(path)} has no {role} column. Name it with --column {role}=NAME.")
    return next(iter(test_set.systems.values()))


def _parse_documents(lines: Sequence[str]) -> dict[str, Sequence[str]]:
    """Parse lines that hold a document's name, or a domain, a tab and the name."""
    fields = [line.strip().rpartition("\t") for line in lines]
    labels: dict[str, Sequence[str]] = {"doc": [name for _, _, name in fields]}
    if any(domain for domain, _, _ in fields):
        labels["domain"] = [domain for domain, _, _ in fields]
    return labels


def measure_extent(lines: Iterable[str], start: int = 0) -> Extent:
    """Return the extent of a file that has `start` non-blank lines and then `lines`."""
    line_count = last_filled_line = start
    iterator = iter(lines)
    while step := list(islice(iterator, _STEP_LINES)):
        line_count += len(step)
        filled_lines = (line_count - offset for offset, line in enumerate(reversed(step)) if line.strip())
        last_filled_line = next(filled_lines, last_filled_line)
    return Extent(line_count, last_filled_line)


def get_common_length(extents: Iterable[tuple[str, Extent]]) -> int:
    """Return the files' segment count. Blank lines past the shortest file are ignored."""
    extents = list(extents)
    shortest_path, (line_count, _) = min(extents, key=lambda entry: entry[1].line_count)
    if not line_count:
        raise InputError(f"{format_path(shortest_path)} is empty. Give one segment per line.")
    for path, extent in extents:
        if extent.last_filled_line > line_count:
            raise InputError(
                f"{format_path(shortest_path)} has {line_count:,} line{'s' * (line_count > 1)} but "
                f"{format_path(path)} has {extent.line_count:,}. Every input needs one line per segment, "
                "in the same order; an empty line counts as one."
            )
    return line_count

"""The search of directories for one language pair's references, source and documents."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mtgauge.errors import InputError
from mtgauge.io.columns import find_column
from mtgauge.io.directory_files import DirectoryFile, is_structured
from mtgauge.io.pair_files import PairFiles, match_pairs, split_pair
from mtgauge.io.text import read_lines

LAYOUT_REMEDY = (
    "Name each file or its directory for a language pair, as in en-hi/system.txt or en-hi.txt, and give the "
    "references' directory with -r if it is another"
)
_FLORES_LABELS = {"URL": "doc", "domain": "domain", "topic": "topic"}
_FLORES_PLUS_NAME = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}\.(jsonl|parquet)")


class ReferenceFinder:
    """Looks in a role's own argument, or else in the references' directories and then the hypotheses'."""

    def __init__(
        self,
        arguments: PairFiles,
        contents: Mapping[str, Sequence[DirectoryFile]],
        reference_names: Sequence[str] | None,
    ) -> None:
        """`contents` has each directory's files but the hypotheses. `reference_names` are from --column."""
        self._arguments, self._contents, self._reference_names = arguments, contents, reference_names
        self._directories = [
            path for path in (*arguments.references, *arguments.hypotheses) if path in contents
        ]

    def complete_pair(self, files: PairFiles, lp: str) -> PairFiles:
        """Return `files`, which holds the hypotheses of `lp`, with the pair's other inputs."""
        words = set[str]().union(*(DirectoryFile(path).list_topic_words() for path in files.hypotheses))

        def find_paths(role: str, argument: str | None) -> list[str]:
            if argument and argument not in self._contents:
                return [argument]
            for directory in [argument] if argument else self._directories:
                if matches := _match_files(
                    self._contents[directory], role, lp, is_own_argument=bool(argument)
                ):
                    return self._select_paths(matches, role, lp, words)
            if argument:
                raise InputError(f"{argument} has no {role} for {lp}. Add it, or choose other pairs with -l.")
            return []

        references = [
            path
            for argument in self._arguments.references or [""]
            for path in find_paths("reference", argument)
        ]
        source = next(iter(find_paths("source", self._arguments.source)), None)
        docs = next(iter(find_paths("docs", self._arguments.docs)), None)
        is_plain_text = not any(is_structured(path) or path in self._contents for path in files.hypotheses)
        if is_plain_text and not references and not source:
            raise InputError(
                f"{files.hypotheses[0]}: no reference or source was found for {lp}. {LAYOUT_REMEDY}."
            )
        files = replace(files, references=references, source=source, docs=docs)
        if is_plain_text and references and _FLORES_PLUS_NAME.fullmatch(Path(references[0]).name):
            # As a table's only translation, the column serves as the reference and as the source.
            return replace(files, default_columns=["hypothesis=text"])
        return (
            replace(files, labels=_read_flores_metadata(references[0])) if references and not docs else files
        )

    def _select_paths(self, files: Sequence[DirectoryFile], role: str, lp: str, words: set[str]) -> list[str]:
        """Prefer the files whose names share most `words` with the hypotheses'. Only references may tie."""
        best_count = max(len(words & file.list_topic_words()) for file in files)
        files = [file for file in files if len(words & file.list_topic_words()) == best_count]
        paths = [file.path for file in files]
        directories = {Path(path).parent for path in paths}
        if len(directories) == 1 and all(file.pair and file.role == role == "reference" for file in files):
            if self._reference_names and not any(map(is_structured, paths)):
                names = [file.explicit_name or file.name for file in files]
                location = f"{directories.pop()}, for {lp},"
                return [
                    paths[names.index(find_column(location, name, names))] for name in self._reference_names
                ]
        elif len(paths) > 1:
            raise InputError(
                f"the {role} of {lp} could be {paths[0]} or {paths[1]}. Give a directory with only one."
            )
        return paths


def _match_files(
    files: Sequence[DirectoryFile], role: str, lp: str, *, is_own_argument: bool
) -> list[DirectoryFile]:
    """Return the files of `lp` that have `role`, or else the texts in the language that `role` needs."""
    pairs = match_pairs(lp, (file.lp for file in files if file.lp))
    matches = [
        file
        for file in files
        if file.lp in pairs
        and (file.role == role or (is_own_argument and not file.role and not file.language))
    ]
    tag = split_pair(lp)[role == "reference"]
    if matches or role == "docs" or not tag:
        return matches
    # Parallel text serves both directions.
    texts = [file for file in files if file.pair and file.role in ("text", None)]
    pairs += match_pairs(lp, (file.reverse_lp for file in texts if file.reverse_lp))
    texts = [file for file in texts if file.lp in pairs or file.reverse_lp in pairs]
    texts = texts or [file for file in files if not file.pair and file.role != "docs"]
    languages = match_pairs(tag, (file.language for file in texts if file.language))
    return [file for file in texts if file.language in languages]


def _read_flores_metadata(reference: str) -> Mapping[str, Sequence[str]]:
    """Return the labels in metadata_SPLIT.tsv, which FLORES keeps beside the directory of each split."""
    directory = Path(reference).absolute().parent
    if not (path := directory.parent / f"metadata_{directory.name}.tsv").is_file():
        return {}
    reader = csv.DictReader(read_lines(path), delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    rows, names = list(reader), reader.fieldnames or ()
    return {label: [row[name] for row in rows] for name, label in _FLORES_LABELS.items() if name in names}

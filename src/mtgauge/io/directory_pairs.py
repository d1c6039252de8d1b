"""Directories laid out as FLORES, IN22 or WMT are, resolved into the inputs of each language pair."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.columns import format_names, parse_column_options
from mtgauge.io.directory_files import DirectoryFile, describe_file, is_structured, scan_directory
from mtgauge.io.names import get_format, get_system_names, make_names_unique
from mtgauge.io.options import ReadOptions
from mtgauge.io.pair_files import (
    PairFiles,
    check_shared_file,
    match_pairs,
    select_pairs,
    split_pair,
    unify_spellings,
)
from mtgauge.io.reference_finder import LAYOUT_REMEDY, ReferenceFinder
from mtgauge.io.text import format_path

_LISTED_FILE_COUNT = 3

Contents = Mapping[str, Sequence[DirectoryFile]]
"""The files of each argument that is a directory."""


class _Output(NamedTuple):
    """One system's translations in one pair."""

    file: DirectoryFile
    lp: str
    directory: str
    """The argument, or its parent if `is_argument`."""
    is_argument: bool


def resolve_directories(
    arguments: PairFiles, langs: Sequence[str], options: ReadOptions, *, has_catalogue: bool = False
) -> dict[str, PairFiles]:
    """Return the inputs of each pair that has hypotheses and that `langs` selects.

    With `has_catalogue`, the caller supplies the references and sources.
    """
    scans = {path: scan_directory(path) for path in arguments.list_paths() if Path(path).is_dir()}
    contents = {path: scan.files for path, scan in scans.items()}
    has_references = bool(arguments.references) or has_catalogue
    outputs = _list_outputs(arguments, contents, langs, has_references)
    spellings = unify_spellings(output.lp for output in outputs)
    outputs_by_pair: dict[str, list[_Output]] = {}
    for output in outputs:
        outputs_by_pair.setdefault(spellings[output.lp], []).append(output)
    lps = select_pairs(format_names(arguments.hypotheses), list(outputs_by_pair), langs)
    for role, path in arguments.list_shared_paths():
        if path not in contents and not get_format(path):
            check_shared_file(path, role, lps)

    names = _name_systems(outputs_by_pair, has_references or bool(arguments.source))
    pairs = {
        lp: PairFiles([output.file.path for output in outputs_by_pair[lp]], system_names=names[lp])
        for lp in lps
    }
    used_paths = {output.file.path for output in outputs}
    if not has_catalogue:
        other_files = {
            path: [file for file in files if file.role != "hypothesis" and file.path not in used_paths]
            for path, files in contents.items()
        }
        finder = ReferenceFinder(
            arguments, other_files, parse_column_options(options.columns).get("reference")
        )
        pairs = {lp: finder.complete_pair(files, lp) for lp, files in pairs.items()}
    if all(scan.is_table for scan in scans.values()):
        return pairs
    used_paths.update(*(files.list_paths() for files in pairs.values()))
    ignored_paths = []
    for scan in (scans[argument] for argument in arguments.hypotheses if argument in scans):
        paths = (
            file.path for file in scan.files if file.lp and file.role != "text" and match_pairs(file.lp, lps)
        )
        ignored_paths += [path for path in (*scan.other_paths, *paths) if path not in used_paths]
    notice = _describe_layout(pairs, ignored_paths)
    return {lp: replace(files, notices=(notice,)) for lp, files in pairs.items()}


def _list_outputs(
    arguments: PairFiles, contents: Contents, langs: Sequence[str], has_references: bool
) -> list[_Output]:
    source = split_pair(langs[0])[0] if len(langs) == 1 else None
    if arguments.source and arguments.source not in contents:
        source = source or describe_file(arguments.source).language
    files = {path: describe_file(path) for path in arguments.hypotheses if path not in contents}
    lps = {path: file.get_output_pair(source) for path, file in files.items()}
    default_lps = langs or list({file.lp for file in chain(*contents.values()) if file.lp})
    if len(langs) == 1 and not match_pairs(langs[0], filter(None, lps.values())):
        # Names such as it.txt and my-mt.txt only look like languages.
        lps = {}
    outputs: list[_Output] = []
    for path in arguments.hypotheses:
        if path in contents:
            candidates = [file for file in contents[path] if Path(file.path) != Path(arguments.source or "")]
            if not (hypotheses := _filter_hypotheses(candidates, has_references, bool(arguments.source))):
                raise InputError(
                    f"{path} is a directory in which no system's translations were found. {LAYOUT_REMEDY}."
                )
            outputs += (_Output(file, file.get_output_pair(source), path, False) for file in hypotheses)
        elif lps.get(path) or len(default_lps) == 1:
            outputs.append(
                _Output(files[path], lps.get(path) or default_lps[0], str(Path(path).parent), True)
            )
        else:
            raise InputError(
                f"{format_path(path)} does not name a language pair. Give its pair with -l, or put it in "
                "the file's name, as in system.en-hi.txt."
            )
    return outputs


def _filter_hypotheses(
    files: Sequence[DirectoryFile], has_references: bool, has_source: bool
) -> list[DirectoryFile]:
    marked_files = [file for file in files if file.role == "hypothesis"]
    if any(file.explicit_name for file in marked_files):
        return marked_files
    unmarked_files = [file for file in files if not file.role and not file.is_source_side]
    # Without other inputs, plain text that names only a language is a side of the test set.
    hypotheses = [*marked_files, *(file for file in unmarked_files if file.pair or has_references)]
    hypotheses = hypotheses or [file for file in unmarked_files if has_source or is_structured(file.path)]
    return sorted(hypotheses, key=lambda file: Path(file.path))


def _name_systems(
    outputs_by_pair: Mapping[str, Sequence[_Output]], has_other_inputs: bool
) -> dict[str, list[str]]:
    """Return each output's system, under the shortest names that are distinct within every pair."""
    outputs = list(chain.from_iterable(outputs_by_pair.values()))
    if len(outputs_by_pair) == 1 and all(output.is_argument for output in outputs):
        return dict.fromkeys(outputs_by_pair, get_system_names([output.file.path for output in outputs]))
    file_names: dict[str, set[str]] = {}
    for output in outputs:
        file_names.setdefault(output.directory, set()).add(output.file.name)
    directory_names = dict(zip(file_names, get_system_names(list(file_names)), strict=True))

    def build_name(output: _Output, level: int) -> str:
        file, directory = output.file, directory_names[output.directory]
        is_one_system = has_other_inputs and not output.is_argument and len(file_names[output.directory]) == 1
        if not file.explicit_name and (is_one_system or not file.name):
            return directory
        short_name = file.explicit_name or file.name
        return (short_name, f"{directory}/{short_name}", f"{directory}/{file.name}")[level]

    for level in range(3):
        names = {lp: [build_name(output, level) for output in group] for lp, group in outputs_by_pair.items()}
        if all(len(set(group)) == len(group) for group in names.values()):
            break
    return {lp: make_names_unique(group) for lp, group in names.items()}


def _describe_layout(pairs: Mapping[str, PairFiles], ignored_paths: Sequence[str]) -> Notice:
    lp, example = next(iter(pairs.items()))
    clauses = [
        f"read {len(pairs):,} language pair{'s' * (len(pairs) > 1)} from the files' names",
        f"the hypotheses of {lp}: {_format_paths(example.hypotheses)}",
    ]
    if example.references:
        clauses.append(f"reference: {_format_paths(example.references)}")
    if example.source:
        clauses.append(f"source: {example.source}")
    elif not split_pair(lp)[0]:
        clauses.append("no source, which -s can give")
    if ignored_paths:
        clauses.append(f"ignored {len(ignored_paths):,}: {_format_paths(ignored_paths)}")
    files_by_pair = {
        lp: {
            "systems": dict(zip(files.system_names or (), files.hypotheses, strict=True)),
            "references": list(files.references),
            "source": files.source,
            "docs": files.docs,
        }
        for lp, files in pairs.items()
    }
    return Notice(
        "layout", "; ".join(clauses), details={"lps": files_by_pair, "ignored_files": ignored_paths}
    )


def _format_paths(paths: Sequence[str]) -> str:
    return ", ".join(paths[:_LISTED_FILE_COUNT]) + ", ..." * (len(paths) > _LISTED_FILE_COUNT)

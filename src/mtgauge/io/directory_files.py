"""What the path of a file in a test set's directory says: its languages, its role and its system."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mtgauge.io.language_pairs import is_language_code
from mtgauge.io.names import get_format, get_keyed_format, strip_compression_suffix
from mtgauge.io.pair_files import match_pairs, split_pair
from mtgauge.text.languages import parse_languages

_VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_ROLES_BY_WORD = {word: role for role, words in _VOCABULARY["roles"].items() for word in words}
_TAG = (
    rf"(?!(?:{'|'.join(_VOCABULARY['not_languages'])})(?![a-z]|_[A-Z][a-z]))"
    r"[a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|419))?"
)
_LANGUAGE = re.compile(rf"(?<![^\W_]){_TAG}(?![^\W_])")
# A lookahead, so that "my-en-de" gives both candidates.
_PAIR = re.compile(rf"(?<![^\W_])(?=(({_TAG})(?:[-_]to)?[-_]({_TAG}))(?![^\W_]))")
_NUMBERED_REFERENCE = re.compile(r"(ref|reference)([a-d]|\d+)")
_EXPLICIT_NAME = re.compile(r"(?:^|\.)(?:hyp|pred|ref)\.(.+)")


@dataclass(frozen=True, slots=True)
class DirectoryFile:
    path: str
    pair: tuple[str, str] | None = None
    """The source and the target, as the path spells them."""
    language: str | None = None
    """The language of the file's own text, if the path states it."""
    role: str | None = None
    """A role of directory_files.toml, or "text" for one side of parallel text."""
    name: str = ""
    """What remains of the path without the languages and the extension."""
    explicit_name: str | None = None
    """The NAME of `.hyp.NAME`, `.pred.NAME` or `.ref.NAME`."""

    @property
    def lp(self) -> str | None:
        return "-".join(self.pair) if self.pair else None

    @property
    def reverse_lp(self) -> str | None:
        return "-".join(reversed(self.pair)) if self.pair else None

    @property
    def is_source_side(self) -> bool:
        return bool(self.pair and self.language and match_pairs(self.language, self.pair) == [self.pair[0]])

    def get_output_pair(self, source: str | None) -> str:
        """Return the pair of a file of hypotheses, or "". `source` is for a path that names no source."""
        if not self.pair:
            return f"{source}-{self.language}" if source and self.language else self.language or ""
        # IN22 keeps both directions in one directory.
        return "-".join(reversed(self.pair) if self.is_source_side else self.pair)

    def list_topic_words(self) -> set[str]:
        """Return the words that may name a test set or a split, such as newstest2021 or devtest."""
        words = _split_words(Path(self.path).name)
        return {word for word in words if len(word) > 2 and not _get_role(word)} - {"txt"}


def is_structured(path: str) -> bool:
    """Return whether `path` names a format that can hold more than one text per segment."""
    return bool(get_format(path) or get_keyed_format(path))


class DirectoryScan(NamedTuple):
    files: list[DirectoryFile]
    """Those whose paths name a language."""
    other_paths: list[str]
    is_table: bool = False
    """True for mt-metrics-eval's layout, which has its own reader: `files` has the directory per pair."""


def scan_directory(argument: str) -> DirectoryScan:
    directory, files, other_paths = Path(argument), [], []
    for source in sorted([*directory.glob("sources/*.*"), *directory.glob("*/sources/*.*")]):
        if (source.parents[1] / "system-outputs" / source.stem).is_dir() and is_language_code(source.stem):
            source_tag, target_tag = split_pair(source.stem)
            files += [DirectoryFile(argument, (source_tag, target_tag))] if source_tag else []
    if files:
        return DirectoryScan(list(dict.fromkeys(files)), [], is_table=True)
    for path in sorted(_iterate_paths(directory)):
        file = describe_file(str(path), directory)
        if (file.pair or file.language) and not _is_ignored(path.name, file):
            files.append(file)
        else:
            other_paths.append(file.path)
    # WMT's NAME.all.xml repeats the files beside it, which hold only the sources or one reference.
    complete_pairs = {file.pair for file in files if file.path.endswith(".all.xml")}
    files = [file for file in files if file.pair not in complete_pairs or file.path.endswith(".all.xml")]
    return DirectoryScan(_mark_parallel_text(files), other_paths)


def _is_ignored(file_name: str, file: DirectoryFile) -> bool:
    *fields, extension = file_name.lower().split(".")
    words = [extension.strip("_")] if fields else _split_words(extension)
    if not file.explicit_name:  # Any word may be in a system's name.
        words += [*fields[:1], *re.findall(r"scores?$", ".".join(fields))]
    return not set(words).isdisjoint(_VOCABULARY["ignored"])


def _iterate_paths(directory: Path) -> Iterator[Path]:
    """Links to directories are followed, except back to a parent."""
    for path in directory.iterdir():
        if path.name.startswith((".", "~$", "__MACOSX")) or path.name.endswith("~"):
            continue
        if not path.is_dir():
            yield path
        elif not any(
            parent.resolve().is_relative_to(path.resolve()) for parent in (directory, *directory.parents)
        ):
            yield from _iterate_paths(path)


def describe_file(path: str, root: Path | None = None) -> DirectoryFile:
    """Interpret the part of `path` under `root`, which defaults to its parent. `root` may name the pair."""
    root = root or Path(path).parent
    *directories, file_name = Path(path).relative_to(root).parts
    file_name = strip_compression_suffix(file_name)
    role = next(filter(None, map(_find_role, [file_name, *reversed(directories)])), None)
    stem, _, extension = file_name.rpartition(".")
    if stem and (is_structured(file_name) or extension.lower() in _VOCABULARY["text_extensions"]):
        file_name = stem
    parts, pair = [*directories, file_name], None
    if match := _find_pair([*parts, root.absolute().name]):
        parts, pair = [part.replace(match[1], "", 1) for part in parts], (match[2], match[3])
    language = _find_side(parts[-1], pair) if pair else _find_language(parts)
    if language:
        file_name = re.sub(rf"(.*)(?<![^\W_]){language}(?![^\W_])", r"\1", parts[-1])
        parts = [*(part for part in parts[:-1] if part != language), file_name]
    names = [re.sub(r"([-_.])[-_.]+", r"\1", part).strip("-_. ") for part in parts]
    explicit_name = _EXPLICIT_NAME.search(names[-1])
    names = [name for name in names[:-1] if not _find_role(name)] + names[-1:]
    return DirectoryFile(
        path, pair, language, role, "/".join(filter(None, names)), explicit_name and explicit_name[1]
    )


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _get_role(word: str) -> str | None:
    return "reference" if _NUMBERED_REFERENCE.fullmatch(word) else _ROLES_BY_WORD.get(word)


def _find_role(name: str) -> str | None:
    """A word inside a field, as in open-source-llm.txt, is part of a system's name."""
    fields = list(map(_split_words, name.split(".")))
    roles = {_get_role(word) for words in fields for word in (*words[:1], *words[-1:])}
    return next((role for role in _VOCABULARY["roles"] if role in roles), None)


def _find_pair(parts: Sequence[str]) -> re.Match[str] | None:
    """Many short words are language codes, so a pair with English or a script precedes any other."""

    def rank_match(match: re.Match[str]) -> int:
        if not is_language_code(lp := f"{match[2]}-{match[3]}") or parse_languages(lp)[0] is None:
            return 0
        languages = list(filter(None, parse_languages(lp)))
        if any(language.script or language.code == "en" for language in languages):
            return 2
        return any(len(language.code) == 2 for language in languages)

    matches = (match for part in parts for match in _PAIR.finditer(part))
    return max(filter(rank_match, matches), key=rank_match, default=None)


def _find_side(file_name: str, pair: tuple[str, str]) -> str | None:
    """Return the last field of `file_name` that is one of the languages of `pair`."""
    fields = (field for field in reversed(file_name.split(".")) if _LANGUAGE.fullmatch(field))
    return next((field for field in fields if is_language_code(field) and match_pairs(field, pair)), None)


def _find_language(parts: Sequence[str]) -> str | None:
    fields = {field for part in parts for field in part.split(".")}

    def rank_tag(tag: str) -> tuple[bool, ...]:
        language = parse_languages(tag)[1]
        # Beside another code, mt means machine translation.
        return bool(language.script), tag != "mt", tag in fields, len(language.code) == 2

    tags = [*reversed(_LANGUAGE.findall(parts[-1])), *filter(_LANGUAGE.fullmatch, parts[:-1])]
    tags = [
        tag
        for tag in tags
        if is_language_code(tag) and (tag in fields or not re.fullmatch("[a-z]{3}|mt", tag))
    ]
    return max(tags, key=rank_tag, default=None)


def _mark_parallel_text(files: Sequence[DirectoryFile]) -> list[DirectoryFile]:
    """Give the role "text" to files of one pair that differ only in language, as test.en and test.de do."""
    languages: dict[tuple[object, ...], set[str | None]] = {}
    for file in files:
        if file.pair and file.language and not file.role:
            languages.setdefault((file.pair, file.name), set()).add(file.language)
    return [
        replace(file, role="text")
        if not file.role and len(languages.get((file.pair, file.name), ())) > 1
        else file
        for file in files
    ]

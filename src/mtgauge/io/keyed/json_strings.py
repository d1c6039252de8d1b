"""The parser of JSON objects of strings: flat or nested i18n files, ARB, and browser extensions' messages."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from mtgauge.io.columns import get_numbered_role
from mtgauge.io.keyed.catalog import MAX_PREFIX_CHARACTERS, Catalog, Entry, number_matches, parse_length_limit
from mtgauge.io.keyed.locales import parse_locale
from mtgauge.io.keyed.plurals import CATEGORIES
from mtgauge.io.options import Encodings
from mtgauge.io.text import iterate_text

MAX_DEPTH = 100

_SAMPLE_CHUNK_COUNT = 64
"""4 MB, which holds the first row of a table."""
_LINE_END = re.compile(r"\S[ \t]*+[\r\n]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_PLURAL_KEY = re.compile(rf"(.+[_.])({'|'.join(CATEGORIES)})", re.DOTALL)
_COUNT = re.compile(r"\{ ?count\b")
_MESSAGE_FIELDS = {"message", "defaultMessage"}
_METADATA_FIELDS = {"description", "placeholders"}

Path = tuple[str | int, ...]

# An object is a tuple of its pairs, which keeps duplicate keys. Numbers are not texts, and are not converted.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, strict=False, parse_int=len, parse_float=len)


def is_string_object(path: str, encoding: Encodings) -> bool:
    """Return whether a .json file is one object of strings, as opposed to a table with an object per row."""
    text = "".join(islice(iterate_text(path, encoding), _SAMPLE_CHUNK_COUNT)).strip()
    if not text.startswith("{"):
        return text.startswith(("//", "/*"))
    if first_line_end := _LINE_END.search(text):
        return not first_line_end[0].startswith("}")
    try:
        pairs = _DECODER.decode(text)
    except json.JSONDecodeError, RecursionError:
        return True
    roles = [get_numbered_role(name) for name, _ in pairs]
    has_hypothesis = "hypothesis" in roles or "target" in roles
    return not (has_hypothesis and "reference" in roles) and roles.count(None) >= len(roles) / 2


def parse_json(catalog: Catalog, text: str) -> None:
    try:
        root = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        message = f"invalid JSON ({error.msg}). JSON allows no comments, single quotes or trailing commas."
        raise catalog.make_error(error.lineno, message) from None
    except RecursionError:
        raise _make_depth_error(catalog, 1) from None
    if not isinstance(root, tuple):
        raise catalog.make_error(1, 'not a JSON object. Write the strings as {"key": "text"}.')
    leaves = _iterate_strings(catalog, root, (), (line for line, _ in number_matches(_STRING, text)))
    is_arb = catalog.format == "arb" or any(name.startswith("@@") for name, _ in root)
    has_descriptors = all(_is_descriptor(value) for _, value in root)
    if language := _find_root_language(root):
        catalog.language = language
        leaves = ((path[1:], value, line) for path, value, line in leaves)
    limits = {}
    flags = frozenset({"icu-message-format"} if is_arb else ())
    for path, value, line in leaves:
        name = str(path[0])
        if is_arb and name == "@@locale":
            catalog.language = parse_locale(value) or catalog.language
        elif is_arb and name.startswith("@"):
            if path[1:] == ("description",):
                limits[name.removeprefix("@")] = parse_length_limit(value)
        elif has_descriptors and path[-1] not in _MESSAGE_FIELDS:
            catalog.skip_unit("a message's description or placeholder", line)
            limits[name] = limits.get(name) or parse_length_limit(value)
        elif name != "$schema":
            key = _format_key(path)
            catalog.add_entry(Entry(name if has_descriptors else key, value, line, key, flags=flags))
    for entry in catalog.entries:
        entry.length_limit = limits.get(entry.key)


def _find_root_language(root: tuple[tuple[str, Any], ...]) -> str | None:
    """Rails and its ports put all strings in one object that is named after the locale."""
    match root:
        case [(name, tuple())] if re.fullmatch(r"[a-z]{2}([-_]\w+)?", name):
            return parse_locale(name)
    return None


def _is_descriptor(value: Any) -> bool:
    """Return whether `value` holds one message and its metadata, as in Chrome's and FormatJS's files."""
    fields = dict(value) if isinstance(value, tuple) else {}
    names = list(fields.keys() - _METADATA_FIELDS)
    return len(names) == 1 and names[0] in _MESSAGE_FIELDS and isinstance(fields[names[0]], str)


def _iterate_strings(
    catalog: Catalog, value: Any, path: Path, lines: Iterator[int], line: int = 1
) -> Iterator[tuple[Path, str, int]]:
    """Yield each string below `value` with its line. `lines` has one for each string literal, keys too."""
    if isinstance(value, str):
        yield path, value, next(lines)
    elif isinstance(value, tuple | list):
        if len(path) >= MAX_DEPTH or sum(len(str(name)) for name in path) > MAX_PREFIX_CHARACTERS:
            raise _make_depth_error(catalog, line)
        for name, child in value if isinstance(value, tuple) else enumerate(value):
            line = next(lines) if isinstance(name, str) else line
            yield from _iterate_strings(catalog, child, (*path, name), lines, line)


def _make_depth_error(catalog: Catalog, line: int) -> Exception:
    limits = f"{MAX_DEPTH} levels, or {MAX_PREFIX_CHARACTERS:,} characters of enclosing keys"
    return catalog.make_error(line, f"the JSON is nested beyond the limit of {limits}. Flatten it.")


def _format_key(path: Path) -> str:
    return "".join(f".{name}" if isinstance(name, str) else f"[{name}]" for name in path)[1:]


def find_plural_prefixes(catalog: Catalog) -> set[str]:
    """Return `file_` for i18next's `file_one` and `file_other`, and `file.` for the nested form."""
    forms: dict[str, dict[str, str]] = {}
    for entry in catalog.entries:
        if entry.key.endswith(CATEGORIES) and (match := _PLURAL_KEY.fullmatch(entry.key)):
            forms.setdefault(match[1], {})[match[2]] = entry.text
    return {prefix for prefix, texts in forms.items() if _are_plural_forms(texts)}


def _are_plural_forms(texts: dict[str, str]) -> bool:
    """A lone `topic_other` is an ordinary key, and so are `step_one`, `step_two` and `step_other`."""
    if "other" not in texts:
        return False
    return bool(_COUNT.search(texts["other"])) or (len(texts) > 1 and ("two" not in texts or "few" in texts))


def mark_plural_forms(entries: Iterable[Entry], prefixes: set[str]) -> Iterator[Entry]:
    for entry in entries:
        match = _PLURAL_KEY.fullmatch(entry.key) if entry.key.endswith(CATEGORIES) else None
        if match and match[1] in prefixes:
            entry = replace(entry, identifier=(match[1], "plural"), form=match[2])
        yield entry

"""A test set in the directory layout of Google's mt-metrics-eval."""

import json
import tomllib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.aligned import get_common_length, measure_extent
from mtgauge.io.columns import Roles, find_column, make_tie_error
from mtgauge.io.language_pairs import filter_pairs, select_pair
from mtgauge.io.options import Encodings, ReadOptions
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.score_files import read_score_file
from mtgauge.io.text import iterate_text, read_lines, read_table_lines
from mtgauge.io.translation_table import TranslationTable

_STANDARDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_TEXT_SUFFIXES = (".txt", ".jsonl")
_SCORE_SUFFIX = ".seg.score"
_NO_TRANSLATION = "[No translation supplied]"


def find_test_sets(directory: Path) -> list[Path]:
    """Return `directory` if it is a test set, or else the test sets in it."""
    return [path for path in (directory, *sorted(directory.iterdir())) if (path / "system-outputs").is_dir()]


def read_mtme_directory(
    log: ReadLog, options: ReadOptions, selected_columns: Roles, *, with_scores: bool
) -> TranslationTable:
    """Read one language pair of `log.location`, or, if `with_scores`, all that have human scores."""
    if len(directories := find_test_sets(Path(log.location))) != 1:
        raise InputError(
            f"{log.location} is a directory, but not one mt-metrics-eval test set. "
            "Name a file, or a directory such as wmt23 that holds sources/ and system-outputs/."
        )
    directory = directories[0]
    pairs = list(_find_files(directory / "sources", "", *_TEXT_SUFFIXES))
    if with_scores:
        pairs = [pair for pair in pairs if _find_files(directory / "human-scores", f"{pair}.", _SCORE_SUFFIX)]
    if not pairs:
        missing = "human-scores/SRC-TGT.NAME.seg.score" if with_scores else "sources/SRC-TGT.txt"
        raise InputError(f"{directory} has no {missing}. Check that the test set is complete.")
    if with_scores and options.lang:
        pairs = filter_pairs(options.lang, pairs) or pairs[:1]
    elif not with_scores and len(pairs) > 1:
        pairs = [select_pair(str(directory), pairs, options.lang)]
    frames = []
    for pair in pairs:
        references = _select_references(log, directory, pair, selected_columns.get("reference", []))
        frame = _read_texts(directory, pair, references, options.encoding)
        log.row_count += len(frame)
        if with_scores or "score" in options.score_columns:
            frame = _add_human_scores(frame, directory, pair, selected_columns, options.encoding)
        if with_scores or options.score_columns:
            frame = _add_peer_scores(frame, directory, pair, references, options.encoding)
        if with_scores:
            for system in _STANDARDS["outliers"].get(directory.resolve().name, {}).get(pair, []):
                log.skip_rows(f"{system}, one of WMT's outliers in {pair}", frame.filter(system=system)[LINE])
                frame = frame.remove(system=system)
        frames.append(frame)
    table = TranslationTable(log, [pl.concat(frames, how="diagonal_relaxed")], tuple(references))
    return table.skip_rows(pl.col("hypothesis").is_null(), "no translation") if with_scores else table


def _find_files(directory: Path, prefix: str, *suffixes: str) -> dict[str, Path]:
    """Return the files called `prefix` + NAME + one of `suffixes`, by NAME."""
    return {
        path.name[len(prefix) : -len(suffix)]: path
        for path in sorted(directory.glob("[!.]*"))
        for suffix in suffixes
        if path.name.startswith(prefix) and path.name.endswith(suffix)
    }


def _select_references(log: ReadLog, directory: Path, pair: str, names: Sequence[str]) -> dict[str, Path]:
    """Return the references that `names` selects, or else the only one, or else WMT's standard one."""
    files = _find_files(directory / "references", f"{pair}.", *_TEXT_SUFFIXES)
    if names:
        return {(n := find_column(f"{directory}/references", name, list(files))): files[n] for name in names}
    if len(files) <= 1:
        return files
    standards = _STANDARDS["references"].get(directory.resolve().name, {})
    if (name := standards.get(pair, standards.get("default"))) not in files:
        raise make_tie_error(f"{directory} {pair}", "reference", list(files))
    references = log.details.get("references", {}) | {pair: name}
    log.add_decision(f"{pair} reference: WMT's standard one, {name!r}", references=references)
    return {name: files[name]}


def _read_texts(directory: Path, pair: str, references: dict[str, Path], encoding: Encodings) -> pl.DataFrame:
    """Return a row per translation, system by system."""
    outputs = _find_files(directory / "system-outputs" / pair, "", *_TEXT_SUFFIXES)
    if not (outputs := {system: path for system, path in outputs.items() if system not in references}):
        raise InputError(f"{directory}/system-outputs/{pair} holds no system. Add a NAME.txt for each.")
    source = _find_files(directory / "sources", "", *_TEXT_SUFFIXES)[pair]
    fields = {source: "source"} | dict.fromkeys(references.values(), "target")
    fields |= dict.fromkeys(outputs.values(), "hypothesis")
    if (documents := directory / "documents" / f"{pair}.docs").exists():
        fields[documents] = "doc"
    lines = {path: _read_column(path, field, encoding) for path, field in fields.items()}
    line_count = get_common_length([(str(path), measure_extent(texts)) for path, texts in lines.items()])
    columns = {path: pl.Series(lines[path][:line_count]).replace(_NO_TRANSLATION, None) for path in lines}
    numbers = pl.int_range(1, line_count + 1, eager=True)
    common = pl.DataFrame({LINE: numbers, "segment": numbers, "lp": pair, "source": columns[source]})
    if references:
        texts = pl.concat_list([columns[path] for path in references.values()])
        common = common.with_columns(references=texts.list.drop_nulls())
    if documents in columns:
        labels = columns[documents].str.extract_groups(r"^\s*(?<domain>\S+)\s+(?<doc>.*\S)").struct
        common = common.with_columns(labels.field("doc"), labels.field("domain"))
    return pl.concat(
        common.with_columns(system=pl.lit(system), hypothesis=columns[path])
        for system, path in outputs.items()
    )


def _read_column(path: Path, field: str, encoding: Encodings) -> list[str]:
    """Return the lines of a text file, or `field` of each object in a JSON Lines file."""
    if path.suffix != ".jsonl":
        return list(read_lines(path, encoding))
    texts = []
    for number, line in enumerate(read_table_lines(path, iterate_text(path, encoding)), 1):
        try:
            text = json.loads(line)[field] if line.strip() else ""
            texts.append(_NO_TRANSLATION if text is None else text.encode().decode())
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise InputError(f'{path}, line {number}: write one object, as in {{"{field}": "…"}}.') from None
    return texts


def _add_human_scores(
    frame: pl.DataFrame, directory: Path, pair: str, selected_columns: Roles, encoding: Encodings
) -> pl.DataFrame:
    human_files = _find_files(directory / "human-scores", f"{pair}.", _SCORE_SUFFIX)
    if score_names := selected_columns.get("score"):
        kind = find_column(f"{directory}/human-scores", score_names[0], list(human_files))
    elif "mqm" in human_files or len(human_files) == 1:
        kind = "mqm" if "mqm" in human_files else next(iter(human_files))
    else:
        raise make_tie_error(f"{directory} {pair}", "score", list(human_files))
    return frame.with_columns(kind=pl.lit(kind), score=_read_scores(human_files[kind], frame, encoding))


def _add_peer_scores(
    frame: pl.DataFrame, directory: Path, pair: str, reference_names: Iterable[str], encoding: Encodings
) -> pl.DataFrame:
    suffix = "-" + ".".join(reference_names)
    files = {
        f"peer:{name.removesuffix(suffix)}": path
        for name, path in _find_files(directory / "metric-scores" / pair, "", _SCORE_SUFFIX).items()
    }
    return frame.with_columns(**{name: _read_scores(path, frame, encoding) for name, path in files.items()})


def _read_scores(path: Path, frame: pl.DataFrame, encoding: Encodings) -> pl.Series:
    """Return a score for each row of `frame`, which has each system's lines in turn."""
    systems = frame["system"].unique(maintain_order=True).to_list()
    line_count = len(frame) // len(systems)
    scores = read_score_file(path, systems, line_count, encoding)
    blocks = (scores.get(system, [None] * line_count) for system in systems)
    return pl.Series(list(chain.from_iterable(blocks)), dtype=pl.Float64)

"""Training data other than judgements: minimal pairs, parallel text and unlabelled translations."""

import itertools
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.language_pairs import is_language_code
from mtgauge.text.languages import parse_languages
from mtgauge.training.cross.examples import Example, Group, TargetKind, fold_text
from mtgauge.training.cross.settings import Settings
from mtgauge.training.data import build_source_filter, matches_any

MAJOR_PENALTY = 5.0
_MINOR_PENALTY = 0.7
_PAIRS_PER_PARALLEL_LINE = 14
_TEXT_COLUMNS = ("source", "hypothesis", "reference", "good", "bad", "bad_copy")


@dataclass(frozen=True, slots=True)
class CorrectTranslation:
    """A translation that synthetic errors are made from. It is error-free if it equals the reference."""

    hypothesis: str
    source: str
    reference: str
    source_language: str
    target_language: str


class CorpusReader:
    """Reads tables without the rows that hold a development source sentence in any column."""

    def __init__(self, development: pl.DataFrame) -> None:
        self._development = development

    def read_minimal_pairs(self, settings: Settings) -> Iterator[Group]:
        """An optional column `bad_copy` holds a second bad translation."""
        for path in settings.minimal_pairs:
            frame = _read_table(path, ("source", "reference", "good", "bad"), settings.held_out_columns)
            frame = self._prepare_texts(label_minimal_pairs(frame, settings).filter(~pl.col("is_held_out")))
            keys = "source", "reference", "good"
            for (source, reference, good), rows in frame.group_by(keys, maintain_order=True):
                examples = [Example(good, source, reference)]
                for row in rows.iter_rows(named=True):
                    examples += [
                        Example(text, source, reference, _MINOR_PENALTY if row["is_minor"] else MAJOR_PENALTY)
                        for text in (row["bad"], row.get("bad_copy"))
                        if text and text not in (good, reference)
                    ]
                yield Group(examples, TargetKind.LOWER_BOUND)

    def read_unlabelled(self, paths: Sequence[str]) -> tuple[list[Group], list[CorrectTranslation]]:
        """Return the translations of each source, and the correct ones (Boolean column `strong`)."""
        groups = []
        correct_translations: list[CorrectTranslation] = []
        for path in paths:
            frame = _read_table(path, ("lp", "source", "hypothesis", "reference"), ["strong"])
            frame = self._prepare_texts(frame).filter(pl.col("hypothesis") != "", pl.col("source") != "")
            for rows in frame.partition_by("lp", "source"):
                examples = [Example(*texts) for texts in rows["hypothesis", "source", "reference"].rows()]
                groups.append(Group(examples, TargetKind.UNLABELLED))
            if "strong" in frame:
                correct_translations += list_correct_translations(frame.filter("strong"))
        return groups, correct_translations

    def read_parallel(self, paths: Sequence[str], generator: random.Random) -> Iterator[CorrectTranslation]:
        """Sample directions for each line: into and out of English if there is a column `en`."""
        for path in paths:
            frame = _read_table(path)
            languages = [name for name in frame.columns if name != "doc" and is_language_code(name)]
            if len(languages) < 2:
                raise InputError(f"{path} needs two or more columns that are named by language codes.")
            for line in self._prepare_texts(frame.select(languages), languages).iter_rows(named=True):
                texts = {name: text for name, text in line.items() if text}
                permutations = itertools.permutations(texts, 2)
                directions = [pair for pair in permutations if "en" in pair or "en" not in texts]
                sample_size = min(len(directions), _PAIRS_PER_PARALLEL_LINE)
                for source, target in generator.sample(directions, sample_size):
                    codes = (parse_languages(name)[1].code for name in (source, target))
                    yield CorrectTranslation(texts[target], texts[source], texts[target], *codes)

    def _prepare_texts(self, frame: pl.DataFrame, columns: Sequence[str] = _TEXT_COLUMNS) -> pl.DataFrame:
        names = [name for name in columns if name in frame]
        frame = frame.with_columns(pl.col(names).cast(pl.String).fill_null(""))
        frame = frame.filter(~build_source_filter(self._development, names))
        return frame.with_columns(pl.col(names).map_elements(fold_text, pl.String))


def label_minimal_pairs(pairs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the Boolean columns `is_held_out`, which depends only on the row, and `is_minor`."""
    percentiles = pl.Series([zlib.crc32((text or "").strip().encode()) % 100 for text in pairs["reference"]])
    flags = [pl.col(name).fill_null(False) for name in settings.held_out_columns if name in pairs]
    phenomena = pairs["phenomenon"] if "phenomenon" in pairs else [""] * len(pairs)
    is_minor = [matches_any(str(name), settings.minor_phenomena) for name in phenomena]
    is_held_out = pl.any_horizontal(pl.lit(percentiles < round(100 * settings.held_out_pairs)), *flags)
    return pairs.with_columns(is_held_out=is_held_out, is_minor=pl.Series(is_minor, dtype=pl.Boolean))


def _read_table(path: str, required: Sequence[str] = (), flags: Sequence[str] = ()) -> pl.DataFrame:
    try:
        frame = pl.read_parquet(Path(path).expanduser().read_bytes())
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}. Check the path and the format.") from error
    if missing := [name for name in required if name not in frame]:
        raise InputError(f"{path} has no column {missing[0]!r}. It needs {', '.join(required)}.")
    for name in flags:
        if name in frame and frame[name].dtype != pl.Boolean:
            raise InputError(f"{path}: the column {name!r} is {frame[name].dtype}. Save it as Boolean.")
    return frame


def list_correct_translations(rows: pl.DataFrame) -> Iterator[CorrectTranslation]:
    """A language that `lp` does not give is ""."""
    for lp, *texts in rows["lp", "hypothesis", "source", "reference"].rows():
        hypothesis, source, reference = map(fold_text, texts)
        languages = parse_languages(lp) if lp and is_language_code(lp) else (None, None)
        codes = (language.code if language else "" for language in languages)
        if hypothesis:  # Normalisation deletes invisible characters.
            yield CorrectTranslation(hypothesis, source, reference, *codes)

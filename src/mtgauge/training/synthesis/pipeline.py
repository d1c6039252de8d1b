"""A synthesis run: from parallel text to a directory of model-labelled judgements."""

import functools
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mtgauge.errors import InputError, OptionError, require_extra
from mtgauge.io.text import check_encodings, read_lines
from mtgauge.progress import track_progress
from mtgauge.scoring import Executor, execute_locally
from mtgauge.storage import write_atomically
from mtgauge.text.languages import resolve_config
from mtgauge.training.data import build_sentence_key
from mtgauge.training.synthesis.recipe import SynthesisRecipe
from mtgauge.training.synthesis.teachers import Teachers
from mtgauge.training.workspace import Workspace, compute_frame_digest

with require_extra("train", "Synthesis"):
    from mtgauge.training.synthesis.translation import TranslationModel, load_tokenizer

logger = logging.getLogger(__name__)

RECORD_FILE = "synthesis.json"
LABEL_KIND = "model-labelled"

Mapper = Callable[[Callable[[], Any], Callable[[Any, Any], Any], Sequence[Any]], Iterator[Any]]
"""Takes `build_model`, `process_shard` and the shards; yields `process_shard(model, shard)` in order."""


def map_in_process(
    build_model: Callable[[], Any], process_shard: Callable[[Any, Any], Any], shards: Sequence[Any]
) -> Iterator[Any]:
    return map(functools.partial(process_shard, build_model()), shards)


def create_workspace(output_directory: Path, overwrite: bool = False) -> Workspace:
    patterns = "train/synthetic.*.parquet", "test/synthetic.*.parquet"
    return Workspace(output_directory, RECORD_FILE, overwrite, lambda _: patterns)


def synthesize_judgements(
    recipe: SynthesisRecipe,
    workspace: Workspace,
    *,
    scores_path: Path | None = None,
    encoding: Sequence[str] = (),
    mapper: Mapper = map_in_process,
    executor: Executor = execute_locally,
) -> dict[Path, pl.DataFrame]:
    """Publish `train/` and `test/`, resuming a killed run, and return each file's rows by relative path.

    `scores_path` is a table with the scores of the teachers that have a `column`.
    """
    pairs = _sample_parallel_text(recipe, encoding)
    config = resolve_config(recipe.lang, pairs["reference"].head(1000), references=1, has_sources=True)
    if not config.source:
        raise OptionError(f"the recipe's lang is {recipe.lang!r}. Give both languages, as in he-en.")
    teachers = Teachers(recipe.teachers, recipe.lang, config)
    if scores_path and not teachers.columns:
        raise OptionError(f'no teacher reads {scores_path}. Add a teacher with column = "NAME".')
    for translator in recipe.translators:
        load_tokenizer(translator)
    # The record omits the teachers, so that saved translations are reused when they change.
    record = {key: asdict(recipe)[key] for key in ("translators", "shard_size")}
    with workspace.claim_for_run(record | {"text": compute_frame_digest(pairs)}):
        rows = _translate_sources(pairs, recipe, workspace.resume_directory, mapper)
        if teachers.columns and not scores_path:
            # An existing file has the same rows, and the user may have added scores to it.
            if not workspace.translations_path.exists():
                staged = workspace.resume_directory / workspace.translations_path.name
                rows.select("source", "hypothesis", "reference").write_ndjson(staged)
                staged.replace(workspace.translations_path)
            raise InputError(
                f"the translations are in {workspace.translations_path}. Add a column of scores named "
                f"{' and '.join(teachers.columns)} to a copy, then repeat this command with --scores COPY."
            )
        lp = f"{config.source}-{config.target}"
        rows = teachers.label_rows(rows, scores_path, executor)
        rows = rows.with_columns(lp=pl.lit(lp), kind=pl.lit(LABEL_KIND))
        train_count = len(rows) - round(len(rows) * recipe.test_share)
        splits = {"train": rows[:train_count], "test": rows[train_count:]}
        files = {Path(name, f"synthetic.{lp}.parquet"): frame for name, frame in splits.items() if len(frame)}
        summary = {"labels": LABEL_KIND, "signatures": teachers.signatures, "recipe": asdict(recipe)}
        with workspace.publish_output() as directory:
            for path, frame in files.items():
                frame.write_parquet(directory / path, mkdir=True)
            (directory / RECORD_FILE).write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    return files


def _sample_parallel_text(recipe: SynthesisRecipe, encoding: Sequence[str]) -> pl.DataFrame:
    """Return pairs with distinct sources in random order, so that training and test sources are disjoint."""
    if not (recipe.source and recipe.reference):
        raise InputError("there is no parallel text to translate. Name it with --source and --reference.")
    check_encodings(encoding, [recipe.source, recipe.reference])
    sources, references = (list(read_lines(path, encoding)) for path in (recipe.source, recipe.reference))
    if len(sources) != len(references):
        raise InputError(
            f"{recipe.source} has {len(sources):,} lines and {recipe.reference} has {len(references):,}. "
            "Give files in which each line translates the same line of the other."
        )
    columns = {"source": sources, "reference": references}
    pairs = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).select(pl.all().str.strip_chars())
    has_valid_length = pl.col("source").str.len_chars().is_between(1, recipe.max_characters)
    pairs = pairs.with_row_index("segment", offset=1).filter(has_valid_length, pl.col("reference") != "")
    pairs = pairs.filter(build_sentence_key(pl.col("source")).is_first_distinct())
    if len(pairs) < len(sources):
        logger.info("Skipped %d empty, repeated or overlong lines.", len(sources) - len(pairs))
    if recipe.sample and recipe.sample > len(pairs):
        logger.warning("The text has %d usable lines, fewer than sample = %d.", len(pairs), recipe.sample)
    pairs = pairs[np.random.default_rng(recipe.seed).permutation(len(pairs))[: recipe.sample]]
    if len(pairs) < len(recipe.translators):
        raise InputError(f"{len(pairs)} lines are too few to give each translator one. Use more text.")
    return pairs


def _translate_sources(
    pairs: pl.DataFrame, recipe: SynthesisRecipe, shard_directory: Path, mapper: Mapper
) -> pl.DataFrame:
    """Assign rows round-robin, so that translators are balanced in both the training and the test rows."""
    systems, hypotheses = [""] * len(pairs), [""] * len(pairs)
    for translator_index, translator in enumerate(recipe.translators):
        row_slice = slice(translator_index, None, len(recipe.translators))
        sources = pairs["source"].to_list()[row_slice]
        shards = {
            shard_directory / f"{translator_index}-{start}.json": sources[start : start + recipe.shard_size]
            for start in range(0, len(sources), recipe.shard_size)
        }
        if pending := {path: shard for path, shard in shards.items() if not path.exists()}:
            build_model = functools.partial(TranslationModel, translator)
            sentence_count = sum(map(len, pending.values()))
            with track_progress(f"Translating with {translator.model}", sentence_count) as advance:
                results = mapper(build_model, TranslationModel.translate_texts, list(pending.values()))
                for path, translations in zip(pending, results, strict=True):
                    with write_atomically(path) as staged:
                        staged.write_text(json.dumps(translations), encoding="utf-8")
                    advance(len(translations))
        systems[row_slice] = [translator.model] * len(sources)
        hypotheses[row_slice] = [text for path in shards for text in json.loads(path.read_bytes())]
    return pairs.with_columns(pl.Series("system", systems), pl.Series("hypothesis", hypotheses))

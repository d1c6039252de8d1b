"""Writes a run's model directory, and evaluates it through the runtime that users score with."""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.errors import ModelError
from mtgauge.models.directory import ModelDirectory, open_model_directory, write_manifest
from mtgauge.training.data import Split
from mtgauge.training.development import Agreement, compute_agreement_by_set, compute_mean_agreement
from mtgauge.training.loop import LoopState
from mtgauge.training.recipe import Recipe
from mtgauge.training.scores import score_with_model

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TrainingResult:
    before: dict[str, Agreement]
    """By set, on the development rows: the starting model under `mre`, or the untrained network."""
    after: dict[str, Agreement]
    """Likewise for the exported model."""
    row_count: int
    step_count: int
    best_step: int
    """The step of the exported weights: 0 if fine-tuning never improved on the starting model."""


def write_model(
    learner: Any, recipe: Recipe[Any], split: Split, state: LoopState, directory: Path, record: dict[str, Any]
) -> TrainingResult:
    """Write the selected weights, or the starting model if their export does not improve on it."""
    start = open_model_directory(learner.start_model) if learner.start_model else None
    before = _evaluate_model(learner, start.path, split) if start else state.get_agreement(0)
    after, best_step = before, state.evaluations[state.kept]["step"]
    if best_step:
        architecture, settings = _export_model(learner, recipe.architecture, start, directory)
        after = _evaluate_model(learner, directory, split)
    # The loop selected by the network alone, without quantisation, rules or an ensemble's other member.
    is_worse = compute_mean_agreement(after).selection_score < compute_mean_agreement(before).selection_score
    if start and (not best_step or (is_worse and recipe.training.keep == "best")):
        shutil.rmtree(directory)
        _copy_model_files(start, directory)
        architecture, settings, after, best_step = start.architecture, start.settings, before, 0
    summary = {"recipe": record, "rows": len(split.train), "steps": state.step, "kept_step": best_step}
    summary["development"] = asdict(compute_mean_agreement(after))
    write_manifest(directory, architecture, settings, split.scaling, summary)
    return TrainingResult(before, after, len(split.train), state.step, best_step)


def _export_model(
    learner: Any, architecture: str, start: ModelDirectory | None, directory: Path
) -> tuple[str, Mapping[str, Any]]:
    """Return the manifest's architecture and settings. In an ensemble, replace only the trained member."""
    if start and start.architecture == "ensemble":
        _copy_model_files(start, directory)
        shutil.rmtree(member_directory := directory / start.settings["members"][architecture])
        member_directory.mkdir()
        _export_model(learner, architecture, None, member_directory)
        architecture, settings = start.architecture, start.settings
    else:
        settings = learner.export_model(directory)
    write_manifest(directory, architecture, settings, {}, {})
    return architecture, settings


def _copy_model_files(model: ModelDirectory, directory: Path) -> None:
    for name in model.files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model.path / name, directory / name)


def _evaluate_model(learner: Any, directory: Path, split: Split) -> dict[str, Agreement]:
    logger.info("Scoring the development rows with %s.", directory)
    # A pretrained encoder is not a metric, so its learner loads and scores it.
    scores = getattr(learner, "score_with_encoder", score_with_model)(directory, split.development)
    if np.isnan(scores).all():
        raise ModelError(f"all scores of {directory} are NaN. Train it again with a lower training.rate.")
    return compute_agreement_by_set(split.development, scores)

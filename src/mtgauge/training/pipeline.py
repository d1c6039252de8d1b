"""A training run: from judgements and a recipe to a model directory."""

import glob
import logging
import shutil
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from mtgauge.errors import require_extra
from mtgauge.models.directory import MANIFEST, list_files
from mtgauge.storage import compute_sha256, get_cache_directory
from mtgauge.training.data import Split, prepare_data
from mtgauge.training.recipe import Recipe, import_architecture
from mtgauge.training.workspace import Workspace, compute_frame_digest

with require_extra("train", "Training"):
    import torch
    from accelerate import Accelerator
    from accelerate.utils import DistributedDataParallelKwargs

    from mtgauge.training.export import TrainingResult, write_model
    from mtgauge.training.loop import TrainingLoop

logger = logging.getLogger(__name__)

_CURVES_DIRECTORY = "curves"


def create_workspace(output_directory: Path, overwrite: bool = False) -> Workspace:
    def list_output_files(directory: Path) -> list[str]:
        return [*map(glob.escape, list_files(directory)), f"{_CURVES_DIRECTORY}/events.out.tfevents.*"]

    return Workspace(output_directory, MANIFEST, overwrite, list_output_files)


def train_model(recipe: Recipe[Any], judgements: pl.DataFrame, workspace: Workspace) -> TrainingResult | None:
    """Train, resuming from any checkpoint, and publish the model. Only the main process returns a result."""
    split = prepare_data(judgements, recipe.data, recipe.seed)
    accelerator = Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision="no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    is_main_process = accelerator.is_main_process
    # Data paths differ between machines, so digests of the data replace them.
    record = asdict(recipe) | {"processes": accelerator.num_processes}
    del record["data"]["files"], record["training"]["checkpoint_seconds"], record["training"]["cache"]
    cache = get_cache_directory() if recipe.training.cache else workspace.cache_directory
    build_learner = import_architecture(recipe.architecture).Learner
    with workspace.claim_for_run(record | _hash_data(recipe, split)) if is_main_process else nullcontext():
        if is_main_process:
            logger.info("%d rows to train on, %d held out.", len(split.train), len(split.development))
        accelerator.wait_for_everyone()
        # The workspace is shared by all machines, and mtgauge's cache may be local to each.
        with accelerator.main_process_first(), accelerator.local_main_process_first():
            torch.manual_seed(recipe.seed)
            learner = build_learner(recipe, split, accelerator.device, cache)
        state = TrainingLoop(learner, recipe, split.development, accelerator, workspace).train_network()
        accelerator.wait_for_everyone()
        if not is_main_process:
            return None
        with workspace.publish_output() as directory:
            result = write_model(learner, recipe, split, state, directory, record)
            # Copied last, so that the manifest does not list the curves and they can be deleted.
            shutil.copytree(workspace.curves_directory, directory / _CURVES_DIRECTORY)
    return result


def _hash_data(recipe: Recipe[Any], split: Split) -> dict[str, Any]:
    digests: dict[str, Any] = {"rows": compute_frame_digest(split.train, split.development)}
    if paths := [path for path in recipe.list_auxiliary_files() if path.is_file()]:
        digests["other data"] = list(map(compute_sha256, paths))
    return digests

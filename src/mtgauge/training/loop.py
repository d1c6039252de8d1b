"""The training loop of every architecture, on one process or many."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.tensorboard import SummaryWriter

from mtgauge.errors import InputError, ModelError
from mtgauge.models.devices import has_bf16
from mtgauge.progress import track_progress
from mtgauge.storage import write_atomically
from mtgauge.training.development import Agreement, compute_agreement_by_set, compute_mean_agreement
from mtgauge.training.learner import Learner
from mtgauge.training.recipe import Recipe, TrainingSettings
from mtgauge.training.workspace import Workspace

logger = logging.getLogger(__name__)

_REPORT_INTERVAL_SECONDS = 1.0


@dataclass(slots=True)
class LoopState:
    """The loop's part of a checkpoint. Its field names are part of the checkpoint format."""

    epoch: int = 0
    batch: int = 0
    """The number of completed batches in this epoch."""
    step: int = 0
    evaluations: list[dict[str, Any]] = field(default_factory=list)
    """Each has the keys "step" and "sets", the agreement by set name."""
    kept: int = 0
    """The index of the evaluation at which `weights` were copied."""
    weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def get_agreement(self, evaluation_index: int) -> dict[str, Agreement]:
        sets = self.evaluations[evaluation_index]["sets"]
        return {name: Agreement(**fields) for name, fields in sets.items()}


class _LossModule(torch.nn.Module):
    """DistributedDataParallel synchronises gradients only for `forward`, so the loss is wrapped in one."""

    def __init__(self, learner: Learner[Any]) -> None:
        super().__init__()
        self.network = learner.network
        self.compute_loss = learner.compute_loss

    def forward(self, batch: list[Any]) -> torch.Tensor:
        return self.compute_loss(batch[0])


class TrainingLoop:
    def __init__(
        self,
        learner: Learner[Any],
        recipe: Recipe[Any],
        development: pl.DataFrame,
        accelerator: Accelerator,
        workspace: Workspace,
    ) -> None:
        self.learner, self.development, self.accelerator = learner, development, accelerator
        self.seed, self.settings = recipe.seed, recipe.training
        self.checkpoint_path = workspace.resume_directory / "checkpoint.pt"
        self.curves_directory = workspace.curves_directory
        self.network = learner.network.to(accelerator.device)
        self.loss_module = accelerator.prepare_model(_LossModule(learner))
        self.optimiser = _build_optimiser(self.network, self.settings, accelerator.num_processes)
        precision = self.settings.precision
        self.uses_bf16 = has_bf16(accelerator.device) if precision == "auto" else precision == "bf16"
        self.state = LoopState()
        self.writer: Any = None

    def train_network(self) -> LoopState:
        """Train, resuming from any checkpoint, and load the selected weights into the network."""
        self._load_checkpoint()
        if self.accelerator.is_main_process:
            self.writer = SummaryWriter(self.curves_directory, purge_step=self.state.step + 1)
        with self.writer or nullcontext():
            if not self.state.evaluations:
                self._evaluate_network()
                self._check_score_direction()
            self._run_epochs()
        self._save_checkpoint()
        self.network.load_state_dict(self.state.weights, strict=False)
        self.network.eval()
        return self.state

    def _run_epochs(self) -> None:
        state, settings = self.state, self.settings
        batches_per_step = settings.accumulate * self.accelerator.num_processes
        batches = self.learner.build_batches(self._derive_seed(0))
        epoch_length = len(batches)
        losses, reported_count = [], 0
        report_time = checkpoint_time = time.monotonic()
        with track_progress("Training", epoch_length * settings.epochs) as advance:
            while state.epoch < settings.epochs and not self._should_stop_early():
                start, end = state.batch, min(state.batch + batches_per_step, len(batches))
                progress = (state.epoch + (start + end) / 2 / len(batches)) / settings.epochs
                rate_factor = _compute_rate_factor(progress, settings.warmup)
                losses.append(self._run_step(batches, range(start, end), rate_factor))
                state.batch, state.step = end, state.step + 1
                interval_indices = [index * settings.evaluations // len(batches) for index in (start, end)]
                if is_evaluation_due := interval_indices[0] != interval_indices[1]:
                    self._evaluate_network()
                if is_evaluation_due or time.monotonic() - report_time > _REPORT_INTERVAL_SECONDS:
                    completed_count = round((state.epoch + end / len(batches)) * epoch_length)
                    advance(completed_count - reported_count, self._report_progress(losses))
                    reported_count, losses, report_time = completed_count, [], time.monotonic()
                if end == len(batches):
                    state.epoch, state.batch = state.epoch + 1, 0
                    if state.epoch < settings.epochs:
                        batches = self.learner.build_batches(self._derive_seed(0))
                if time.monotonic() - checkpoint_time >= settings.checkpoint_seconds:
                    self._save_checkpoint()
                    checkpoint_time = time.monotonic()

    def _derive_seed(self, index: int) -> int:
        """Return a seed that depends only on the epoch and `index`, not on resumption or process count."""
        return int(np.random.SeedSequence([self.seed, self.state.epoch, index]).generate_state(1)[0])

    def _run_step(self, batches: Sequence[Any], batch_indices: range, rate_factor: float) -> torch.Tensor:
        accelerator = self.accelerator
        local_indices = batch_indices[accelerator.process_index :: accelerator.num_processes]
        # In an epoch's last step a process may have no batch, but must still join the gradient all-reduce.
        weight = accelerator.num_processes / len(batch_indices) if local_indices else 0.0
        local_indices = local_indices or batch_indices[:1]
        total = torch.zeros((), device=accelerator.device)
        for index in local_indices:
            _seed_device(self._derive_seed(index + 1), accelerator.device)
            with nullcontext() if index == local_indices[-1] else accelerator.no_sync(self.loss_module):
                with self._apply_autocast():
                    loss = self.loss_module([batches[index]])
                (loss * weight).backward()
            total += loss.detach()
        if self.settings.clip:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.clip, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor
        self.optimiser.step()
        self.optimiser.zero_grad()
        return total / len(local_indices)

    @contextmanager
    def _apply_autocast(self) -> Iterator[None]:
        device = self.accelerator.device.type
        # On a CPU, the bf16 backward pass of fused attention is slow enough to cancel bf16's speed-up.
        with (
            torch.autocast(device, torch.bfloat16) if self.uses_bf16 else nullcontext(),
            sdpa_kernel(SDPBackend.MATH) if self.uses_bf16 and device == "cpu" else nullcontext(),
        ):
            yield

    def _evaluate_network(self) -> None:
        state, accelerator = self.state, self.accelerator
        bounds = np.linspace(0, len(self.development), accelerator.num_processes + 1, dtype=int).tolist()
        shard = self.development[bounds[accelerator.process_index] : bounds[accelerator.process_index + 1]]
        self.network.eval()
        with torch.no_grad(), self._apply_autocast():
            predictions = self.learner.predict_scores(shard) if len(shard) else np.empty(0)
        self.network.train()
        sets = compute_agreement_by_set(self.development, np.concatenate(gather_object([predictions])))
        state.evaluations.append({"step": state.step, "sets": {name: asdict(sets[name]) for name in sets}})
        mean, best = compute_mean_agreement(sets), compute_mean_agreement(state.get_agreement(state.kept))
        # The initial weights are selectable only if they are a trained model's.
        is_forced = self.settings.keep == "last" or (state.kept == 0 and not self.learner.start_model)
        # A tie selects the later step: rank statistics do not measure improving calibration.
        if is_forced or mean.selection_score >= best.selection_score:
            state.kept, weights = len(state.evaluations) - 1, self._get_trained_weights()
            state.weights = {name: value.to("cpu", copy=True) for name, value in weights.items()}
        if self.writer:
            logger.info("Step %d: development %s", state.step, mean)
            for name, agreement in {"development": mean, **sets}.items():
                for statistic in ("kendall", "pair_accuracy"):
                    if (value := getattr(agreement, statistic)) is not None:
                        self.writer.add_scalar(f"{statistic}/{name}", value, state.step)

    def _check_score_direction(self) -> None:
        """Reject penalties given as scores, which would invert the starting model's ranking."""
        for name, agreement in self.state.get_agreement(0).items():
            # Tau's standard error between unrelated rankings is about 2 / (3 sqrt n).
            if self.learner.start_model and (agreement.kendall or 0.0) < -2 / math.sqrt(agreement.rows):
                raise InputError(
                    f"the scores of {name} correlate negatively with the starting model's (Kendall's tau "
                    f"{agreement.kendall:.2f}). If they are penalties or ranks, give the worst and the best "
                    "score, as in --set 'data.use=[{scale=[25,0]}]'."
                )

    def _should_stop_early(self) -> bool:
        return len(self.state.evaluations) - 1 - self.state.kept >= (self.settings.patience or math.inf)

    def _report_progress(self, losses: list[torch.Tensor]) -> str:
        # item() synchronises with the GPU, so it is not called at every step.
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise ModelError(f"the loss became {loss} by step {self.state.step}. Lower training.rate.")
        if self.writer:
            self.writer.add_scalar("training/loss", loss, self.state.step)
            self.writer.add_scalar("training/rate", self.optimiser.param_groups[0]["lr"], self.state.step)
        return f"loss {loss:.4f}, development {compute_mean_agreement(self.state.get_agreement(-1))}"

    def _get_trained_weights(self) -> dict[str, torch.Tensor]:
        """Omit frozen parameters, which would add gigabytes to each checkpoint."""
        parameters = self.network.named_parameters(remove_duplicate=False)
        frozen = {name for name, parameter in parameters if not parameter.requires_grad}
        return {name: value for name, value in self.network.state_dict().items() if name not in frozen}

    def _save_checkpoint(self) -> None:
        if self.accelerator.is_main_process:
            state = {name: getattr(self.state, name) for name in LoopState.__slots__}
            with write_atomically(self.checkpoint_path) as staged:
                torch.save([state, self._get_trained_weights(), self.optimiser.state_dict()], staged)

    def _load_checkpoint(self) -> None:
        if self.checkpoint_path.exists():
            state, weights, optimiser = torch.load(self.checkpoint_path, "cpu", weights_only=True)
            self.state = LoopState(**state)
            self.network.load_state_dict(weights, strict=False)
            self.optimiser.load_state_dict(optimiser)
            logger.info("Resuming after step %d.", self.state.step)
        if len(set(gather_object([self.state.step]))) > 1:
            raise InputError(
                f"some machines cannot read {self.checkpoint_path}. Put --output on shared storage."
            )
        self.network.train()


def _compute_rate_factor(progress: float, warmup: float) -> float:
    """Return the fraction of the peak rate at `progress` in 0..1: linear warm-up, then linear decay."""
    return progress / warmup if progress < warmup else (1 - progress) / (1 - warmup)


def _build_optimiser(
    network: torch.nn.Module, settings: TrainingSettings, process_count: int
) -> torch.optim.Optimizer:
    trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    for prefix in settings.rate_factors:
        if not any(name.startswith(prefix) for name in trained):
            prefixes = ", ".join(sorted({name.partition(".")[0] for name in trained}))
            raise InputError(
                f"training.rate_factors: no trained parameter starts with {prefix!r}. Choose from {prefixes}."
            )
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, parameter in trained.items():
        factor = next((value for key, value in settings.rate_factors.items() if name.startswith(key)), 1.0)
        # Biases and normalisation gains are not decayed.
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((settings.rate * process_count * factor, decay), []).append(parameter)
    options = [{"params": group, "peak": key[0], "weight_decay": key[1]} for key, group in groups.items()]
    return torch.optim.AdamW(options, fused=True)


def _seed_device(seed: int, device: torch.device) -> None:
    # torch.manual_seed seeds every backend, which takes longer than a training step of a small head.
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)

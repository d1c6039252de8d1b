"""The aligned architecture's implementation of `training.learner.Learner`."""

import itertools
import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import Tensor

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.bert_weights import write_tensors
from mtgauge.encoders.labse import SHAPE
from mtgauge.models.aligned.examples import COLUMNS, SIDES, Example, Row, pack_examples
from mtgauge.models.aligned.network import Network
from mtgauge.models.aligned.stages import STAGES, WEIGHTS, load_stage
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY, compute_score, count_paragraphs
from mtgauge.training.aligned import objective
from mtgauge.training.aligned.attribution import attribute_errors
from mtgauge.training.aligned.failures import Failure, build_failure_rows
from mtgauge.training.aligned.features import Features
from mtgauge.training.aligned.views import fit_views
from mtgauge.training.data import Split, matches_any
from mtgauge.training.recipe import Recipe, open_recipe_model
from mtgauge.training.toml_tables import NonNegativeFloat, PositiveInt, Proportion, StringList

Layer = Annotated[int, Field(ge=0, le=SHAPE.layers)]

_GROUP_SIZE = 6
"""The maximum number of translations of one source in a `RowGroup`."""
_FAILURE_WEIGHT = 2.0
_ATTRIBUTION_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class Settings:
    start: str | None = None
    """A model to fine-tune: "bundled", a directory or a hub name. It determines the next four settings."""
    layers: tuple[Layer, Layer] = (3, 5)
    """The two layers of LaBSE that are read. Scoring time is proportional to the deeper one."""
    members: PositiveInt = 4
    """The number of independently trained heads that are averaged."""
    width: PositiveInt = 96
    content: PositiveInt = 48
    dropout: Proportion = 0.15
    ranking: NonNegativeFloat = 3.0
    """The weight of the ranking loss."""
    failures: NonNegativeFloat = 0.07
    """Synthetic failures per training row."""
    without_reference: Proportion = 0.25
    """The probability of dropping a row's reference, so that the model can score without one."""
    without_source: Proportion = 0.1
    per_word: StringList = ()
    """Sets (`*-da.*`) whose scores, unlike MQM's sums, do not fall with a segment's length."""


@dataclass(frozen=True, slots=True)
class RowGroup:
    """Training rows that share a source, and the input that is dropped from them."""

    rows: Sequence[int]
    dropped_side: Literal["reference", "source"] | None


class Learner:
    def __init__(self, recipe: Recipe[Settings], split: Split, device: torch.device, cache: Path) -> None:
        self.settings, self.batch_size, self.device = recipe.model, recipe.training.batch_size, device
        self.start_model = self.settings.start
        start = self.start_model and open_recipe_model(self.start_model, "aligned", "model.start")
        shape = {name: getattr(self.settings, name) for name in ("layers", "members", "width", "content")}
        self.network_settings: Mapping[str, Any] = start.settings if start else shape
        self.network = Network(self.network_settings, self.settings.dropout)

        self.rows = _list_rows(split.train)
        self.failures: dict[int, list[tuple[Row, Failure]]] = defaultdict(list)
        failure_count = round(self.settings.failures * len(self.rows))
        for row, perturbed, failure in build_failure_rows(split.train, failure_count, recipe.seed):
            self.failures[row].append((perturbed, failure))
        synthetic = [row for failures in self.failures.values() for row, _ in failures]
        judged, synthetic = (self._add_unreferenced_rows(rows) for rows in (self.rows, synthetic))
        all_rows = [*judged, *synthetic, *_list_rows(split.development)]
        features = Features(all_rows, self.network_settings["layers"], cache)

        if start:
            self.network.load_state_dict(load_file(start.get_file(WEIGHTS)))
        else:
            fit_views(self.network.views, features.sample_translation_states(judged, recipe.seed))
        # The graphs hold no weights, so one export serves both the frozen stages and the trained model.
        with tempfile.TemporaryDirectory() as directory:
            self.network.export(Path(directory))
            paths = [Path(directory, f"{stage}.onnx") for stage in STAGES]
            self.graphs = {path.name: path.read_bytes() for path in paths}
            frozen_stages = (load_stage(path, self._get_weights()) for path in paths[:2])
            self.examples = features.build_examples(*frozen_stages)
        self.network.eval()
        self._build_labels(split)

    def _add_unreferenced_rows(self, rows: list[Row]) -> list[Row]:
        return rows + (list(map(_drop_reference, rows)) if self.settings.without_reference else [])

    def _build_labels(self, split: Split) -> None:
        train, sets = split.train, split.train["set"].unique(maintain_order=True).to_list()
        self.groups = [rows["index"].to_list() for rows in train.with_row_index().partition_by("group")]
        lengths = [len(self.examples[row].sides[0].text) for row in self.rows]
        columns = train.select(
            penalty=(NON_TRANSLATION_PENALTY * (1 - pl.col("target"))).log1p().cast(pl.Float32),
            weight=pl.col("weight").cast(pl.Float32),
            group="group",
            set=pl.col("set").replace_strict(sets, range(len(sets)), return_dtype=pl.Int64),
            log_length=pl.Series(lengths, dtype=pl.Float32).log(),
        )
        self.labels = objective.Labels(*(column.to_torch() for column in columns))
        self.attributions = []  # By row index, since a group's rows are adjacent.
        for group in self.groups:
            examples = [self.examples[self.rows[index]] for index in group]
            self.attributions += attribute_errors(examples, self.labels.penalty[group].tolist())
        calibration = self.network.calibration = objective.Calibration(len(sets))
        for index, name in enumerate(sets):
            calibration.is_mqm[index] = split.scaling[name] == {"worst": -NON_TRANSLATION_PENALTY, "best": 0}
            calibration.is_per_word[index] = matches_any(name, self.settings.per_word)
        # Each offset is initialised to its set's mean residual, so that the head does not learn it.
        sample = torch.arange(0, len(train), max(1, len(train) // 5000))
        penalties = self._predict_penalties([self.rows[index] for index in sample], "cpu")
        predicted = torch.from_numpy(penalties).log1p()
        residuals = self.labels.penalty[sample] - (predicted if self.start_model else 0.8)
        set_indices = self.labels.set[sample]
        totals = torch.bincount(set_indices, residuals, len(sets))
        calibration.offset.data = totals / torch.bincount(set_indices, minlength=len(sets)).clamp(min=1)

    def build_batches(self, seed: int) -> list[list[RowGroup]]:
        generator = random.Random(seed)
        sides: list[Any] = ["reference", "source", None]
        probabilities = [self.settings.without_reference, self.settings.without_source]
        probabilities.append(max(0, 1 - sum(probabilities)))
        subgroups = []
        for group in self.groups:
            rows, subgroup_count = generator.sample(group, len(group)), math.ceil(len(group) / _GROUP_SIZE)
            for offset in range(subgroup_count):
                [dropped_side] = generator.choices(sides, probabilities)
                subgroups.append(RowGroup(rows[offset::subgroup_count], dropped_side))
        generator.shuffle(subgroups)
        batches: list[list[RowGroup]] = [[] for _ in range(math.ceil(len(self.rows) / self.batch_size))]
        assigned_count = 0
        for subgroup in subgroups:
            batches[assigned_count * len(batches) // len(self.rows)].append(subgroup)
            assigned_count += len(subgroup.rows)
        return [batch for batch in batches if batch]

    def compute_loss(self, batch: Sequence[RowGroup]) -> Tensor:
        judged = [(row, subgroup.dropped_side) for subgroup in batch for row in subgroup.rows]
        examples = [self._get_example(self.rows[row], dropped_side) for row, dropped_side in judged]
        intact, min_penalties = [], []
        for index, (row, dropped_side) in enumerate(judged):
            for perturbed, failure in self.failures.get(row, ()):
                if examples[index].has_reference or not failure.needs_reference:
                    examples.append(self._get_example(perturbed, dropped_side))
                    intact.append(index)
                    min_penalties.append(failure.min_penalty)
        penalties, masses, row_indices = self._run_head(examples, self.device)
        rows = [row for row, _ in judged]
        attributions = masses.new_tensor(np.concatenate([self.attributions[row] for row in rows]))
        token_rows = row_indices[: len(attributions)]
        labels = objective.Labels(*(column[rows].to(self.device) for column in self.labels))
        calibration, losses = self.network.calibration, []
        for member, token_masses in zip(penalties, masses[:, : len(attributions)], strict=True):
            predicted = member[: len(rows)].log1p()
            minimum = member[intact].detach() + member.new_tensor(min_penalties)
            failure_loss = objective.compute_failure_loss(member[len(rows) :], minimum)
            attribution_loss = objective.compute_attribution_loss(token_masses, token_rows, attributions)
            losses.append(
                objective.compute_regression_loss(calibration(predicted, labels), labels)
                + self.settings.ranking * objective.compute_ranking_loss(predicted, labels)
                + _ATTRIBUTION_WEIGHT * attribution_loss / len(rows)
                + _FAILURE_WEIGHT * failure_loss / len(rows)
            )
        return torch.stack(losses).mean() + calibration.compute_regularisation()

    def predict_scores(self, rows: pl.DataFrame) -> FloatArray:
        return compute_score(self._predict_penalties(_list_rows(rows), self.device).astype(np.float64))

    def export_model(self, directory: Path) -> Mapping[str, Any]:
        for name, graph in self.graphs.items():
            (directory / name).write_bytes(graph)
        write_tensors(self._get_weights(), directory / WEIGHTS)
        return self.network_settings

    def _get_weights(self) -> dict[str, Any]:
        state = self.network.state_dict()
        return {name: state[name].cpu().numpy() for name in state if name.startswith(STAGES)}

    def _get_example(self, row: Row, dropped_side: str | None) -> Example:
        example = self.examples[_drop_reference(row) if dropped_side == "reference" else row]
        return example.without_source() if dropped_side == "source" and example.has_reference else example

    @torch.no_grad()
    def _predict_penalties(self, rows: Sequence[Row], device: torch.device | str) -> FloatArray:
        distinct = {row: index for index, row in enumerate(dict.fromkeys(rows))}  # So that equal rows tie.
        batches = itertools.batched((self.examples[row] for row in distinct), 64, strict=False)
        chunks = [self._run_head(batch, device)[0] for batch in batches]
        return torch.cat(chunks, 1)[0].cpu().numpy()[[distinct[row] for row in rows]]

    def _run_head(self, examples: Sequence[Example], device: torch.device | str) -> tuple[Tensor, ...]:
        """Return penalties (members, examples), masses (members, tokens), and each token's row index."""
        inputs = {name: torch.from_numpy(value).to(device) for name, value in pack_examples(examples).items()}
        masses = torch.cat(self.network.head(**inputs), 1).float()
        row_indices = torch.cat([inputs[f"{side}_rows"] for side in SIDES])
        totals = masses.new_zeros(len(masses), len(examples)).index_add(1, row_indices, masses)
        paragraph_counts = [count_paragraphs(len(example.sides[1].text)) for example in examples]
        return totals / totals.new_tensor(paragraph_counts), masses, row_indices


def _drop_reference(row: Row) -> Row:
    hypothesis, _, source = row
    return (hypothesis, "", source) if source else row


def _list_rows(rows: pl.DataFrame) -> list[Row]:
    return rows.select(COLUMNS).rows()

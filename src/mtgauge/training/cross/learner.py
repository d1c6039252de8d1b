"""The cross-encoder's implementation of `training.learner.Learner`."""

import itertools
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from mtgauge.data.arrays import FloatArray
from mtgauge.errors import OptionError
from mtgauge.models.cross.network import CrossEncoder
from mtgauge.models.cross.tokens import TextTokenizer
from mtgauge.models.penalties import compute_score
from mtgauge.training.cross import losses
from mtgauge.training.cross.batches import Batch, build_batch
from mtgauge.training.cross.corpora import CorpusReader, list_correct_translations
from mtgauge.training.cross.examples import Example, Group, TargetKind, build_judged_groups, fold_text
from mtgauge.training.cross.loading import build_network, load_network
from mtgauge.training.cross.settings import Settings
from mtgauge.training.cross.synthetic import build_synthetic_groups
from mtgauge.training.data import Split
from mtgauge.training.recipe import Recipe

_GROUP_SIZE = 4
"""The maximum number of translations of one source in a subgroup, which is never split across batches."""
_PREDICTION_BATCH_SIZE = 32
_CALIBRATION_EXAMPLES = 32
_MIN_CORRECT_TARGET = 0.96
"""The minimum scaled human score of a hypothesis that synthetic errors are made from: one minor error."""
_SUPERVISED_WEIGHT_WITH_TEACHER = 0.4


class Learner:
    def __init__(self, recipe: Recipe[Settings], split: Split, device: torch.device, cache: Path) -> None:
        self.settings, self.batch_size, self.device = recipe.model, recipe.training.batch_size, device
        self.start_model = self.settings.start
        self.groups = _build_groups(self.settings, split, random.Random(recipe.seed))
        self.network = build_network(self.settings).to(device)
        self.tokenizer = TextTokenizer(self.network.settings.tokenizer.fetch_file())
        self.teacher = self._load_teacher(self.settings.teacher) if self.settings.teacher else None
        self.network.calibration = self._fit_calibration(len(split.scaling))

    def build_batches(self, seed: int) -> list[list[Group]]:
        generator = random.Random(seed)
        subgroups = [subgroup for group in self.groups for subgroup in self._split_group(group, generator)]
        generator.shuffle(subgroups)
        batches: list[list[Group]] = [[]]
        for subgroup in subgroups:
            example_count = sum(len(group.examples) for group in (*batches[-1], subgroup))
            if batches[-1] and example_count > self.batch_size:
                batches.append([])
            batches[-1].append(subgroup)
        return batches

    def compute_loss(self, groups: Sequence[Group]) -> Tensor:
        examples = [example for group in groups for example in group.examples]
        batch = build_batch(examples, self.tokenizer, self.device)
        rows = [
            (example.target, int(group.kind), group.set_index, index, group.weight)
            for index, group in enumerate(groups)
            for example in group.examples
        ]
        columns = (torch.tensor(column, device=self.device) for column in zip(*rows, strict=True))
        targets = losses.Targets(*columns)
        outputs = _run_network(self.network, batch)
        with torch.no_grad():
            teacher_outputs = _run_network(self.teacher, batch) if self.teacher else None
        with torch.autocast(self.device.type, enabled=False):
            loss = (
                self.network.calibration.compute_loss(outputs.log_penalties, batch.log_lengths, targets)
                + losses.compute_bound_loss(outputs.log_penalties, targets)
                + self.settings.ranking * losses.compute_ranking_loss(outputs.log_penalties, targets)
                + losses.compute_severity_loss(outputs.log_probabilities, batch.labels)
            )
            if teacher_outputs is None:
                return loss
            distillation = losses.compute_distillation_loss(outputs, teacher_outputs, targets)
            return _SUPERVISED_WEIGHT_WITH_TEACHER * loss + distillation

    def predict_scores(self, rows: pl.DataFrame) -> FloatArray:
        texts = [tuple(map(fold_text, row)) for row in rows["hypothesis", "source", "reference"].rows()]
        # Equal rows must tie, and rows of similar length need little padding.
        distinct = sorted(dict.fromkeys(texts), key=lambda row: sum(map(len, row)))
        penalties = self._predict_log_penalties(list(itertools.starmap(Example, distinct))).expm1().tolist()
        penalty_by_row = dict(zip(distinct, penalties, strict=True))
        return compute_score(np.array([penalty_by_row[row] for row in texts]))

    def export_model(self, directory: Path) -> Mapping[str, Any]:
        del self.network.calibration
        examples = [group.examples[0] for batch in self.build_batches(0) for group in batch]
        sequences = build_batch(examples[:_CALIBRATION_EXAMPLES], self.tokenizer, self.device).sequences
        return self.network.export(directory, sequences, self.settings.storage)

    def _split_group(self, group: Group, generator: random.Random) -> list[Group]:
        """Split `group` into subgroups, and randomly drop the source or the reference of some."""
        is_synthetic = group.kind in (TargetKind.LOWER_BOUND, TargetKind.VERIFIED)
        # Each subgroup of a synthetic group needs the unperturbed translation to be ranked against.
        shared, others = list(group.examples[:is_synthetic]), list(group.examples[is_synthetic:])
        generator.shuffle(others)
        subgroup_count = max(1, math.ceil(len(others) / _GROUP_SIZE))
        subgroups = []
        for index in range(subgroup_count):
            examples, random_value = shared + others[index::subgroup_count], generator.random()
            if all(example.source and example.reference for example in examples):
                if random_value < self.settings.without_source:
                    examples = [replace(example, source="") for example in examples]
                elif 1 - random_value < self.settings.without_reference and not group.needs_reference:
                    examples = [replace(example, reference="") for example in examples]
            subgroups.append(replace(group, examples=examples))
        return subgroups

    def _load_teacher(self, model: str) -> CrossEncoder:
        teacher = load_network(model, "model.teacher").to(self.device).eval()
        vocabulary = TextTokenizer(teacher.settings.tokenizer.fetch_file()).get_vocabulary()
        if vocabulary != self.tokenizer.get_vocabulary():
            raise OptionError(f"model.teacher: {model} has another vocabulary. Use the student's tokeniser.")
        return teacher

    def _fit_calibration(self, set_count: int) -> losses.Calibration:
        """Initialise each set's offset to its mean residual, so that the network does not learn it."""
        calibration = losses.Calibration(set_count).to(self.device)
        self.network.eval()
        judged = (group for group in self.groups if group.kind <= TargetKind.STANDARDISED)
        for set_index, groups in itertools.groupby(judged, key=lambda group: group.set_index):
            sample = list(itertools.islice(groups, _CALIBRATION_EXAMPLES))
            if self.start_model or sample[0].kind is TargetKind.STANDARDISED:
                examples = [group.examples[index % len(group.examples)] for index, group in enumerate(sample)]
                predicted = self._predict_log_penalties(examples).mean() if self.start_model else 1.0
                mean_target = sum(example.target for example in examples) / len(sample)
                calibration.offset.data[set_index] = mean_target - predicted
        return calibration

    @torch.no_grad()
    def _predict_log_penalties(self, examples: Sequence[Example]) -> Tensor:
        chunks = itertools.batched(examples, _PREDICTION_BATCH_SIZE, strict=False)
        batches = (build_batch(chunk, self.tokenizer, self.device) for chunk in chunks)
        return torch.cat([_run_network(self.network, batch).log_penalties for batch in batches])


def _run_network(network: CrossEncoder, batch: Batch) -> losses.Outputs:
    masses, log_probabilities = network(batch.sequences)
    return losses.Outputs(batch.sum_masses(masses).log1p(), masses, log_probabilities)


def _build_groups(settings: Settings, split: Split, generator: random.Random) -> list[Group]:
    reader = CorpusReader(split.development)
    unlabelled, correct_translations = reader.read_unlabelled(settings.unlabelled)
    correct_translations += reader.read_parallel(settings.parallel, generator)
    best = split.train.filter(pl.col("target") >= _MIN_CORRECT_TARGET)
    correct_translations += list_correct_translations(best.filter(pl.col("group").is_first_distinct()))
    return [
        *build_judged_groups(split, settings.per_word),
        *reader.read_minimal_pairs(settings),
        *build_synthetic_groups(correct_translations, round(settings.failures * len(split.train)), generator),
        *(unlabelled if settings.teacher else ()),
    ]

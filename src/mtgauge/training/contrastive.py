"""Contrastive pretraining of an encoder: section 3.2 of the paper, and the variants of its section 5."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl
import torch
from torch import Tensor

from mtgauge.data.arrays import FloatArray
from mtgauge.errors import InputError
from mtgauge.models.joint.network import MeanEncoder
from mtgauge.training.data import Split
from mtgauge.training.mining import NO_NEGATIVE, mine_negatives
from mtgauge.training.pretrained import Encoder, EncoderLearner, EncoderSettings, RowIndices
from mtgauge.training.recipe import Recipe
from mtgauge.training.toml_tables import PositiveFloat, PositiveInt
from mtgauge.training.vectors import load_sentence_embedder

Loss = Literal["paper", "alpha-everywhere", "n-pair"]
Candidates = list[list[list[str]]]
_SIDES = ("reference", "hypothesis")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings(EncoderSettings):
    loss: Loss = "paper"
    negatives: PositiveInt = 63
    """K, for each of the two terms."""
    mining: Literal["furthest", "nearest"] = "furthest"
    miner: str = "sentence-transformers/sentence-t5-base"
    """A mean-pooled Sentence Transformers model, or "labse"."""
    similarity: Literal["cosine", "dot"] = "cosine"
    reference_temperature: PositiveFloat = 0.5
    hypothesis_temperature: PositiveFloat = 2.0


def compute_loss_term(logits: Tensor, is_present: Tensor, alpha: Tensor, loss: Loss) -> Tensor:
    """Return each row's negative log-likelihood. Similarities are already divided by the temperature.

    `logits` and `is_present` are (rows, 1 + K), the positive first; `alpha` is (rows,). Equations 2 and 3
    are the case alpha = 1; "paper" is equations 4 to 6.
    """
    positive, negatives = logits[:, 0], logits[:, 1:]
    if loss != "n-pair":
        positive = alpha * positive
    if loss == "alpha-everywhere":
        negatives = alpha[:, None] * negatives
    logits = torch.cat([positive[:, None], negatives.masked_fill(~is_present[:, 1:], -torch.inf)], dim=1)
    values = logits.logsumexp(1) - positive
    # N-pair loss has no score term, so alpha weights the row instead.
    return alpha * values if loss == "n-pair" else values


class Learner(EncoderLearner[Settings]):
    def __init__(self, recipe: Recipe[Settings], split: Split, device: torch.device, cache: Path) -> None:
        settings = recipe.model
        for name in split.train.filter(source="")["set"].head(1):
            raise InputError(f"pretraining needs every row's source, which {name} lacks. Remove that set.")
        if settings.loss == "n-pair" and recipe.training.batch_size < 2:
            raise InputError("N-pair loss uses in-batch negatives. Set training.batch_size to 2 or more.")
        super().__init__(recipe, split, device)
        self.network = MeanEncoder(self.encoder.model)
        self.mined_negatives = {}
        if settings.loss != "n-pair":
            embed = load_sentence_embedder(settings.miner, device, cache)
            count, furthest = settings.negatives, settings.mining == "furthest"
            for side in _SIDES:
                self.mined_negatives[side] = mine_negatives(self.rows, side, embed, count, furthest=furthest)

    def list_negatives(self, batch: RowIndices, side: str) -> list[list[str]]:
        """Return the same number of texts for each row, padded with ""."""
        if self.mined_negatives:
            texts, indices = self.mined_negatives[side]
            return [["" if index == NO_NEGATIVE else texts[index] for index in row] for row in indices[batch]]
        rows = self.rows[batch].select("source", side).rows()
        return [
            [text if other_source != source and text != positive else "" for other_source, text in rows]
            for source, positive in rows
        ]

    def compute_loss(self, batch: RowIndices) -> Tensor:
        """Equations 7 and 8. A row with no reference has only the second term."""
        rows, settings = self.rows[batch], self.settings
        candidates = [  # (2, rows, 1 + K), the positive first
            [[rows[side][index], *texts] for index, texts in enumerate(self.list_negatives(batch, side))]
            for side in _SIDES
        ]
        similarities, is_present = self._compute_similarities(rows["source"].to_list(), candidates)
        alpha = similarities.new_tensor((rows["gamma"] * rows["target"]).to_list())
        alphas = torch.ones_like(alpha), alpha
        temperatures = settings.reference_temperature, settings.hypothesis_temperature
        losses = torch.zeros_like(alpha)
        for side_index, temperature in enumerate(temperatures):
            logits, mask = similarities[side_index] / temperature, is_present[side_index]
            losses += mask[:, 0] * compute_loss_term(logits, mask, alphas[side_index], settings.loss)
        return (alpha.new_tensor(rows["weight"].to_list()) * losses).mean()

    def _score_rows(self, rows: pl.DataFrame) -> Tensor:
        """Return the similarity of each hypothesis to its source."""
        candidates = [[[text] for text in rows["hypothesis"]]]
        return self._compute_similarities(rows["source"].to_list(), candidates)[0].flatten()

    def _compute_similarities(self, sources: list[str], candidates: Candidates) -> tuple[Tensor, Tensor]:
        """Return each source's similarity to its candidates, and the mask of non-empty candidates."""
        flat_texts = [text for side in candidates for row in side for text in row]
        distinct_texts = dict.fromkeys([*sources, *filter(None, flat_texts)])
        indices = {text: index for index, text in enumerate(distinct_texts)}
        vectors = self.network.pool_sequences(self.encoder.tokenise_texts(list(indices)))
        if self.settings.similarity == "cosine":
            vectors = torch.nn.functional.normalize(vectors)
        shape = len(candidates), len(sources), -1
        candidate_vectors = vectors[torch.tensor([indices.get(text, 0) for text in flat_texts]).view(shape)]
        source_vectors = vectors[[indices[source] for source in sources]][:, None]  # (rows, 1, width)
        is_present = torch.tensor(list(map(bool, flat_texts)), device=self.device).view(shape)
        return (source_vectors * candidate_vectors).sum(-1), is_present

    def export_model(self, directory: Path) -> Mapping[str, Any]:
        self.encoder.save_pretrained(directory)
        return {}

    @torch.no_grad()
    def score_with_encoder(self, directory: Path, rows: pl.DataFrame) -> FloatArray:
        """Replace the network with the encoder in `directory`, and score `rows`."""
        self.encoder = Encoder(replace(self.settings, encoder=str(directory), tuning="frozen"))
        self.network = MeanEncoder(self.encoder.model).to(self.device).eval()
        return self.predict_scores(rows)

"""The trained head, in PyTorch: each token of a hypothesis and its anchor gets a mass in MQM points."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.models.aligned.examples import CONTENT, CONTEXT, FEATURES, MATCH
from mtgauge.models.aligned.texts import TRAITS

# Columns of a token's match, as `alignment` orders them.
_SHALLOW, _MEANING, _CLIPPED, _JUMPS, _SPELLING = 0, 2, 6, slice(10, 12), MATCH - 1
_SENTENCE_START = FEATURES - TRAITS
_MAX_TOKEN_COUNT = 256.0
_CONFLICT_MASS = 0.25
_SCALED_FEATURE_COUNT = FEATURES + MATCH
_MEAN_MISMATCH, _MISMATCH_WEIGHT, _BREVITY_WEIGHT = 0.25, 2.0, 0.3


class Tokens(NamedTuple):
    """The tokens of one side, for all rows."""

    features: Tensor
    content: Tensor
    rows: Tensor
    has_reference: Tensor
    starts: Tensor
    """1 where a sentence starts."""
    sentences: Tensor


class Mixer(nn.Module):
    """From a token's hidden state, its neighbours' and its sentence's to the logit of its mass."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.neighbours = nn.Linear(3 * width, width)
        self.sentence = nn.Linear(width, width)
        self.output = nn.Linear(width, 1)

    def forward(self, hidden: Tensor, tokens: Tokens) -> Tensor:  # (tokens, width)
        before = functional.pad(hidden, (0, 0, 1, 0))[:-1] * (1 - tokens.starts)
        after = functional.pad(hidden * (1 - tokens.starts), (0, 0, 0, 1))[1:]
        # At least as many rows as there are sentences, and a size that an exported graph can know.
        group_count = hidden.shape[0] if torch.compiler.is_exporting() else int(tokens.sentences[-1])
        means = _compute_group_means(hidden, tokens.sentences, group_count + 1)[0]
        context = self.sentence(means).index_select(0, tokens.sentences)
        mixed = functional.gelu(self.neighbours(torch.cat([before, hidden, after], 1)) + context)
        return self.output(hidden + mixed)[:, 0]


class Member(nn.Module):
    """Hypothesis tokens carry errors, and see their partners. The anchor's tokens carry omissions."""

    def __init__(self, width: int, content: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.project = nn.Linear(CONTENT, content, bias=False)
        self.summary = nn.Linear(2 * (_SCALED_FEATURE_COUNT + content) + CONTEXT + 12, width)
        self.sizes = [width, width // 2, 1, 1]
        self.contexts = nn.Linear(width, sum(self.sizes))
        self.inputs = nn.ModuleList(
            map(
                nn.Linear,
                [2 * _SCALED_FEATURE_COUNT + 3 * content, _SCALED_FEATURE_COUNT + content],
                self.sizes[:2],
                strict=True,
            )
        )
        self.mixers = nn.ModuleList(map(Mixer, self.sizes[:2]))

    def forward(self, sides: list[Tokens], partners: Tensor, summary: Tensor, drift: Tensor) -> list[Tensor]:
        projection = functional.dropout(self.project.weight, self.dropout, self.training)
        hypothesis, anchor = sides
        hypothesis_content, anchor_content = (functional.linear(side.content, projection) for side in sides)
        differences = _split_by_anchor(
            hypothesis_content - anchor_content.index_select(0, partners), hypothesis.has_reference
        )
        inputs = [
            torch.cat(
                [
                    hypothesis.features,
                    hypothesis_content,
                    anchor.features.index_select(0, partners),
                    differences,
                ],
                1,
            ),
            torch.cat([anchor.features, anchor_content], 1),
        ]
        drift = _split_by_anchor(functional.linear(drift, projection), summary[:, :1])
        row = functional.gelu(self.summary(torch.cat([summary, drift], 1)))
        contexts = self.contexts(functional.dropout(row, self.dropout, self.training)).split(self.sizes, 1)
        masses = []
        for index, side in enumerate(sides):
            hidden = self.inputs[index](inputs[index]) + contexts[index].index_select(0, side.rows)
            logits = self.mixers[index](functional.gelu(hidden), side)
            masses.append(
                functional.softplus(logits + contexts[2 + index][:, 0].index_select(0, side.rows) - 3)
            )
        return masses


class Head(nn.Module):
    """Takes `examples.pack_examples`'s arrays, and returns each side's masses as (members, tokens).

    Members train independently. Outside training there is one row: their mean, scaled by the texts'
    similarity and length ratio, which generalise better to a new language or another human scale.
    """

    def __init__(self, members: int, width: int, content: int, dropout: float) -> None:
        super().__init__()
        self.members = nn.ModuleList(Member(width, content, dropout) for _ in range(members))

    def forward(
        self,
        context: Tensor,  # (rows, CONTEXT)
        partners: Tensor,  # (hypothesis tokens,)
        hypothesis_features: Tensor,
        hypothesis_content: Tensor,
        hypothesis_rows: Tensor,
        anchor_features: Tensor,
        anchor_content: Tensor,
        anchor_rows: Tensor,
    ) -> list[Tensor]:
        features, has_reference, group_count = (
            [hypothesis_features, anchor_features],
            context[:, :1],
            context.shape[0],
        )
        sides = [
            _build_tokens(hypothesis_features, hypothesis_content, hypothesis_rows, has_reference),
            _build_tokens(anchor_features, anchor_content, anchor_rows, has_reference),
        ]
        means, sizes = zip(
            *(
                _compute_group_means(values, side.rows, group_count)
                for values, side in zip(features, sides, strict=True)
            ),
            strict=True,
        )
        centre, anchor_centre = (
            _compute_group_means(side.content, side.rows, group_count)[0] for side in sides
        )
        drift, ratio = centre - anchor_centre, (sizes[0] / sizes[1]).log()
        summary = _summarise_rows(context, means, sizes, ratio, drift)
        outputs = [member(sides, partners, summary, drift) for member in self.members]
        masses = [torch.stack(side) for side in zip(*outputs, strict=True)]
        # A changed number or a lone negation is often harmless, so the members may not charge for it.
        masses = [
            values + _CONFLICT_MASS * functional.relu(-side_features[:, _SPELLING])
            for values, side_features in zip(masses, features, strict=True)
        ]
        if not self.training:
            factor = _compute_similarity_factor(has_reference, means[0] + means[1], ratio)
            masses = [
                values.mean(0, keepdim=True) * factor[side.rows]
                for values, side in zip(masses, sides, strict=True)
            ]
        return [
            values * _compute_mismatch_gate(*arguments)
            for values, *arguments in zip(masses, features, sides, strict=True)
        ]


def _build_tokens(features: Tensor, content: Tensor, rows: Tensor, has_reference: Tensor) -> Tokens:
    starts, has_reference = features[:, _SENTENCE_START], has_reference.index_select(0, rows)
    slots = _scale_features(features, has_reference)
    return Tokens(slots, content, rows, has_reference, starts[:, None], starts.long().cumsum(0))


def _split_by_anchor(values: Tensor, has_reference: Tensor) -> Tensor:
    """A match with a reference and one with a source mean different things, so each has its own columns."""
    return torch.cat([values * has_reference, values * (1 - has_reference)], 1)


def _scale_features(features: Tensor, has_reference: Tensor) -> Tensor:
    # Similarities have a small variance, so they are scaled to match the content's.
    match, rest = ((features - 0.5) * 4).tensor_split([MATCH], 1)
    return torch.cat([_split_by_anchor(match, has_reference), rest], 1)


def _compute_group_means(values: Tensor, groups: Tensor, group_count: int) -> tuple[Tensor, Tensor]:
    sums = values.new_zeros(group_count, values.shape[1]).index_add(0, groups, values)
    sizes = values.new_zeros(group_count, 1).index_add(0, groups, torch.ones_like(values[:, :1])).clamp(min=1)
    return sums / sizes, sizes


def _summarise_rows(
    context: Tensor, means: tuple[Tensor, ...], sizes: tuple[Tensor, ...], ratio: Tensor, drift: Tensor
) -> Tensor:
    """Return row-level features: coverage, lengths, and the distances in language and topic."""
    has_reference, ratio = context[:, :1], ratio.clamp(-2, 2) * 2
    # The first principal components separate languages; the later ones, topics.
    blocks = drift.split([16, 48, CONTENT - 64], 1)
    distances = [part.square().mean(1, keepdim=True).mul(20).log1p() for part in blocks]
    return torch.cat(
        [
            context.clamp(-2, 2),
            *(_scale_features(side, has_reference) for side in means),
            torch.cat(sizes, 1).clamp(max=_MAX_TOKEN_COUNT).log() - 3,
            _split_by_anchor(torch.cat([ratio, ratio.abs(), *distances], 1), has_reference),
        ],
        1,
    )


def _compute_similarity_factor(has_reference: Tensor, means: Tensor, ratio: Tensor) -> Tensor:
    """`means` are the two sides' mean features, added."""
    similarity = (means[:, : _MEANING + 1].sum(1) + means[:, _SPELLING]) / 8
    mismatch = 1 - torch.where(has_reference[:, 0] > 0, similarity, means[:, _MEANING] / 2)
    # Every token has some mass, which on its own would favour a slightly shorter translation.
    brevity = -ratio[:, 0].clamp(-0.3, 0.3) * has_reference[:, 0]
    return torch.exp(_MISMATCH_WEIGHT * (mismatch - _MEAN_MISMATCH) + _BREVITY_WEIGHT * brevity)


def _compute_mismatch_gate(features: Tensor, side: Tokens) -> Tensor:
    """0 for tokens of a sentence that the hypothesis and the reference share, rising steeply to 1.

    Masses add up, so without this a long enough copy of the reference would get any penalty.
    """
    mismatch = torch.maximum(1 - features[:, _SHALLOW], 1 - features[:, _CLIPPED]) + features[:, _JUMPS].sum(
        1
    )
    return 1 - side.has_reference[:, 0] * torch.exp(-30 * (mismatch - 1e-3).clamp(min=0))

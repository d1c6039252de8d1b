"""Turns training examples into tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mtgauge.data.segments import Side
from mtgauge.models.cross.inputs import build_inputs
from mtgauge.models.cross.tokens import SIDES, IntArray, TextTokenizer, TokenisedText, get_text_indices
from mtgauge.models.penalties import NON_TRANSLATION_PENALTY, count_paragraphs
from mtgauge.training.cross.examples import ErrorSpan, Example

# Anchor tokens outnumber hypothesis tokens and are rarely omitted, so their labels have a lower weight.
_ANCHOR_LABEL_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Batch:
    sequences: Sequence[IntArray]
    """One for each window of each example."""
    example_indices: Tensor
    """(tokens,)"""
    labels: Tensor
    """(tokens, 3): the weight of none, minor and major. All are 0 for a token with no label."""
    fixed_penalties: Tensor
    """(examples,): for the windows that have no sequence."""
    paragraph_counts: Tensor
    log_lengths: Tensor

    def sum_masses(self, masses: Tensor) -> Tensor:
        """Return each example's penalty, as scoring computes it before the rules."""
        return self.fixed_penalties.index_add(0, self.example_indices, masses) / self.paragraph_counts


def build_batch(examples: Sequence[Example], tokenizer: TextTokenizer, device: torch.device) -> Batch:
    tokenised = tokenizer.tokenise_texts(getattr(example, side) for example in examples for side in SIDES)
    sequences, example_indices, labels = [], [], []
    per_example = np.zeros((3, len(examples)), np.float32)
    for index, example in enumerate(examples):
        texts = {side: tokenised[text] for side in SIDES if (text := getattr(example, side))}
        sides = example.spans.keys() & texts.keys()
        text_labels = {side: _label_tokens(side, texts[side], example.spans[side]) for side in sides}
        windows = build_inputs(texts)
        for window in windows:
            if window.sequence is not None:
                sequences.append(window.sequence)
                example_indices.append(np.full(len(window.sequence), index))
                labels.append(np.zeros((len(window.sequence), 3), np.float32))
                for side in text_labels.keys() & window.ranges.keys():
                    token_indices = get_text_indices(window.sequence, side)
                    labels[-1][token_indices] = text_labels[side][window.ranges[side]]
        *_, anchor = texts.values()
        per_example[:, index] = (
            NON_TRANSLATION_PENALTY * sum(window.sequence is None for window in windows),
            count_paragraphs(len(anchor)),
            np.log(sum(len(text) + 2 for text in texts.values())),
        )
    arrays = np.concatenate(example_indices), np.concatenate(labels), *per_example
    return Batch(sequences, *(torch.from_numpy(array).to(device) for array in arrays))


def _label_tokens(side: Side, text: TokenisedText, spans: Sequence[ErrorSpan]) -> NDArray[np.float32]:
    labels = np.zeros((len(text), 3), np.float32)
    starts, ends = text.offsets.T
    for span in spans:
        labels[(starts < span.end) & (ends > span.start), 2 if span.is_major else 1] += span.weight
    labels /= np.maximum(labels.sum(1, keepdims=True), 1)
    labels[:, 0] = 1 - labels.sum(1)
    return labels if side == "hypothesis" else labels * np.float32(_ANCHOR_LABEL_WEIGHT)

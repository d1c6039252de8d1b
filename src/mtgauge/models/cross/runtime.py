"""Scores with a cross-encoder."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from mtgauge.data.findings import Translation
from mtgauge.data.marks import Mark
from mtgauge.data.segments import Side
from mtgauge.models.cross.inference import Predictor, load_predictor
from mtgauge.models.cross.inputs import Texts, WindowInput, build_inputs
from mtgauge.models.cross.marks import mark_words
from mtgauge.models.cross.tokens import SIDES
from mtgauge.models.penalties import count_paragraphs
from mtgauge.models.rule_runtime import Estimate, RuleRuntime
from mtgauge.models.scripts import XLM_R, find_unknown_script, find_unreadable_cause


@dataclass(frozen=True, slots=True)
class WindowedEstimate(Estimate):
    texts: Texts
    inputs: Sequence[WindowInput] | None
    """None if the row did not need the network."""

    def find_windows(self) -> list[dict[Side, slice]]:
        """Return the character ranges of each aligned window, without the sides that it has no text of."""
        offsets = {side: text.offsets for side, text in self.texts.items()}
        return [
            {
                side: slice(int(offsets[side][tokens.start, 0]), int(offsets[side][tokens.stop - 1, 1]))
                for side, tokens in window.ranges.items()
            }
            for window in self.inputs or build_inputs(self.texts)
        ]


class Model(RuleRuntime):
    @functools.cached_property
    def _predictor(self) -> Predictor:
        return load_predictor(self.directory, self.device, self.precision)

    def find_unreadable_cause(self, row: Translation) -> str | None:
        return find_unreadable_cause(row, XLM_R)

    def estimate_rows(self, rows: Sequence[Translation], with_marks: bool) -> list[Estimate]:
        return list(self.estimate_with_windows(rows, with_marks))

    def estimate_with_windows(self, rows: Sequence[Translation], with_marks: bool) -> list[WindowedEstimate]:
        strings = list(map(_select_texts, rows))
        tokenised = self._predictor.tokenizer.tokenise_texts(text for row in strings for text in row.values())
        texts = [{side: tokenised[text] for side, text in row.items()} for row in strings]
        has_content = [len(tokenised[row.hypothesis]) and _is_readable(row.hypothesis) for row in rows]
        indices = [i for i, row in enumerate(rows) if has_content[i] and row.hypothesis != row.reference]
        predictions = dict(
            zip(indices, self._predictor.predict_rows([texts[i] for i in indices]), strict=True)
        )
        estimates = []
        for index, row_texts in enumerate(texts):
            *_, anchor_side = row_texts
            paragraph_count = count_paragraphs(len(row_texts[anchor_side]))
            penalty = 0.0 if has_content[index] else math.inf
            marks: list[Mark] = []
            if prediction := predictions.get(index):
                penalty = prediction.penalty / paragraph_count
                for side in ("hypothesis", anchor_side) if with_marks else ():
                    marks += mark_words(side, row_texts[side], prediction.severities[side])
            inputs = prediction.inputs if prediction else None
            estimates.append(WindowedEstimate(penalty, paragraph_count, marks, row_texts, inputs))
        return estimates


def _is_readable(hypothesis: str) -> bool:
    """The network would score a run of unknown tokens as a mediocre translation, and not as none."""
    is_printable = any(map(str.isprintable, hypothesis.replace(" ", "")))
    return is_printable and not find_unknown_script(hypothesis, XLM_R)


def _select_texts(row: Translation) -> dict[Side, str]:
    texts = {"hypothesis": row.hypothesis, **row.get_anchors()}
    if row.reference and find_unknown_script(row.source, XLM_R):
        del texts["source"]
    return {side: texts[side] for side in SIDES if side in texts}

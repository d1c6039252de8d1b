"""Converts an alignment to marks on the original, unnormalised texts."""

from mtgauge.data.marks import Mark
from mtgauge.data.segments import Side
from mtgauge.metrics.rekha.alignment import Alignment, Stage
from mtgauge.metrics.rekha.vocabulary import FOLDS
from mtgauge.text.normalise import Span, map_to_original_spans, normalise_text
from mtgauge.text.words import find_word_spans


def build_marks(alignment: Alignment, pair: int, hypothesis: str, reference: str) -> tuple[Mark, ...]:
    """Return one mark per word of both texts, except that a matched phrase has a single mark."""
    sides: dict[Side, str] = {"hypothesis": hypothesis, "reference": reference}
    spans_by_start: dict[int, tuple[Side, Span]] = {}
    for index, (side, text) in zip((pair, alignment.pair_count + pair), sides.items(), strict=True):
        origin = position = int(alignment.vocabulary.texts.offsets[index])
        spans = map_to_original_spans(text, find_word_spans(normalise_text(text, FOLDS)), FOLDS)
        while position < origin + len(spans):
            end = alignment.phrase_ends.get(position, position + 1)
            spans_by_start[position] = side, (spans[position - origin][0], spans[end - 1 - origin][1])
            position = end
    marks = []
    for position, (side, span) in spans_by_start.items():
        stage = Stage(alignment.stages[position])
        if stage is Stage.UNMATCHED:
            marks.append(Mark(side, *span, "unmatched"))
            continue
        value = alignment.orders[position] if stage is Stage.EXACT else alignment.similarities[position]
        _, partner = spans_by_start[int(alignment.partners[position])]
        marks.append(Mark(side, *span, stage.name.lower(), partner, value.item() or None))
    return tuple(marks)

"""Word error rate: the Levenshtein distance between word sequences."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.lexical import tokenisers
from mtgauge.metrics.lexical.base import Batch
from mtgauge.metrics.lexical.edit_rate import EditRate
from mtgauge.metrics.lexical.packing import PackedArray


@dataclass(frozen=True, slots=True)
class WerOptions:
    tokenize: Literal["none", "13a", "zh", "char", "intl"] | None = None
    """None selects the tokeniser by the target script. `char` gives the character error rate."""
    lowercase: bool = False


class Wer(EditRate):
    Options = WerOptions
    options: WerOptions
    description = (
        "The words to insert, delete or replace to reach the reference, per 100 reference words; lower is "
        "better."
    )

    def _get_tokeniser_name(self, config: ScoringConfig) -> str:
        return self.options.tokenize or tokenisers.select_tokeniser(config.script, "none")

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        return {"tokenize": self._get_tokeniser_name(config)}

    def tokenise_texts(self, batch: Batch, config: ScoringConfig) -> PackedArray:
        tokenise = tokenisers.TOKENISERS[self._get_tokeniser_name(config)]
        return tokenise(batch.get_texts(self.options.lowercase))

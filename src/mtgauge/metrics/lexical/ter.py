"""Translation edit rate (Snover et al., 2006)."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.metrics.lexical import base, tokenisers
from mtgauge.metrics.lexical.base import Batch
from mtgauge.metrics.lexical.edit_rate import EditRate
from mtgauge.metrics.lexical.packing import IntArray, PackedArray
from mtgauge.metrics.lexical.shifts import BEAM_WIDTH, count_ter_edits
from mtgauge.text.scripts import HAN_SCRIPTS, UNSPACED_SCRIPTS

_PUNCTUATION = '.,?:;!"()'
_ASIAN_PUNCTUATION = "、。〈〉《》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟・｡｢｣､･．，？：；！＂（）"
# Kana are absent: Tercom's rule for them never applies, so a run of kana stays one word.
_ASIAN_RANGES = (
    (0x2E80, 0x2EFF), (0x31C0, 0x31EF), (0x3200, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF),
    (0xFE30, 0xFE4F), *((ord(mark), ord(mark)) for mark in _ASIAN_PUNCTUATION),
)  # fmt: skip
_POSSESSIVE = re.compile(rf"'s(?![^ \n{re.escape(tokenisers.MTEVAL_SYMBOLS)}])")

_KANA_RUN = re.compile("[\u3041-\u30ff]{4}")


@dataclass(frozen=True, slots=True)
class TerOptions:
    """An option that is None gets its value from the target script."""

    tokenize: Literal["tercom", "char"] | None = None
    case_sensitive: bool = False
    normalized: bool | None = None
    """Split off punctuation, and with `asian_support` each Chinese character."""
    no_punct: bool = False
    asian_support: bool | None = None


class Ter(EditRate):
    Options = TerOptions
    options: TerOptions
    description = (
        "The edits, including moved phrases, that turn the translation into the reference, per 100 "
        "reference words; lower is better."
    )
    batch_size = 128

    def _resolve_options(self, config: ScoringConfig) -> TerOptions:
        options, is_unspaced = self.options, config.script in UNSPACED_SCRIPTS
        # Tercom's Asian mode splits only Han characters, so a Thai sentence would be one token.
        is_unknown_to_tercom = is_unspaced and config.script not in HAN_SCRIPTS | {"Jpan"}
        return replace(
            options,
            tokenize=options.tokenize or ("char" if is_unknown_to_tercom else "tercom"),
            normalized=is_unspaced if options.normalized is None else options.normalized,
            asian_support=is_unspaced if options.asian_support is None else options.asian_support,
        )

    def resolve_signature_values(self, config: ScoringConfig) -> Mapping[str, object]:
        return asdict(self._resolve_options(config))

    def build_equivalent_signature(self, config: ScoringConfig) -> str | None:
        options = self._resolve_options(config)
        if options.tokenize != "tercom":
            return None
        fields = {
            "case": "mixed" if options.case_sensitive else "lc",
            "tok": "tercom",
            "norm": options.normalized,
            "punct": not options.no_punct,
            "asian": options.asian_support,
        }
        return base.build_sacrebleu_signature("TER", config, fields)

    def find_notices(self, segments: Segments, rows: FloatArray) -> list[Notice]:
        config, notices = segments.config, []
        is_kana_joined = config.script == "Jpan" and self._resolve_options(config).tokenize != "char"
        if is_kana_joined and any(map(_KANA_RUN.search, segments.hypotheses)):
            message = "ter, as sacreBLEU's, counts a run of kana as one word. ter:tokenize=char splits it"
            notices.append(Notice("kana", message))
        # An alignment that leaves the beam has at least BEAM_WIDTH - 1 edits, so no other row can exceed it.
        indices = np.flatnonzero(rows[:, 0] >= BEAM_WIDTH)
        distances = self.map_batches(self._compute_distances, segments.select_rows(indices.tolist()))
        if lines := (indices[rows[indices, 0] > distances] + 1).tolist():
            message = (
                "ter, as sacreBLEU's, is higher than the plain edit distance, because its search beam of "
                f"{BEAM_WIDTH} words misses a long omission or addition. Use wer, or shorter segments"
            )
            notices.append(Notice("ter-beam", message, lines=tuple(lines)))
        return notices

    def _compute_distances(self, batch: Batch, config: ScoringConfig) -> IntArray:
        """Return each row's minimum Levenshtein distance, which is an upper bound on its true edit count."""
        words = self.tokenise_texts(batch, config)
        distances = super().count_edits(words, batch.reference_rows, batch.reference_indices)
        return distances[batch.select_references(distances)]

    def tokenise_texts(self, batch: Batch, config: ScoringConfig) -> PackedArray:
        options = self._resolve_options(config)
        texts = _preprocess_texts(batch.get_texts(lowercase=not options.case_sensitive), options)
        if options.normalized:
            # sacreBLEU normalises references twice, and "Jo's." has 2 tokens after one pass, 3 after two.
            texts = texts[: len(batch)] + _preprocess_texts(texts[len(batch) :], options)
        return tokenisers.TOKENISERS["char" if options.tokenize == "char" else "none"](texts)

    def count_edits(self, words: PackedArray, hypotheses: IntArray, references: IntArray) -> IntArray:
        return count_ter_edits(words, hypotheses, references)


def _preprocess_texts(texts: list[str], options: TerOptions) -> list[str]:
    if options.normalized:
        unescaped = (tokenisers.unescape_entities(text.rstrip().replace("\n-", "")) for text in texts)
        texts = [_POSSESSIVE.sub(" 's", text) for text in unescaped]
        texts = tokenisers.separate_13a_tokens(texts, _ASIAN_RANGES if options.asian_support else ())
    if options.no_punct:
        removed = str.maketrans("", "", _PUNCTUATION + (_ASIAN_PUNCTUATION if options.asian_support else ""))
        texts = [text.translate(removed) for text in texts]
    return texts

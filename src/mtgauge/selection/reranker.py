"""Selects one candidate per source from a stream of pools, in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import cast, get_args

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.candidates import CandidatePool
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.data.test_set import CHUNK_CHARACTERS
from mtgauge.errors import InputError, OptionError
from mtgauge.metrics.base import PairwiseMetric
from mtgauge.metrics.registry import MetricEntry, load_metric, load_single_metric
from mtgauge.progress import track_progress
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.scoring.rows import BLOCK_ROWS, NEURAL_BLOCK_ROWS
from mtgauge.selection import mbr as mbr_search
from mtgauge.selection.consensus import CONSENSUS_METRIC, QUALITY_METRIC, combine_scores
from mtgauge.selection.defects import Defect, check_script, find_defects
from mtgauge.selection.mbr import DistinctCandidates
from mtgauge.selection.mbr_pruning import MAX_EXHAUSTIVE_CANDIDATES, search_with_pruning
from mtgauge.selection.segment_scores import score_segments
from mtgauge.text.languages import resolve_config
from mtgauge.text.scripts import detect_dominant_script

_MIN_SCRIPT_EVIDENCE = 20
"""With fewer candidates, a majority in an unreadable script may be a model's failure and not the target."""
_MAX_LISTED_SEGMENTS = 10
_MESSAGES = {
    "empty": "an empty candidate, which is not scored",
    "unreadable": "a candidate that {metric} cannot read, which is not scored",
    "copy": "a candidate that copies the source, which is not scored",
    "no-candidate": "no sound candidate, so the selection is empty, unreadable or a copy",
    "unscored": "an empty source or no score from {metric}, so the first sound candidate is selected",
    "failed": "a candidate to which {metric} gave no score, which is not selected",
    "pruned": f"more than {MAX_EXHAUSTIVE_CANDIDATES} distinct candidates, so the scores are estimated "
    "from some of the pairs. --exact (exact=True in Python) scores all of them",
}


@dataclass(frozen=True, slots=True)
class Selection:
    """The outcome for one source."""

    pool: CandidatePool
    index: int | None
    """The selected candidate's index in the pool, or None if the pool has no candidate."""
    scores: list[float]
    """One per candidate, on the metric's scale. NaN for a candidate that was not scored."""
    defects: list[Defect | None]

    @property
    def text(self) -> str:
        return "" if self.index is None else self.pool.texts[self.index]


class Reranker:
    """The first chunk of `pools` is read at once, since it determines the config."""

    def __init__(
        self,
        pools: Iterable[CandidatePool],
        metric: MetricEntry | None = None,
        lang: str | None = None,
        *,
        mbr: bool = False,
        exact: bool = False,
    ) -> None:
        metric_spec = load_single_metric(QUALITY_METRIC if metric is None else metric)
        self._metric_spec, self._metric = metric_spec, metric_spec.metric
        self._consensus_spec = load_metric(CONSENSUS_METRIC) if metric is None and not mbr else None
        self._is_mbr, self._is_exact = mbr, exact
        if exact and not mbr:
            raise OptionError("--exact applies only to --mbr. Add --mbr, or leave --exact out.")
        if mbr and self._metric.required_inputs == ("sources",):
            raise OptionError(f"{metric_spec.key} reads no reference, so it cannot do MBR. Leave out --mbr.")
        chunks = self._split_chunks(pools)
        first_chunk = next(chunks)
        self._chunks = chain([first_chunk], chunks)
        self._config = self._infer_config(first_chunk, lang)
        self.signature = metric_spec.build_signature(self._config)
        self._consensus_config = replace(self._config, references=1)
        if self._consensus_spec:
            self.signature += f",{self._consensus_spec.build_signature(self._consensus_config)}"
        self._checkpoints = Checkpoints(enabled=True)
        # Only the first segments of a kind are listed, so that memory does not grow with the input.
        self._notice_counts: Counter[str] = Counter()
        self._notice_segments: dict[str, list[int]] = defaultdict(list)

    def select_candidates(self, pool_count: int | None = None) -> Iterator[Selection]:
        """Yield each pool's selection, in order. It can run once. `pool_count` is for the progress bar."""
        segment = 0
        with track_progress("Reranking", pool_count) as advance:
            for chunk in self._chunks:
                for selection in self._select_chunk(chunk):
                    segment += 1
                    self._record_notices(selection, segment)
                    yield selection
                advance(len(chunk))
        self._checkpoints.delete_blocks()

    def list_notices(self) -> list[Notice]:
        notices = []
        for kind, count in self._notice_counts.items():
            segments = self._notice_segments[kind]
            listed = ", ".join(map(str, segments)) + (", ..." if count > len(segments) else "")
            subject = f"segment {listed} has" if count == 1 else f"{count:,} segments ({listed}) have"
            message = f"{subject} {_MESSAGES[kind].format(metric=self._metric_spec.key)}"
            notices.append(Notice(kind, message, details={"count": count, "first_segments": segments}))
        return notices

    def _split_chunks(self, pools: Iterable[CandidatePool]) -> Iterator[list[CandidatePool]]:
        builds_pair_rows = self._is_mbr and not self._metric.can_score_pairs()
        max_rows = BLOCK_ROWS if builds_pair_rows else NEURAL_BLOCK_ROWS
        chunk, row_count, character_count = [], 0, 0
        for pool in pools:
            chunk.append(pool)
            row_count += max(1, len(pool.texts)) ** (2 if builds_pair_rows else 1)
            character_count += sum(map(len, pool.texts)) + len(pool.source or "")
            if row_count >= max_rows or character_count >= CHUNK_CHARACTERS:
                yield chunk
                chunk, row_count, character_count = [], 0, 0
        if chunk:
            yield chunk

    def _infer_config(self, chunk: Sequence[CandidatePool], lang: str | None) -> ScoringConfig:
        """Return the config, with what `lang` leaves open taken from the sound candidates."""
        has_sources = any(pool.source is not None for pool in chunk)
        config = resolve_config(lang, (), references=int(self._is_mbr), has_sources=has_sources)
        missing_input = self._metric.find_missing_input(config)
        if missing_input == "references":
            raise OptionError(
                f"{self._metric_spec.key} needs references. Add --mbr (mbr=True in Python), which uses the "
                "other candidates as references, or use mre."
            )
        if missing_input:
            raise InputError(
                f"{self._metric_spec.key} needs the sources here. Give them with -s (sources= in Python)"
                + ("." if self._is_mbr else ", or compare the candidates with each other with --mbr.")
            )
        texts: dict[Defect | None, list[str]] = defaultdict(list)
        for pool, defects in zip(chunk, self._find_defects(chunk, config), strict=True):
            for text, defect in zip(pool.texts, defects, strict=True):
                texts[defect].append(text)
        if not config.script and len(texts["unreadable"]) >= max(_MIN_SCRIPT_EVIDENCE, 2 * len(texts[None])):
            check_script(self._metric_spec, texts["unreadable"], detect_dominant_script(texts["unreadable"]))
        return resolve_config(lang, texts[None], references=config.references, has_sources=has_sources)

    def _find_defects(
        self, chunk: Sequence[CandidatePool], config: ScoringConfig
    ) -> list[list[Defect | None]]:
        texts = [text for pool in chunk for text in pool.texts]
        sources = [pool.source or "" for pool in chunk for _ in pool.texts]
        defects = iter(find_defects(self._metric_spec, texts, sources, config))
        return [list(islice(defects, len(pool.texts))) for pool in chunk]

    def _select_chunk(self, chunk: Sequence[CandidatePool]) -> Iterator[Selection]:
        chunk_defects = self._find_defects(chunk, self._config)
        distinct = [
            DistinctCandidates(
                pool.source or "",
                Counter(text for text, defect in zip(pool.texts, defects, strict=True) if not defect),
            )
            for pool, defects in zip(chunk, chunk_defects, strict=True)
        ]
        results = iter(self._score_pools([candidates for candidates in distinct if candidates.counts]))
        for pool, defects, candidates in zip(chunk, chunk_defects, distinct, strict=True):
            values = next(results).tolist() if candidates.counts else []
            score_by_text = dict(zip(candidates.counts, values, strict=True))
            scores = [score_by_text.get(text, math.nan) for text in pool.texts]
            yield Selection(pool, self._find_best(scores, defects), scores, defects)

    def _score_pools(self, pools: Sequence[DistinctCandidates]) -> list[FloatArray]:
        metric_spec, config = self._metric_spec, self._config
        if not self._is_mbr:
            texts = [text for pool in pools for text in pool.counts]
            sources = [pool.source for pool in pools for _ in pool.counts]
            segments = Segments(texts, [()] * len(texts), sources, config)
            scores = score_segments(metric_spec, segments, self._checkpoints)
            qualities = np.split(scores, np.cumsum([len(pool.counts) for pool in pools[:-1]], dtype=np.intp))
            if not self._consensus_spec:
                return qualities
            metric = cast(PairwiseMetric[object], self._consensus_spec.metric)
            consensuses = mbr_search.compute_from_encodings(metric, pools, self._consensus_config)
            pairs = zip(qualities, consensuses, strict=False)
            return [combine_scores(quality, consensus / metric.score_scale) for quality, consensus in pairs]
        if self._metric.can_score_pairs():
            return mbr_search.compute_from_encodings(
                cast(PairwiseMetric[object], self._metric), pools, config
            )
        searches = [
            search_with_pruning(pool, self._metric.higher_is_better)
            if self._should_prune(len(pool.counts))
            else mbr_search.search_exhaustively(pool)
            for pool in pools
        ]
        return mbr_search.run_searches(metric_spec, pools, searches, config, self._checkpoints)

    def _should_prune(self, distinct_count: int) -> bool:
        """Return whether there are many pairs, each of which would take a pass of a neural network."""
        if not self._is_mbr or self._is_exact or distinct_count <= MAX_EXHAUSTIVE_CANDIDATES:
            return False
        return self._metric.is_neural and not self._metric.can_score_pairs()

    def _find_best(self, scores: Sequence[float], defects: Sequence[Defect | None]) -> int | None:
        """Return the best score's index. The first of equals wins, since a decoder lists its best first."""
        if not all(map(math.isnan, scores)):
            return int((np.nanargmax if self._metric.higher_is_better else np.nanargmin)(scores))
        return next(
            (defects.index(defect) for defect in (None, *get_args(Defect)) if defect in defects), None
        )

    def _record_notices(self, selection: Selection, segment: int) -> None:
        texts, defects = selection.pool.texts, selection.defects
        kinds: list[str] = [defect for defect in get_args(Defect) if defect in defects]
        if selection.index is None or defects[selection.index]:
            kinds.append("no-candidate")
        elif math.isnan(selection.scores[selection.index]):
            kinds.append("unscored")
        elif any(
            math.isnan(score) and not defect for score, defect in zip(selection.scores, defects, strict=True)
        ):
            kinds.append("failed")
        elif self._should_prune(
            len({text for text, defect in zip(texts, defects, strict=True) if not defect})
        ):
            kinds.append("pruned")
        for kind in kinds:
            self._notice_counts[kind] += 1
            if len(self._notice_segments[kind]) < _MAX_LISTED_SEGMENTS:
                self._notice_segments[kind].append(segment)

"""The Python interface: `mtgauge.rerank`."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from mtgauge.data.candidates import CandidatePool, build_pool
from mtgauge.data.notices import Notice
from mtgauge.errors import InputError
from mtgauge.io.lists import Texts, convert_to_list, validate_texts
from mtgauge.metrics.registry import MetricEntry
from mtgauge.selection.defects import Defect
from mtgauge.selection.reranker import Reranker

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reranking:
    """Every list has one entry per source."""

    hypotheses: list[str]
    """The selected candidates."""
    indices: list[int | None]
    """Each one's index among its source's candidates, or None if there were none."""
    scores: list[list[float]]
    """Every candidate's score, or NaN if it was not scored."""
    defects: list[list[Defect | None]]
    signature: str
    notices: list[Notice]


def rerank(
    candidates: Iterable[Iterable[str | None]],
    sources: Texts | None = None,
    *,
    lang: str | None = None,
    metric: MetricEntry | None = None,
    mbr: bool = False,
    exact: bool = False,
) -> Reranking:
    """Select one candidate per source. `candidates` has a list of strings for each source.

    By default `mre` against the source is combined with the candidates' consensus by chrF. A `metric` is used
    alone: against the source or, with `mbr`, as the mean over the source's candidates as references.
    `exact` disables the pruning of pairs for neural metrics.
    """
    pools = _build_pools(candidates, sources)
    reranker = Reranker(pools, metric, lang, mbr=mbr, exact=exact)
    selections = list(reranker.select_candidates(len(pools)))
    notices = reranker.list_notices()
    for notice in notices:
        if notice.kind in ("no-candidate", "unscored", "failed"):
            logger.warning("%s", notice)
    return Reranking(
        [selection.text for selection in selections],
        [selection.index for selection in selections],
        [selection.scores for selection in selections],
        [selection.defects for selection in selections],
        reranker.signature,
        notices,
    )


def _build_pools(candidates: object, sources: Texts | None) -> list[CandidatePool]:
    if not (entries := convert_to_list(candidates, "candidates")):
        raise InputError("there are no candidates. Give a list of strings for each source.")
    source_texts = [None] * len(entries) if sources is None else validate_texts(sources, "sources")
    if len(source_texts) != len(entries):
        raise InputError(
            f"candidates has {len(entries)} entries but sources has {len(source_texts)}. Give a list of "
            "candidates for each source: [[a_1, b_1, ...], [a_2, b_2, ...], ...]."
        )
    pools = []
    for index, (entry, source) in enumerate(zip(entries, source_texts, strict=True)):
        name = f"candidates[{index}]"
        texts = ["" if text is None else text for text in convert_to_list(entry, name)]
        for position, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(
                    f"{name}[{position}] is {type(text).__name__}. Give each candidate as a string."
                )
        pools.append(build_pool(name, enumerate(map(str, texts), 1), source))
    return pools

"""Negative examples for contrastive pretraining, by exact search within a language pair."""

import faiss
import numpy as np
import polars as pl
from numpy.typing import NDArray

from mtgauge.models.joint.prompts import Embed

NO_NEGATIVE = -1


def mine_negatives(
    rows: pl.DataFrame, column: str, embed: Embed, negative_count: int, *, furthest: bool
) -> tuple[list[str], NDArray[np.int32]]:
    """For each row, find the texts of `column` that are furthest from its source, or else nearest to it.

    Return the texts and a (rows, negative_count) array of indices into them, padded with `NO_NEGATIVE`.
    Translations of the row's source are excluded.
    """
    texts: list[str] = []
    negatives = np.full((len(rows), negative_count), NO_NEGATIVE, np.int32)
    for pair_rows in rows.with_row_index("row").partition_by("lp"):
        pool = pair_rows.filter(pl.col(column) != "")[column].unique(maintain_order=True).to_list()
        if not pool:
            continue
        pool_indices = {text: index for index, text in enumerate(pool)}
        sources = pair_rows.group_by("source", maintain_order=True).agg("row", "reference", "hypothesis")
        positive_indices = [
            {pool_indices[text] for text in [*references, *hypotheses] if text in pool_indices}
            for references, hypotheses in sources.select("reference", "hypothesis").iter_rows()
        ]
        vectors, queries = embed(pool), embed(sources["source"].to_list())
        search_index = faiss.IndexFlatIP(vectors.shape[1])
        search_index.add(vectors)
        # Equation 1: the nearest neighbours of a negated unit vector are the furthest from it.
        search_count = min(len(pool), negative_count + max(map(len, positive_indices)))
        _, neighbours = search_index.search(-queries if furthest else queries, search_count)
        for members, nearest, excluded in zip(sources["row"], neighbours, positive_indices, strict=True):
            selected = [len(texts) + index for index in nearest if index not in excluded][:negative_count]
            negatives[members.to_list(), : len(selected)] = selected
        texts += pool
    return texts, negatives

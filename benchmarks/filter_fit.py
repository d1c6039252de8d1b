"""Fits the `bitext` metric's network to synthetic noise, and overwrites its bundled graph and weights.

Usage: python benchmarks/filter_fit.py DATA
"""

import random
import sys
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import regex
import torch
from filter_noise import HELD_OUT_LANGUAGES, choose_other_index, truncate_text
from safetensors.torch import save_file
from torch.nn.utils.rnn import pad_sequence

from mtgauge.encoders.export import export_graph
from mtgauge.models.bitext.features import FEATURE_COUNT, compute_features
from mtgauge.models.bitext.network import Network
from mtgauge.text.normalise import normalise_text

EXAMPLE_COUNT = 160_000
EPOCHS = 6
BATCH_SIZE = 128
FINAL_PUNCTUATION = regex.compile(r"\p{P}*$")
OL_CHIKI = [chr(point) for point in range(0x1C5A, 0x1C78)]

Corpus = Sequence[tuple[str, str]]


class Example(NamedTuple):
    first: torch.Tensor
    second: torch.Tensor
    is_known: bool
    is_parallel: bool


def read_corpora(data: Path, generator: random.Random) -> Iterator[tuple[Corpus, float]]:
    """Yield each corpus with its sampling weight. Half of NTREX's documents are left for development."""
    ntrex = pl.read_parquet(data / "parallel" / "ntrex128.parquet").filter(pl.col("doc").rle_id() % 2 == 0)
    # LaBSE was not trained on Sindhi, which is left to test that case.
    languages = [name for name in ntrex.columns if name not in ("doc", "en", "sd", *HELD_OUT_LANGUAGES)]
    for language in languages:
        yield ntrex.select("en", language).rows(), 1
        yield ntrex.select(generator.sample(languages, 2)).rows(), 0.4
    for name, target, weight in ("unlabelled/wmt21-24", "reference", 1), ("parallel/strings", "target", 0.5):
        rows = pl.read_parquet(data / f"{name}.parquet", columns=["lp", "source", target]).drop_nulls()
        rows = rows.filter(pl.col("source") != pl.col(target)).unique(["lp", "source"], maintain_order=True)
        for (pair,), corpus in rows.group_by("lp", maintain_order=True):
            if set(pair.split("-")).isdisjoint(HELD_OUT_LANGUAGES):
                yield corpus.drop("lp").rows(), weight


def sample_pair(corpus: Corpus, is_parallel: bool, generator: random.Random) -> tuple[str, str]:
    line_count = generator.choice((2, 3, 4)) if generator.random() < 0.06 else 1
    start_count = len(corpus) - line_count

    def join_lines(start: int, side: int) -> str:
        return " ".join(pair[side] for pair in corpus[start : start + line_count])

    index, side, draw = generator.randrange(start_count), generator.randrange(2), generator.random()
    first, second = join_lines(index, side), join_lines(index, 1 - side)
    if is_parallel:
        return first, second
    if draw < 0.6:
        is_neighbour = draw < 0.35 and line_count == 1
        other_index = choose_other_index(index, start_count, generator, is_neighbour=is_neighbour)
        return first, join_lines(other_index, 1 - side)
    if draw < 0.65:  # The start is missing.
        return first, truncate_text(second[::-1], generator.uniform(0.2, 0.6))[::-1]
    truncated = truncate_text(second, generator.uniform(0.2, 0.75))
    if draw < 0.75:  # With its final punctuation restored, only the content reveals the truncation.
        truncated = FINAL_PUNCTUATION.sub("", truncated) + FINAL_PUNCTUATION.search(second)[0]
    return first, truncated


def vary_style(first: str, second: str, generator: random.Random) -> tuple[str, str]:
    """Apply the differences in punctuation and case that sound corpora have."""
    draw = generator.random()
    if draw < 0.14:
        second = FINAL_PUNCTUATION.sub("", second)
    if draw < 0.1:
        first = FINAL_PUNCTUATION.sub("", first)
    return (first.lower(), second.lower()) if generator.random() < 0.05 else (first, second)


def simulate_unknown_language(text: str, generator: random.Random) -> str:
    """Substitute the letters of some words, or map all letters to a script that LaBSE lacks."""
    letters = sorted(set(regex.findall(r"[\p{Ll}\p{Lo}]", text)))
    if generator.random() < 0.25:
        return regex.sub(r"[\p{L}\p{M}]", lambda letter: OL_CHIKI[ord(letter[0]) % len(OL_CHIKI)], text)
    cipher = str.maketrans(dict(zip(letters, generator.sample(letters, len(letters)), strict=True)))
    rate = generator.uniform(0, 1.2)
    return " ".join(
        word.translate(cipher) if generator.random() < rate and not word.istitle() else word
        for word in text.split()
    )


def build_examples(data: Path) -> Iterator[Example]:
    generator = random.Random(0)
    corpora, weights = zip(*read_corpora(data, generator), strict=True)
    for batch in batched(generator.choices(corpora, weights, k=EXAMPLE_COUNT), 4000, strict=False):
        pairs, labels = [], []
        for corpus in batch:
            is_known, is_parallel = generator.random() > 0.12, generator.random() < 0.5
            texts = list(vary_style(*sample_pair(corpus, is_parallel, generator), generator))
            if not is_known:
                side = generator.randrange(2)
                texts[side] = simulate_unknown_language(texts[side], generator)
            pairs.append(tuple(map(normalise_text, texts)))
            labels.append((is_known, is_parallel))
        for windows, label in zip(compute_features(pairs), labels, strict=True):
            yield Example(*map(torch.from_numpy, windows[0]), *label)


def collate_examples(examples: Sequence[Example]) -> list[torch.Tensor]:
    first, second, is_known, is_parallel = zip(*examples, strict=True)
    texts = [pad_sequence(side, batch_first=True) for side in (first, second)]
    return [*texts, torch.tensor(is_known).float()[:, None], torch.tensor(is_parallel).float()]


def fit_network(examples: Sequence[Example]) -> Network:
    torch.manual_seed(0)
    generator, network = np.random.default_rng(0), Network()
    step_count = EPOCHS * -(-len(examples) // BATCH_SIZE)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=step_count, pct_start=0.1)
    log_lengths = np.log([max(len(example.first), len(example.second)) for example in examples])
    for epoch in range(EPOCHS):
        # Similar lengths in a batch keep the padding small.
        order = np.argsort(log_lengths + generator.normal(0, 0.15, len(examples)))
        losses = []
        for start in generator.permutation(range(0, len(order), BATCH_SIZE)):
            *inputs, labels = collate_examples([examples[i] for i in order[start : start + BATCH_SIZE]])
            loss = torch.nn.functional.binary_cross_entropy_with_logits(network(*inputs), labels)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}", flush=True)
    return network


def save_network(network: Network) -> None:
    from mtgauge.models.bitext.runtime import GRAPH_PATH, WEIGHTS_PATH

    example = {"first": torch.ones(1, 5, FEATURE_COUNT), "second": torch.ones(1, 7, FEATURE_COUNT)}
    axes = {name: {1: f"{name}_length"} for name in example}
    export_graph(network, example | {"is_known": torch.ones(1, 1)}, axes, ["log_odds"], GRAPH_PATH)
    save_file(network.state_dict(), WEIGHTS_PATH)


if __name__ == "__main__":
    torch.set_num_threads(1)
    save_network(fit_network(list(build_examples(Path(sys.argv[1])))))

"""Four workloads for the grid, each with a given number of distinct segments."""

import math
import random
from dataclasses import dataclass

import polars as pl
from harness import BenchmarkRun

SIDES = ("hypothesis", "reference", "source")
_SENTENCES_PER_PARAGRAPH = 4


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    lang: str
    rows: pl.DataFrame


def build_workloads(run: BenchmarkRun, row_count: int) -> list[Workload]:
    hindi = _build_hindi_rows(run)
    paragraph_index = pl.int_range(pl.len()) // _SENTENCES_PER_PARAGRAPH
    paragraphs = hindi.group_by(paragraph_index, maintain_order=True).agg(pl.col(SIDES).str.join(" "))
    systems_by_workload = {
        ("Latin sentences", "en-de"): run.read_test_set("wmt22-mqm.en-de").partition_by("system"),
        ("Latin paragraphs", "en-de"): run.read_test_set("wmt23-mqm.en-de").partition_by("system"),
        ("Indic sentences", "en-hi"): [hindi],
        ("Indic paragraphs", "en-hi"): [paragraphs],
    }
    return [
        Workload(*key, _repeat_systems(systems, row_count)) for key, systems in systems_by_workload.items()
    ]


def _build_hindi_rows(run: BenchmarkRun) -> pl.DataFrame:
    """NTREX has no machine translations, so each is its reference with a third of the words changed."""
    sources, references = (
        (run.data / "parallel" / f"ntrex128.en-hi.{side}").read_text(encoding="utf-8").splitlines()
        for side in ("en", "hi")
    )
    generator, words = random.Random(0), " ".join(references).split()
    hypotheses = [
        " ".join(generator.choice(words) if generator.random() < 1 / 3 else word for word in text.split())
        for text in references
    ]
    return pl.DataFrame(dict(zip(SIDES, (hypotheses, references, sources), strict=True)))


def _repeat_systems(systems: list[pl.DataFrame], row_count: int) -> pl.DataFrame:
    """Each later copy has its number in every sentence, so that caches cannot reuse earlier copies."""
    copies = [
        systems[copy % len(systems)]
        .select(pl.col(SIDES).str.replace_all(r"[.!?।]( |$)|$", f" {copy}$0" if copy else "$0"))
        .sample(fraction=1, shuffle=True, seed=copy)
        for copy in range(math.ceil(row_count / len(systems[0])))
    ]
    return pl.concat(copies).head(row_count)

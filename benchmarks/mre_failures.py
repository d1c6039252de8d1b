"""How often `mre` scores a perturbed translation below the intact one, in languages held out from training.

With a reference, the intact text is a French machine translation that raters found no error in, or one
of two human Hebrew or Urdu translations. Without, it is also a human translation of news or Wikipedia.
"""

import argparse
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import mtgauge
from mtgauge.text.normalise import normalise_text
from mtgauge.training.aligned.failures import FAILURES, Failure, PerturbationInput, apply_failure

NEGATIONS = {"fr": "pas", "he": "לא", "ur": "نہیں", "or": "ନାହିଁ"}
PREAMBLES = {
    "fr": "Bien sûr, voici la phrase en français :",
    "he": "בוודאי, הנה התרגום המבוקש:",
    "ur": "جی ضرور، ترجمہ یہ رہا:",
    "or": "ନିଶ୍ଚୟ, ଏହା ହେଉଛି ଅନୁବାଦ:",
}
ENGLISH_PREAMBLE = "As an AI assistant, I would render it like this:"


class Case(NamedTuple):
    source: str
    intact: str
    reference: str = ""
    other_language: str | None = None


def read_lines(data: Path, name: str) -> list[str]:
    return [
        normalise_text(line)
        for line in (data / "parallel" / name).read_text(encoding="utf-8").split("\n")[:-1]
    ]


def read_french_cases(data: Path) -> list[Case]:
    rows = pl.read_parquet(data / "train" / "bio-mqm.en-fr.parquet")
    rows = rows.filter(pl.col("score") == 0, pl.col("hypothesis") != pl.col("reference"))
    rows = rows.unique("source", keep="first", maintain_order=True)
    return [
        Case(*map(normalise_text, row)) for row in rows.select("source", "hypothesis", "reference").rows()
    ]


def read_tatoeba_cases(data: Path, language: str, other: str) -> list[Case]:
    def read_translations(code: str) -> dict[str, list[str]]:
        by_source = defaultdict(list)
        for source, text in zip(
            *(read_lines(data, f"tatoeba.en-{code}.{side}") for side in ("en", code)), strict=True
        ):
            by_source[source].append(text)
        return by_source

    others = read_translations(other)
    return [
        Case(source, texts[0], texts[1], next(iter(others[source]), None))
        for source, texts in read_translations(language).items()
        if len(set(texts[:2])) == 2
    ]


def read_unreferenced_cases(data: Path, test_set: str, language: str, other: str | None) -> list[Case]:
    sources, texts = (read_lines(data, f"{test_set}.en-{language}.{side}") for side in ("en", language))
    others = read_lines(data, f"{test_set}.en-{other}.{other}") if other else [None] * len(texts)
    return list(map(Case, sources, texts, [""] * len(texts), others, strict=True))


def perturb_cases(
    cases: list[Case], language: str, failure: Failure, case_count: int
) -> Iterator[tuple[Case, str]]:
    generator = random.Random(0)
    shuffled = generator.sample(cases, len(cases))
    for case, other in itertools.pairwise(shuffled):
        preambles = [PREAMBLES[language], ENGLISH_PREAMBLE]
        inputs = PerturbationInput(
            case.intact, case.source, other.intact, case.other_language, NEGATIONS[language], preambles
        )
        if case_count and (text := apply_failure(failure, inputs, generator)) and text != case.reference:
            case_count -= 1
            yield case, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--metric", default="mre")
    parser.add_argument("--cases", type=int, default=60, help="for each failure in each set")
    arguments = parser.parse_args()
    data, metric = arguments.data, mtgauge.load(arguments.metric)
    case_sets = {
        True: [
            ("fr", read_french_cases(data)),
            ("he", read_tatoeba_cases(data, "he", "ur")),
            ("ur", read_tatoeba_cases(data, "ur", "hi")),
        ],
        False: [
            ("fr", read_french_cases(data)),
            ("he", read_unreferenced_cases(data, "ntrex128", "he", "ur")),
            ("ur", read_unreferenced_cases(data, "ntrex128", "ur", "hi")),
            ("or", read_unreferenced_cases(data, "flores200-devtest", "or", None)),
        ],
    }
    cells = defaultdict(list)
    for has_reference, sets in case_sets.items():
        rows = [
            (name, *row)
            for name, failure in FAILURES.items()
            for language, cases in sets
            for row in perturb_cases(cases, language, failure, arguments.cases)
        ]
        names, cases, texts = zip(*rows, strict=True)
        results = mtgauge.score(
            {"intact": [case.intact for case in cases], "perturbed": list(texts)},
            [case.reference for case in cases] if has_reference else None,
            [case.source for case in cases],
            metrics=[metric],
        )
        intact, perturbed = (results[system][metric.key].segment_scores for system in ("intact", "perturbed"))
        for name in FAILURES:
            is_failure = np.array(names) == name
            accuracy = f"{np.mean(perturbed[is_failure] < intact[is_failure]):.1%} of {is_failure.sum()}"
            cells[name] += [accuracy, f"{intact[is_failure].mean():.2f} → {perturbed[is_failure].mean():.2f}"]
    print("| Failure | Lower, with a reference | Mean score | Lower, without | Mean score |")
    print("|---|--:|--:|--:|--:|")
    for name, row in cells.items():
        print("|", " | ".join([name.capitalize(), *row]), "|")


if __name__ == "__main__":
    main()

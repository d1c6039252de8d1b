"""Evaluate the stemmers on lemma lists: two forms of one lemma should share a stem, and no others.

python benchmarks/stemmers.py DATA [dev|test]
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import Stemmer as snowball

from mtgauge.text.normalise import normalise_text
from mtgauge.text.stems import get_stemmer
from mtgauge.text.words import split_words

SNOWBALL = {"hi": "hindi", "ta": "tamil"}
Pairs = set[tuple[str, str]]


def read_lemmas(path: Path, split: str) -> list[tuple[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(row["form"], row["lemma"]) for row in rows if row["split"] == split]


def list_pairs(keyed_forms: Iterable[tuple[str, str]]) -> Pairs:
    groups = defaultdict(set)
    for form, key in keyed_forms:
        groups[key].add(form)
    return {pair for forms in groups.values() for pair in combinations(sorted(forms), 2)}


def compute_precision_recall(expected: Pairs, actual: Pairs) -> tuple[float, float, float]:
    """Return precision, recall and F1."""
    correct_count = len(expected & actual)
    f1 = 2 * correct_count / (len(expected) + len(actual))
    return correct_count / max(len(actual), 1), correct_count / len(expected), f1


def evaluate_stemmer(path: Path, split: str) -> tuple[int, list[float]]:
    """Return the same-lemma pair count; the stemmer's precision, recall and F1; and the baselines' F1."""
    language, rows = path.stem.split(".")[1], read_lemmas(path, split)
    expected, forms = list_pairs(rows), sorted({form for form, _ in rows})
    # Stemmers see words as Rekha does, without the punctuation that some lists leave on them.
    words = ["".join(split_words(normalise_text(form))) or form for form in forms]
    baselines = [[word[:4] for word in words]]
    if language in SNOWBALL:
        baselines.append(snowball.Stemmer(SNOWBALL[language]).stemWords(words))
    statistics, *baseline_statistics = (
        compute_precision_recall(expected, list_pairs(zip(forms, stems, strict=True)))
        for stems in (get_stemmer(language).stem(words), *baselines)
    )
    return len(expected), [*statistics, *(f1 for _, _, f1 in baseline_statistics)]


def main(data: Path, split: str) -> None:
    print("| List | Same-lemma pairs | Precision | Recall | F1 | First four characters | Snowball alone |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for path in sorted((data / "lemmas").glob("*.tsv")):
        pair_count, values = evaluate_stemmer(path, split)
        cells = [f"{value:.2f}" for value in values] + [""] * (5 - len(values))
        print(f"| {path.stem} | {pair_count:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "test")

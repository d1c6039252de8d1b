"""Filters NTREX with half of its pairs corrupted, and prints how many sound pairs are kept.

Usage: python benchmarks/filter_ntrex.py DATA [LANGUAGE...]
"""

import random
import sys
from pathlib import Path

import numpy as np
import polars as pl
from filter_noise import HELD_OUT_LANGUAGES, choose_other_index, truncate_text

import mtgauge

NOISE_KINDS = ("misaligned", "neighbour", "other language", "related language", "copied", "truncated")
NOISE_WEIGHTS = (1, 1, 1, 1, 2, 2)
RELATED_LANGUAGES = {
    "mr": "hi", "ta": "ml", "ur": "fa", "he": "ar", "ja": "zh", "ko": "ja", "th": "vi", "uk": "ru",
    "pt": "es", "sw": "ha", "hi": "ne", "ne": "hi", "id": "ms", "da": "sv", "es": "it", "sd": "fa",
}  # fmt: skip
"""The closest language in the data, by descent, script or region."""


def corrupt_targets(ntrex: pl.DataFrame, language: str) -> tuple[list[str], list[str]]:
    """Return each line's target, and its kind of noise or "sound"."""
    generator, line_count = random.Random(language), len(ntrex)
    kinds = ["sound"] * line_count
    for index in generator.sample(range(line_count), line_count // 2):
        [kinds[index]] = generator.choices(NOISE_KINDS, NOISE_WEIGHTS)
    other_languages = [name for name in ntrex.columns if name[:2] not in ("do", "en", language[:2])]

    def build_target(index: int, kind: str) -> str:
        match kind:
            case "misaligned" | "neighbour":
                index = choose_other_index(index, line_count, generator, is_neighbour=kind == "neighbour")
            case "other language":
                return ntrex[index, generator.choice(other_languages)]
            case "related language":
                return ntrex[index, RELATED_LANGUAGES.get(language) or generator.choice(other_languages)]
            case "copied":
                return ntrex[index, "en"]
            case "truncated":
                return truncate_text(ntrex[index, language], generator.uniform(0.3, 0.7))
        return ntrex[index, language]

    return [build_target(index, kind) for index, kind in enumerate(kinds)], kinds


def measure_language(ntrex: pl.DataFrame, language: str) -> dict[str, float]:
    targets, kinds = corrupt_targets(ntrex, language)
    results = list(mtgauge.filter(zip(ntrex["en"], targets, strict=True), lang=f"en-{language}", keep="50%"))
    frame = pl.DataFrame(
        {
            "kind": kinds,
            "is_kept": [result.is_kept for result in results],
            "score": [result.score or 0.0 for result in results],
            "length": ntrex["en"].str.len_chars(),
            "is_unseen": ntrex["doc"].rle_id() % 2 == 1,  # The fit reads no language of these documents.
        }
    )
    is_sound = pl.col("kind") == "sound"
    sound = frame.filter(is_sound)
    return {
        "Sound": sound["is_kept"].mean(),
        "Longest quarter": sound.top_k(len(sound) // 4, by="length")["is_kept"].mean(),
        "Shortest quarter": sound.bottom_k(len(sound) // 4, by="length")["is_kept"].mean(),
        "Unseen documents": sound.filter("is_unseen")["is_kept"].mean(),
        **{kind.capitalize(): frame.filter(kind=kind)["is_kept"].mean() for kind in NOISE_KINDS},
        "Sound, --min 0.5": (sound["score"] >= 0.5).mean(),
        "Corrupt, --min 0.5": (frame.remove(is_sound)["score"] >= 0.5).mean(),
        "Pearson with length × 100": np.corrcoef(sound["score"], sound["length"])[0, 1],
    }


def main(data: str, *languages: str) -> None:
    ntrex = pl.read_parquet(Path(data) / "parallel" / "ntrex128.parquet")
    rows = []
    for language in languages or HELD_OUT_LANGUAGES:
        rows.append(measure_language(ntrex, language))
        if len(rows) == 1:
            print("| % kept |", " | ".join(rows[0]), "|\n|---|" + "--:|" * len(rows[0]))
        print_row(language, list(rows[-1].values()))
    print_row("Mean", np.mean([list(row.values()) for row in rows], axis=0))


def print_row(name: str, fractions: list[float]) -> None:
    print(f"| {name} |", " | ".join(f"{100 * fraction:.1f}" for fraction in fractions), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

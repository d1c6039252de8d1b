"""Twenty language pairs in one run, against the same segments as one pair. The target ratio is 1.1 or less.

Run it alone with: python benchmarks/speed/many_pairs.py DATA [LINES]
LINES is the size of each pair for the default metrics, whose encoders batch a small pair less well.
"""

import random
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import BenchmarkRun, format_duration, measure_process

LANGUAGES = [
    "hi", "bn", "gu", "mr", "ta", "ur", "ar", "tr", "zh", "ja",
    "de", "fr", "es", "pt", "it", "nl", "pl", "cs", "ru", "uk",
]  # fmt: skip
# (metrics, layout, lines per pair, systems, repetitions). FLORES has 1,012 lines.
LEXICAL_JOBS = (
    ("bleu,chrf", "table", 1012, 1, 3),
    ("bleu,chrf", "table", 1012, 2, 3),
    ("bleu,chrf", "directory", 1012, 1, 3),
)


def build_rows(data: Path, line_count: int, system_count: int) -> pl.DataFrame:
    """NTREX has no machine translations, so each is its reference with a third of the words changed."""
    texts, generator, frames = (
        pl.read_parquet(data / "parallel" / "ntrex128.parquet").head(line_count),
        random.Random(0),
        [],
    )
    for language in LANGUAGES:
        words = " ".join(texts[language]).split()
        for system in range(system_count):
            hypotheses = [
                " ".join(
                    generator.choice(words) if generator.random() < 1 / 3 else word for word in text.split()
                )
                for text in texts[language]
            ]
            columns = {"source": texts["en"], "reference": texts[language], "hypothesis": hypotheses}
            frames.append(pl.DataFrame({"lp": f"en-{language}", "system": f"system-{system}", **columns}))
    return pl.concat(frames).drop(["system"] * (system_count == 1))


def write_input(rows: pl.DataFrame, layout: str, path: Path) -> Path:
    if layout == "table":
        rows.write_csv(path := path.with_suffix(".csv"))
        return path
    for (lp,), pair_rows in rows.group_by("lp"):
        (path / lp).mkdir(parents=True)
        for side in ("source", "reference", "hypothesis"):
            (path / lp / f"{side}.txt").write_text("\n".join(pair_rows[side]) + "\n", encoding="utf-8")
    return path


def main(run: BenchmarkRun, neural_line_count: int = 16) -> None:
    print("| Job | 20 pairs | One pair | Ratio | Ratio of processor time |\n|---|--:|--:|--:|--:|")
    jobs = (*LEXICAL_JOBS, ("mre,rekha,bleu,chrf", "table", neural_line_count, 1, 1))
    for index, (metrics, layout, line_count, system_count, repetitions) in enumerate(jobs):
        rows = build_rows(run.data, line_count, system_count)
        paths = [
            write_input(rows, layout, run.directory / f"many{index}"),
            write_input(rows.with_columns(lp=pl.lit("en-de")), layout, run.directory / f"one{index}"),
        ]
        times = [
            [measure_process("mtgauge", "score", path, "-m", metrics) for path in paths]
            for _ in range(repetitions)
        ]
        many, one = ([min(values) for values in zip(*runs, strict=True)] for runs in zip(*times, strict=True))
        job = f"{metrics}, {layout}, {system_count} × 20 × {line_count:,} lines"
        durations = f"{format_duration(many[0])} | {format_duration(one[0])}"
        print(f"| {job} | {durations} | {many[0] / one[0]:.2f} | {many[1] / one[1]:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(BenchmarkRun(Path(sys.argv[1]), Path(), "", 0, 0, Path(directory)), *map(int, sys.argv[2:]))

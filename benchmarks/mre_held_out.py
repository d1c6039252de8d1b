"""Write the rows that the recipes keep out of training, for `mtgauge meta`.

The column `untrained` of languages.parquet holds LaBSE's layer-9 token match, as a baseline.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.labse import END, START, Labse
from mtgauge.io.judgements import read_judgements
from mtgauge.models.aligned.texts import read_texts
from mtgauge.training.cross.corpora import label_minimal_pairs
from mtgauge.training.data import prepare_data
from mtgauge.training.recipe import load_recipe

RECIPES = Path(__file__).parents[1] / "recipes"


def score_greedy_match(rows: pl.DataFrame) -> FloatArray:
    """The F-measure of greedily matched tokens, by cosine at layer 9, standardised per dimension."""
    labse = Labse.get_shared()
    texts = read_texts(labse, [*rows["hypothesis"], *rows["reference"]])
    sentences = list({sentence for text in texts.values() for sentence in text.sentences})
    sequences = [(START, *sentence, END) for sentence in sentences]
    states = map_sequences(lambda ids: labse.bert.compute_layers(ids, [9])[:, 1:-1, 0], sequences, "Encoding")
    tokens = np.concatenate(states)
    mean, deviation = tokens.mean(0), tokens.std(0)
    encoded = dict(zip(sentences, states, strict=True))

    def get_unit_vectors(string: str) -> FloatArray:
        states = np.concatenate([encoded[sentence] for sentence in texts[string].sentences])
        standardised = (states - mean) / deviation
        return standardised / np.linalg.norm(standardised, axis=1, keepdims=True)

    similarities = (
        get_unit_vectors(hypothesis) @ get_unit_vectors(reference).T
        for hypothesis, reference in rows.select("hypothesis", "reference").rows()
    )
    return np.array([2 / (1 / matrix.max(0).mean() + 1 / matrix.max(1).mean()) for matrix in similarities])


def write_language_pairs(data: Path, row_count: int, path: Path) -> None:
    recipe = load_recipe(RECIPES / "bundled.toml", [f"data.development_sample={row_count}"])
    development = prepare_data(read_judgements([data / "train"]), recipe.data, recipe.seed).development
    frames = [development.filter(lp=pair) for pair in recipe.data.hold_out]
    rows = pl.concat(frame.with_columns(untrained=score_greedy_match(frame)) for frame in frames)
    # Without `system`, a system's two translations of a repeated sentence can share its segment.
    rows.select(
        "lp", "source", "hypothesis", "reference", "score", "untrained", segment="group"
    ).write_parquet(path)


def write_minimal_pairs(data: Path, pair_count: int, directory: Path) -> None:
    """Write a sample of the pairs with a major error. In menli-copy, the bad one is a damaged reference."""
    settings = load_recipe(RECIPES / "large.toml").model
    sets = {"demetr": ("demetr", "bad"), "menli": ("menli", "bad"), "menli-copy": ("menli", "bad_copy")}
    for name, (file_name, bad_column) in sets.items():
        pairs = label_minimal_pairs(pl.read_parquet(data / "challenge" / f"{file_name}.parquet"), settings)
        sample = pairs.filter("is_held_out", ~pl.col("is_minor")).sample(pair_count, seed=0)
        columns = sample.select("lp", "phenomenon", "source", "reference", "good", bad=bad_column)
        columns.write_parquet(directory / f"{name}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="the directory for languages.parquet and challenge/")
    parser.add_argument("--rows", type=int, default=1200, help="the approximate row count per language pair")
    parser.add_argument("--pairs", type=int, default=200, help="the number of minimal pairs per set")
    arguments = parser.parse_args()
    (challenge_directory := arguments.output / "challenge").mkdir(parents=True, exist_ok=True)
    write_minimal_pairs(arguments.data, arguments.pairs, challenge_directory)
    write_language_pairs(arguments.data, arguments.rows, arguments.output / "languages.parquet")


if __name__ == "__main__":
    main()

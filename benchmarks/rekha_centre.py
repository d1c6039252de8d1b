"""Rebuild the vector that Rekha subtracts from LaBSE's word vectors: their mean over a sample of words.

python benchmarks/rekha_centre.py DATA
"""

import sys
from pathlib import Path

import polars as pl
from safetensors.numpy import save_file

from mtgauge.encoders.labse import Labse
from mtgauge.metrics.rekha.vectors import CENTRE_FILE
from mtgauge.text.normalise import normalise_text
from mtgauge.text.words import split_words

FILES = [f"indicmt-mqm.en-{language}" for language in ("gu", "hi", "ml", "mr", "ta")]
FILES += ["wmt21-mqm.en-de", "wmt21-mqm.en-ru", "wmt21-mqm.zh-en"]
WORDS_PER_FILE = 250


def main(data: Path) -> None:
    sample = []
    for name in FILES:
        references = pl.read_parquet(data / "train" / f"{name}.parquet")["reference"].drop_nulls().unique()
        words = sorted({word for text in references for word in split_words(normalise_text(text))})
        sample += [words[index * len(words) // WORDS_PER_FILE] for index in range(WORDS_PER_FILE)]
    labse = Labse.get_shared()
    save_file({"centre": labse.embed_sentences(sample)[labse.is_readable(sample)].mean(axis=0)}, CENTRE_FILE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

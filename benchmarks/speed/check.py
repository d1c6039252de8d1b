"""`check` and pofilter as whole processes, on a PO file of 20,000 software strings.

Alone: python benchmarks/speed/check.py DATA POFILTER
"""

import argparse
import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import polars as pl
from harness import measure_process, print_header, print_row

UNIT_COUNT = 20_000


def write_catalog(data: Path, language: str, path: Path) -> None:
    """Repeat the language's strings under distinct contexts. Neither program reuses a repeated one's work."""
    strings = pl.read_parquet(data / "parallel" / "strings.parquet").filter(lp=f"en-{language}")
    units = [("", "", f"Language: {language}\nContent-Type: text/plain; charset=UTF-8\n")]
    rows = islice(cycle(strings.select("source", "target").rows()), UNIT_COUNT)
    units += [(str(index), *row) for index, row in enumerate(rows)]
    with path.open("w", encoding="utf-8") as file:
        for unit in units:
            context, source, target = (json.dumps(text, ensure_ascii=False) for text in unit)
            file.write(f"msgctxt {context}\n" * bool(unit[0]) + f"msgid {source}\nmsgstr {target}\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds parallel/strings.parquet")
    parser.add_argument("pofilter", type=Path, help="the pofilter program of translate-toolkit")
    parser.add_argument("--cpu", action="store_true", help="report processor time, not wall-clock time")
    options = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as directory:
        catalog, output = Path(directory, "strings.po"), Path(directory, "failures.po")
        for language in "fr", "hi", "ja":
            write_catalog(options.data, language, catalog)
            commands = (
                (sys.executable, "-m", "mtgauge", "check", catalog, "--fail-on", "never"),
                (options.pofilter.absolute(), "--progress=none", f"--language={language}", catalog, output),
            )
            runs = [[measure_process(*command)[options.cpu] for command in commands] for _ in range(3)]
            ours, peer = map(min, zip(*runs, strict=True))
            print_row(f"`check`, {UNIT_COUNT:,} units, en-{language}", ours, "pofilter", peer)


if __name__ == "__main__":
    main()

"""Times mtgauge and comparable tools (peers), and prints Markdown tables. See docs/benchmarks.md."""

import argparse
import importlib
import tempfile
from pathlib import Path

from harness import BenchmarkRun

PARTS = ("grid", "mre", "limits", "checkpoints", "rekha", "compare", "server", "scale", "report", "metricx")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of public judgements and parallel text")
    parser.add_argument(
        "python", type=Path, help="the interpreter of an environment with unbabel-comet and bert-score"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--rows", dest="row_pattern", default="", help="a pattern for the grid's rows, such as 'mre.*Indic'"
    )
    parser.add_argument(
        "--sample", dest="sample_size", type=int, default=200, help="the segment count for slow jobs"
    )
    parser.add_argument(
        "--budget", dest="budget_seconds", type=float, default=60, help="a longer job is timed on a sample"
    )
    options = vars(parser.parse_args())
    for name in options.pop("parts"):
        part = importlib.import_module(name)
        print(f"\n## {name}\n\n{part.__doc__}\n", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            part.main(BenchmarkRun(directory=Path(directory), **options))


if __name__ == "__main__":
    main()

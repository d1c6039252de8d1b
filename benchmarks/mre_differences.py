"""How often human scores order two systems as a metric does, by the size of the difference in its scores.

mtgauge meta DATA/test/wmt2* -m mre --scores system -f json | python benchmarks/mre_differences.py
"""

import json
import sys

import polars as pl

BIN_EDGES = [0.005, 0.01, 0.02]

systems = pl.DataFrame(json.load(sys.stdin)["scores"]).unnest("metrics")
metric = systems.columns[-1]
pairs = systems.join(systems, on=["dataset", "lp"]).filter(pl.col("system") < pl.col("system_right"))
metric_difference, human_difference = (pl.col(name) - pl.col(f"{name}_right") for name in (metric, "human"))
print("| Difference | Pairs of systems | People agree |\n|---|--:|--:|")
for low, high in zip([0, *BIN_EDGES], [*BIN_EDGES, 1], strict=True):
    binned = pairs.filter(metric_difference.abs().is_between(low, high, "left"))
    concordant_count = len(binned.filter(metric_difference * human_difference > 0))
    print(f"| {low} to {high} | {len(binned)} | {concordant_count / max(len(binned), 1):.0%} |")

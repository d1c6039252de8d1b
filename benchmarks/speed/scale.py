"""Time and peak memory of BLEU with chrF on files of increasing length, beside sacreBLEU on the shortest."""

from itertools import cycle, islice

from harness import BenchmarkRun, measure_process

PEER_LINES = 20_000


def main(run: BenchmarkRun) -> None:
    rows = run.read_test_set("wmt22-mqm.en-de")
    print("| Tool | Lines | Time | Processor time | Peak memory |\n|---|--:|--:|--:|--:|")
    for line_count in (PEER_LINES, 500_000, 5_000_000):
        # Each line starts with its number, so that no work can be shared between repeats.
        hypotheses, references = (
            run.write_lines(
                side, (f"{index} {text}" for index, text in enumerate(islice(cycle(rows[side]), line_count)))
            )
            for side in ("hypothesis", "reference")
        )
        commands = {"mtgauge": ["score", hypotheses, "-r", references, "-m", "bleu,chrf"]}
        if line_count == PEER_LINES:
            commands["sacrebleu"] = [references, "-i", hypotheses, "-m", "bleu", "chrf"]
        for program, arguments in commands.items():
            wall, processor, peak = measure_process(program, *arguments)
            print(
                f"| {program} | {line_count:,} | {wall:.1f} s | {processor:.1f} s | {peak:,.0f} MB |",
                flush=True,
            )

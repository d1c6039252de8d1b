"""Process time for BLEU and chrF of one system, and of several with 1,000 resamples."""

from harness import BenchmarkRun, print_header, print_row, time_process

JOBS = (
    ("wmt22-mqm.zh-en", 1, "", ()),
    ("wmt22-mqm.zh-en", 15, "bootstrap", ("--paired-bs", "--paired-bs-n", 1000)),
    ("wmt22-mqm.en-ru", 2, "bootstrap", ("--paired-bs", "--paired-bs-n", 1000)),
    ("wmt22-mqm.en-ru", 2, "randomisation", ("--paired-ar", "--paired-ar-n", 1000)),
)


def main(run: BenchmarkRun) -> None:
    print_header()
    for name, system_count, test, flags in JOBS:
        systems = run.read_test_set(name).partition_by("system")[:system_count]
        files = [run.write_lines(f"{number}.txt", rows["hypothesis"]) for number, rows in enumerate(systems)]
        reference = run.write_lines("reference.txt", systems[0]["reference"])
        command = ("compare", "--test", test) if test else ("score",)
        mtgauge_seconds = time_process("mtgauge", *command, *files, "-r", reference, "-m", "bleu,chrf")
        peer_seconds = time_process(
            "sacrebleu", reference, "-i", *files, "-m", "bleu", "chrf", *flags, "-f", "text"
        )
        job = f"{test or 'score'}, {system_count} × {len(systems[0]):,} lines"
        print_row(job, mtgauge_seconds, "sacreBLEU", peer_seconds)

"""How long headless Chromium takes to draw the first segments of a report with every word's alignment."""

import shutil
from pathlib import Path

import polars as pl
from harness import BenchmarkRun, time_once, time_process
from playwright.sync_api import sync_playwright

METRICS = "rekha:vectors=none,bleu,chrf,wer"
OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


def write_report(run: BenchmarkRun, page: Path) -> float:
    systems = run.read_test_set("wmt22-mqm.zh-en").partition_by("system")
    systems = [pl.concat([rows, rows]).head(2000) for rows in systems]
    files = [run.write_lines(rows["system"][0], rows["hypothesis"]) for rows in systems]
    for option, column in (("-r", "reference"), ("-s", "source"), ("--docs", "doc")):
        files += [option, run.write_lines(column, systems[0][column])]
    return time_process("mtgauge", "compare", *files, "-l", "zh-en", "-m", METRICS, "--html", page)


def main(run: BenchmarkRun) -> None:
    page = run.directory / "report.html"
    write_seconds = write_report(run, page)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tabs = [browser.new_page() for _ in range(3)]

        def open_page() -> None:
            tab = tabs.pop()
            tab.goto(page.as_uri())
            tab.wait_for_selector("article")

        open_seconds = min(time_once(open_page) for _ in range(len(tabs)))
    print("| Report | Size | Scored and written in | Opens in |\n|---|--:|--:|--:|")
    megabytes = page.stat().st_size / 1e6
    print(f"| 15 × 2,000 segments | {megabytes:.0f} MB | {write_seconds:.1f} s | {open_seconds:.2f} s |")

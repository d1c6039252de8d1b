import errno
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu

from mtgauge.cli import main, output
from mtgauge.io.judgements import read_judgements

HYPOTHESES = ["The cat sat on the mat today.", "It rains a lot in June."]
REFERENCES = ["The cat is on the mat today.", "It rains a great deal in June."]
COMMAND = [sys.executable, "-m", "mtgauge"]


def write_lines(name, lines, encoding="utf-8"):
    Path(name).write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("a.txt", HYPOTHESES)
    write_lines("ref.txt", REFERENCES)


@pytest.fixture
def run_command(capsys):
    def run_command(line, *extra_arguments, status=0):
        assert main([*line.split(), *map(str, extra_arguments)]) == status
        return capsys.readouterr()

    return run_command


@pytest.fixture
def score_as_json(run_command):
    def score_as_json(line):
        (system,) = json.loads(run_command(f"score {line} -f json").out)["systems"]
        return {key: entry["score"] for key, entry in system["metrics"].items()}

    return score_as_json


def test_json(run_command):
    write_lines("b.txt", [HYPOTHESES[0], ""])
    result = run_command("score a.txt b.txt -r ref.txt -m bleu,chrf -m ter --segments -f json")
    document = json.loads(result.out)
    a, b = document["systems"]
    assert (a["name"], list(a["metrics"])) == ("a.txt", ["bleu", "chrf", "ter"])
    assert a["metrics"]["bleu"]["score"] == pytest.approx(
        sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score
    )
    assert [b["metrics"][key]["segments"][1] for key in b["metrics"]] == [0, 0, 100]
    assert document["notices"][0].items() >= {"kind": "empty", "system": "b.txt", "lines": [2]}.items()
    assert "b.txt, line 2: empty hypothesis" in result.err


@pytest.mark.parametrize("format", ["table", "tsv", "latex"])
@pytest.mark.parametrize("segments", ["", "--segments"])
def test_every_format_includes_the_score_and_signature(run_command, format, segments):
    result = run_command(f"score ref.txt -r ref.txt -m chrf -f {format} {segments}")
    assert "100.0" in result.out
    assert "chrf:char_order=6" in result.out + result.err


def test_an_empty_reference_is_a_notice(run_command):
    write_lines("ref.txt", ["", REFERENCES[1]])
    assert "line 1: empty reference" in run_command("score a.txt -r ref.txt -m chrf").err


def test_a_byte_order_mark_changes_nothing(score_as_json):
    write_lines("marked.txt", REFERENCES, "utf-8-sig")
    assert score_as_json("marked.txt -r ref.txt -m bleu") == {"bleu": pytest.approx(100)}


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [("我今天早上去了图书馆看书", "我今天上午去了图书馆看书"), ("วันนี้ฉันไปห้องสมุด", "วันนี้เขาไปห้องสมุด")],
)
def test_the_script_selects_the_tokeniser(score_as_json, hypothesis, reference):
    write_lines("a.txt", [hypothesis])
    write_lines("ref.txt", [reference])
    result = score_as_json("a.txt -r ref.txt -m bleu,ter")
    assert result["bleu"] > 50 > result["ter"]


def test_only_a_newline_ends_a_segment_in_files_pipes_and_stdin():
    write_lines("a.txt", ["one\ttwo\rthree\u2028four", "five"])
    write_lines("ref.txt", ["one two three four", "five"])
    line = f"{sys.executable} -m mtgauge score a.txt - <(gzip -c a.txt) -r ref.txt -m chrf --segments -f json"
    result = subprocess.run(["bash", "-c", f"cat a.txt | {line}"], capture_output=True, check=True)
    systems = json.loads(result.stdout)["systems"]
    assert [system["metrics"]["chrf"]["segments"] for system in systems] == [[100, 100]] * 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score a.txt -r absent.txt -m bleu", "cannot read absent.txt: No such file"),
        ("score a.txt -r short.txt -m bleu", "short.txt has 1 line but a.txt has 2"),
        ("score a.txt -r blank.txt -m bleu", "every reference is empty"),
        ("score latin.txt -r ref.txt -m bleu", "latin.txt, line 2: this is not valid utf-8"),
        ("score a.txt", "give references with -r"),
        ("score a.txt -s ref.txt -m bleu", "bleu needs references"),
        ("score -r ref.txt", "no hypotheses"),
        ("score - -r -", "only one standard input"),
        ("score a.txt -r ref.txt -m blue", "unknown metric 'blue'"),
        ("score a.txt -r ref.txt -m bleu:colour=red", "no option 'colour'"),
        ("score a.txt -r ref.txt -m bleu:nrefs=2", "nrefs is 1 here, not 2"),
        ("score a.txt -r ref.txt -m bleu -l english", "invalid language code"),
        ("score a.txt -r ref.txt --bogus", "mtgauge score --help"),
        ("score a.txt -r ref.txt -f yaml", "yaml"),
        ("score a.txt -r ref.txt -m bleu -o ./ref.txt", "would be overwritten"),
        ("score a.txt -r ref.txt -m bleu -o a.txt/out", "cannot be written"),
        ("score a.txt -r ref.txt -m bleu -o out --html out", "two results"),
        ("score a.txt -r ref.txt -m bleu --fail-under chrf=5", "chrf is not among the metrics"),
        ("score a.txt -r ref.txt -m bleu --fail-under bleu", "METRIC=VALUE"),
        ("score a.txt -r ref.txt -m bleu --mtme out", "-l en-de"),
        ("scroe", "mtgauge --help"),
    ],
)
def test_bad_input_gets_one_message(run_command, line, message):
    write_lines("short.txt", ["a"])
    write_lines("blank.txt", ["", ""])
    write_lines("latin.txt", ["a", "ü"], "cp1252")
    result = run_command(line, status=2)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("threshold", "status"), [("bleu=10", 0), ("bleu=90", 1), ("ter=90", 0), ("bleu=10,ter=10", 1)]
)
def test_fail_under(run_command, threshold, status):
    result = run_command(
        f"score a.txt -r ref.txt -m bleu:lowercase=yes,ter --fail-under {threshold}", status=status
    )
    assert "a.txt" in result.out
    assert ("failed: a.txt" in result.err) == bool(status)


def test_a_full_disk_is_reported_and_the_old_file_is_unchanged(run_command, monkeypatch):
    def render_half(*arguments, **options):
        yield "half"
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run_command("score a.txt -r ref.txt -m bleu -o out.txt")
    before = Path("out.txt").read_text()
    monkeypatch.setattr(output, "render_tables", render_half)
    assert "out.txt: No space left" in run_command("score a.txt -r ref.txt -m chrf -o out.txt", status=2).err
    assert Path("out.txt").read_text() == before
    assert sorted(path.name for path in Path().iterdir()) == ["a.txt", "out.txt", "ref.txt"]


def test_an_interruption_prints_no_traceback(run_command, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("mtgauge.cli.scoring_options.score_test_sets", raise_interrupt)
    assert run_command("score a.txt -r ref.txt -m bleu", status=130).err == "mtgauge: interrupted\n"


def test_a_closed_pipe_prints_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "score", "a.txt", "-r", "ref.txt", "-m", "bleu"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_names_from_a_table_stay_text(run_command):
    write_lines("t.csv", ["system,ref,mt", "=1+1,a,a", "\x1b[2J,a,", r"\input{x},a,a"])
    results = {f: run_command(f"score t.csv -m chrf -f {f}") for f in ("table", "tsv", "latex", "json")}
    assert not any("\x1b" in result.out + result.err for result in results.values())
    assert "\n'=1+1\t" in results["tsv"].out
    assert r"\input" not in results["latex"].out


def test_mt_metrics_eval_files_are_read_back(run_command):
    for name, lines in {
        "sources/de-en.txt": ["s", "t"],
        "documents/de-en.docs": ["news d", "chat e"],
        "references/de-en.refB.txt": REFERENCES,
        "system-outputs/de-en/refB.txt": REFERENCES,
        "system-outputs/de-en/mine.txt": HYPOTHESES,
        "human-scores/de-en.mqm.seg.score": ["mine\t-1", "mine\tNone"],
    }.items():
        Path("wmt", name).parent.mkdir(parents=True, exist_ok=True)
        write_lines(f"wmt/{name}", lines)
    run_command("score wmt -m ter --mtme wmt")
    expected = [-sacrebleu.sentence_ter(h, [r]).score for h, r in zip(HYPOTHESES, REFERENCES, strict=True)]
    assert read_judgements(["wmt"])["peer:ter"].to_list() == pytest.approx(expected)
    stem = "wmt/metric-scores/de-en/ter-refB"
    name, score = Path(f"{stem}.sys.score").read_text().split()
    assert (name, -float(score)) == (
        "mine",
        pytest.approx(sacrebleu.corpus_ter(HYPOTHESES, [REFERENCES]).score),
    )
    assert Path(f"{stem}.domain.score").read_text().split()[3:5] == ["chat", "mine"]


def test_the_wmt23_directory_gives_the_published_figures(run_command, data):
    out = run_command("meta -m peer:COMET,peer:chrF -f json", data / "formats/mt-metrics-eval/wmt23").out
    names = ("kendall", "pearson", "acc_eq", "system_pearson", "system_accuracy")
    comet, chrf = json.loads(out)["results"]
    assert [comet[name] for name in names] == pytest.approx(
        [0.4184, 0.4324, 0.5740, 0.9881, 0.9697], abs=1e-4
    )
    assert [chrf[name] for name in names] == pytest.approx([0.1860, 0.2320, 0.5192, 0.8636, 0.8182], abs=1e-4)
    assert [comet["spa"], chrf["spa"]] == pytest.approx([0.960, 0.837], abs=0.01)


@pytest.mark.parametrize(
    ("line", "slow_modules"),
    [
        ("--help", {"numpy"}),
        ("score a.txt -r ref.txt -m bleu,chrf", {"polars", "rich", "scipy", "onnxruntime", "regex", "torch"}),
    ],
)
def test_fast_commands_import_no_slow_module(line, slow_modules):
    code = "import sys; from mtgauge.cli import main; main(); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code, *line.split()], capture_output=True, text=True, check=True
    )
    assert not slow_modules & set(result.stdout.splitlines()[-1].split())


def test_long_work_shows_a_bar_in_a_terminal():
    code = """
import sys
from mtgauge.cli import progress_bars, terminal
from mtgauge.progress import track_progress
progress_bars._BAR_DELAY_SECONDS = 0
with terminal.report_to_stderr(), track_progress("[b]Working", 4) as advance:
    advance(1, "loss 0.5")
    sys.stdin.read()
"""
    screen, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=device, env=environment
    ):
        os.close(device)
        received = b""
        while b"loss 0.5" not in received:
            received += os.read(screen, 1000)
    os.close(screen)
    assert b"[b]Working" in received
    assert b"25%" in received

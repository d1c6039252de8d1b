import json
import shutil
import signal
import subprocess
import sys

import pytest

from mtgauge.cli import main
from mtgauge.cli.output import check_outputs
from mtgauge.errors import OptionError

SCORE = ["score", "mt.txt", "-r", "reference.txt", "-m", "chrf"]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mt.txt").write_text("Der Laden öffnet.\n" * 5000, encoding="utf-8")
    (tmp_path / "reference.txt").write_text("Das Geschäft öffnet.\n" * 5000, encoding="utf-8")


def run_shell(arguments):
    command = f"'{sys.executable}' -m mtgauge {arguments}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False)


def test_a_file_in_an_input_directory_is_not_replaced(examples, tmp_path, capsys):
    (tmp_path / "ratings").mkdir()
    path = shutil.copyfile(examples / "judgements.csv", tmp_path / "ratings" / "shop.csv")
    assert main(["meta", "ratings", "-m", "chrf", "-f", "tsv", "-o", "ratings/shop.csv"]) == 2
    assert "one of the inputs" in capsys.readouterr().err
    assert path.read_bytes() == (examples / "judgements.csv").read_bytes()


def test_the_file_behind_stdin_is_not_replaced(tmp_path):
    before = (tmp_path / "mt.txt").read_bytes()
    assert run_shell("score - -r reference.txt -m chrf -o mt.txt < mt.txt").returncode == 2
    assert (tmp_path / "mt.txt").read_bytes() == before


def test_a_write_protected_file_is_not_replaced(tmp_path):
    path = tmp_path / "final.txt"
    path.write_text("final")
    path.chmod(0o444)
    assert main([*SCORE, "-o", "final.txt"]) == 2
    assert path.read_text() == "final"


def test_an_unwritable_score_directory_is_refused_before_scoring(capsys):
    assert main([*SCORE, "-l", "en-de", "--mtme", "mt.txt/scores"]) == 2
    assert not capsys.readouterr().out


def test_the_page_is_written_although_the_pipe_closes(tmp_path):
    run_shell(f"{' '.join(SCORE)} --segments -f tsv --html report.html | true")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").rstrip().endswith("</html>")


def test_a_closed_stdout_is_bad_input():
    result = run_shell(f"{' '.join(SCORE)} >&-")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_the_extension_selects_the_format(tmp_path):
    for name in ("x.JSON", "x.tsv", "x.tex"):
        assert main([*SCORE, "-o", name]) == 0
    assert json.loads((tmp_path / "x.JSON").read_bytes())["systems"][0]["name"] == "mt.txt"
    assert (tmp_path / "x.tsv").read_text().startswith("system\t")
    assert r"\toprule" in (tmp_path / "x.tex").read_text()


@pytest.mark.parametrize("options", [["x.pdf"], ["x.xml"], ["x.xlsx", "-f", "tsv"], ["x.csv", "-f", "xlsx"]])
def test_an_extension_of_another_format_is_refused(tmp_path, capsys, options):
    assert main([*SCORE, "-o", *options]) == 2
    assert "-f" in capsys.readouterr().err
    assert not list(tmp_path.glob("x.*"))


def test_sigterm_during_a_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def render_then_terminate(*arguments, **options):
        yield "half"
        signal.raise_signal(signal.SIGTERM)

    (tmp_path / "x.txt").write_text("old")
    monkeypatch.setattr("mtgauge.cli.output.render_tables", render_then_terminate)
    handler = signal.getsignal(signal.SIGTERM)
    assert main([*SCORE, "-o", "x.txt"]) == 143
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mt.txt", "reference.txt", "x.txt"]
    assert (tmp_path / "x.txt").read_text() == "old"
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_file_that_a_metric_option_names_is_not_replaced(tmp_path, capsys):
    (tmp_path / "model").mkdir()
    (path := tmp_path / "model" / "mtgauge.json").write_text("{}")
    assert main([*SCORE, "-m", "mre:model=model:device=cpu", "-o", "model/mtgauge.json"]) == 2
    assert "one of the inputs" in capsys.readouterr().err
    assert path.read_text() == "{}"


def test_a_write_protected_score_file_is_refused_before_any_is_written(tmp_path):
    (directory := tmp_path / "wmt" / "metric-scores" / "en-de").mkdir(parents=True)
    (directory / "chrf-refA.sys.score").touch(0o444)
    assert main([*SCORE, "-l", "en-de", "--mtme", "wmt"]) == 2
    assert [path.stat().st_size for path in directory.iterdir()] == [0]


def test_stdout_holds_one_result():
    assert main([*SCORE, "--html", "-"]) == 2


def test_an_output_directory_may_hold_no_input(tmp_path):
    check_outputs(["mt.txt", "hub/name"], None, directories=[tmp_path / "run"])
    with pytest.raises(OptionError, match=r"holds the input mt\.txt"):
        check_outputs(["mt.txt"], None, directories=[tmp_path])

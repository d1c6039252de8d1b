"""Runs the documented commands on the example data, and the Python reference."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import mtgauge
from mtgauge.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def list_commands(page):
    script = "".join(list_code_blocks(page, "sh")).replace("\\\n", " ")
    return [
        command
        for command in re.findall(r"(?:^|&& |bin/)mtgauge (.*)", script, re.MULTILINE)
        if "examples/" in command
    ]


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if list_commands(page)], ids=get_page_id)
def test_commands_succeed_and_print(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for command in list_commands(page):
        words = shlex.split(command, comments=True)
        globbed = [
            sorted(map(str, Path().glob(word))) if word.startswith("examples/") else [word] for word in words
        ]
        expected_status = int(command.endswith("# exits with 1"))
        assert main([word for group in globbed for word in group]) == expected_status, command
        output = capsys.readouterr().out
        assert Path(words[words.index("-o") + 1]).stat().st_size if "-o" in words else output, command


def test_the_python_reference_runs(capsys):
    exec("\n".join(list_code_blocks(ROOT / "docs" / "python.md", "python")), {})
    assert "mre:model=bundled" in capsys.readouterr().out


def test_the_example_function_is_a_metric():
    exec("\n".join(list_code_blocks(ROOT / "docs" / "extending.md", "python")), names := {"mtgauge": mtgauge})
    assert names["result"]["ends_alike"].score == 0.5


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_link_targets_and_anchors_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]

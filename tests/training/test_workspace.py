import signal
import subprocess
import sys

import pytest

from mtgauge.errors import InputError
from mtgauge.training.workspace import Workspace

# Replaces the output in argv[1], and is terminated at the rename whose number is in argv[2].
PROGRAM = """
import itertools, os, pathlib, signal, sys
from mtgauge.training.workspace import Workspace
replace, calls = pathlib.Path.replace, itertools.count(1)
def replace_or_terminate(self, target):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGTERM)
    return replace(self, target)
pathlib.Path.replace = replace_or_terminate
workspace = Workspace(pathlib.Path(sys.argv[1]), "result", True)
with workspace.claim_for_run({"text": "second"}), workspace.publish_output() as directory:
    (directory / "result").write_text("second")
"""


def publish_text(output_directory, text, overwrite=False, fail=False):
    workspace = Workspace(output_directory, "result", overwrite)
    with workspace.claim_for_run({"text": text}):
        (workspace.resume_directory / "work").write_text(text)
        with workspace.publish_output() as directory:
            (directory / "result").write_text(text)
            if fail:
                raise KeyboardInterrupt


def test_an_existing_output_is_replaced_only_with_overwrite_and_on_success(tmp_path):
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    publish_text(output_directory, "first")
    with pytest.raises(InputError, match="--overwrite"):
        publish_text(output_directory, "second")
    with pytest.raises(KeyboardInterrupt):
        publish_text(output_directory, "second", overwrite=True, fail=True)
    assert (output_directory / "result").read_text() == "first"
    publish_text(output_directory, "third", overwrite=True)
    assert (output_directory / "result").read_text() == "third"
    assert list(tmp_path.iterdir()) == [output_directory]


@pytest.mark.parametrize("name", ["out", "out.partial"])
def test_an_unrelated_directory_is_never_modified(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.tex").write_text("user data")
    with pytest.raises(InputError, match="another --output"):
        publish_text(tmp_path / "out", "first", overwrite=True)
    assert [path.read_text() for path in (tmp_path / name).iterdir()] == ["user data"]


def test_overwriting_never_deletes_a_file_that_the_run_did_not_write(tmp_path):
    publish_text(tmp_path / "out", "first")
    (tmp_path / "out" / "data").mkdir()
    (tmp_path / "out" / "data" / "ratings.csv").write_text("user data")
    with pytest.raises(InputError, match=r"ratings\.csv, which this command did not write"):
        publish_text(tmp_path / "out", "second", overwrite=True)
    assert (tmp_path / "out" / "data" / "ratings.csv").read_text() == "user data"


def test_two_runs_cannot_share_an_output(tmp_path):
    with (
        Workspace(tmp_path / "out", "result", False).claim_for_run({}),
        pytest.raises(InputError, match="another run"),
    ):
        publish_text(tmp_path / "out", "second", overwrite=True)


@pytest.mark.parametrize("rename_number", ["1", "2"])
def test_a_run_that_is_terminated_while_publishing_is_resumed(tmp_path, rename_number):
    output_directory = tmp_path / "out"
    publish_text(output_directory, "first")
    assert (
        subprocess.call([sys.executable, "-c", PROGRAM, output_directory, rename_number]) == -signal.SIGTERM
    )
    assert {path.name for path in tmp_path.iterdir()} <= {"out", "out.partial"}
    publish_text(output_directory, "second", overwrite=True)
    assert list(tmp_path.iterdir()) == [output_directory]
    assert (output_directory / "result").read_text() == "second"


def test_files_that_the_user_adds_to_the_workspace_are_not_deleted(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        publish_text(tmp_path / "out", "first", fail=True)
    (path := tmp_path / "out.partial" / "scores" / "bleurt.csv").parent.mkdir()
    path.write_text("user data")
    publish_text(tmp_path / "out", "second", overwrite=True)
    assert path.read_text() == "user data"


@pytest.mark.parametrize("error", [KeyboardInterrupt, InputError])
def test_the_cache_outlives_only_an_interruption_and_never_blocks_another_run(tmp_path, error):
    workspace = Workspace(tmp_path / "out", "result", False)

    def write_cache_and_fail():
        with workspace.claim_for_run({"text": "first"}):
            workspace.cache_directory.mkdir()
            raise error

    with pytest.raises(error):
        write_cache_and_fail()
    assert workspace.cache_directory.exists() == workspace.path.exists() == (error is KeyboardInterrupt)
    publish_text(tmp_path / "out", "second")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]

import errno
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mtgauge.cli import main
from mtgauge.encoders import cache
from mtgauge.encoders.cache import CHECKSUM_FILE, prepare_cache_directory
from mtgauge.errors import ModelError

CONTENT = bytes(range(256))


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "encoders"


def write_weights(directory):
    (directory / "weights").write_bytes(CONTENT)


def raise_offline_error(directory):
    raise ModelError("offline")


def read_weights(build=write_weights):
    return (prepare_cache_directory("model", build) / "weights").read_bytes()


def list_directories(parent):
    return [path.name for path in parent.iterdir() if path.is_dir()]


@pytest.mark.parametrize("name", ["weights", CHECKSUM_FILE])
@pytest.mark.parametrize(
    "damage_file",
    [
        lambda path: os.truncate(path, 10),
        lambda path: os.truncate(path, 0),
        lambda path: path.write_bytes(path.read_bytes()[::-1]),
        lambda path: path.unlink(),
    ],
)
def test_a_damaged_file_is_rebuilt_with_one_warning(damage_file, name, cache_directory, caplog):
    read_weights()
    damage_file(cache_directory / "model" / name)
    assert read_weights() == read_weights(raise_offline_error) == CONTENT
    assert [str(cache_directory / "model" / name) in message for message in caplog.messages] == [True]
    assert list_directories(cache_directory) == ["model"]


def test_an_unchanged_directory_is_not_hashed_and_a_copy_is_hashed_once(tmp_path, monkeypatch):
    read_weights()
    hashed_paths, compute_sha256 = [], cache.compute_sha256
    monkeypatch.setattr(
        cache, "compute_sha256", lambda path: hashed_paths.append(path) or compute_sha256(path)
    )
    read_weights(raise_offline_error)
    assert hashed_paths == []
    shutil.copytree(tmp_path / "cache", tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "copy"))
    assert read_weights(raise_offline_error) == read_weights(raise_offline_error) == CONTENT
    assert len(hashed_paths) == 1


def test_a_damaged_directory_that_cannot_be_rebuilt_is_an_error(cache_directory):
    read_weights()
    os.truncate(cache_directory / "model" / "weights", 10)
    with pytest.raises(ModelError, match="offline"):
        read_weights(raise_offline_error)


def test_a_directory_without_checksums_still_works_offline(cache_directory, caplog):
    (cache_directory / "model").mkdir(parents=True)
    write_weights(cache_directory / "model")
    assert read_weights(raise_offline_error) == CONTENT
    assert "without verification" in caplog.text


def test_a_full_disk_leaves_nothing_and_a_rerun_succeeds(cache_directory):
    def fill_disk(directory):
        (directory / "partial").touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        read_weights(fill_disk)
    assert list_directories(cache_directory) == []
    assert read_weights() == CONTENT


def test_the_staging_directory_of_a_killed_process_is_removed(cache_directory):
    script = "import os, mtgauge.encoders.cache as cache\n"
    script += "cache.prepare_cache_directory('model', lambda _: os._exit(9))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert not (cache_directory / "model").exists()
    assert read_weights() == CONTENT
    assert list_directories(cache_directory) == ["model"]


def test_concurrent_first_runs_build_once():
    built_directories = []

    def build_slowly(directory):
        built_directories.append(directory)
        time.sleep(0.1)
        write_weights(directory)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_weights, [build_slowly] * 4)) == [CONTENT] * 4
    assert len(built_directories) == 1


def test_sigterm_during_a_cache_build_leaves_nothing(cache_directory, tmp_path):
    (tmp_path / "words.vec").write_text("2 2\na 1 0\nb 0 1\n")
    script = (
        "import signal, sys, mtgauge.cli, mtgauge.encoders.cache as cache\n"
        "cache.write_checksums = lambda _: signal.raise_signal(signal.SIGTERM)\n"
        "sys.exit(mtgauge.cli.main(['download', '-m', 'rekha:vectors=words.vec']))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 143
    assert list_directories(cache_directory) == []


def test_download_repairs_damage_that_preserved_size_and_mtime(cache_directory, tmp_path, capsys):
    (tmp_path / "words.vec").write_text("2 2\na 1 0\nb 0 1\n")
    arguments = ["download", "-m", f"rekha:vectors={tmp_path / 'words.vec'}"]
    assert main(arguments) == 0
    [path] = cache_directory.glob("*/vectors")
    expected, mtime = path.read_bytes(), path.stat().st_mtime
    path.write_bytes(expected[::-1])
    os.utime(path, (mtime, mtime))
    assert main(arguments) == 0
    assert path.read_bytes() == expected
    assert f"{path} is damaged" in capsys.readouterr().err

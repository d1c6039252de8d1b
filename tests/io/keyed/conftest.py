import pytest

from mtgauge.io.inputs import open_inputs
from mtgauge.io.options import ReadOptions


@pytest.fixture
def read_files(write_file, tmp_path, monkeypatch):
    """Each file is given as (name, content)."""
    monkeypatch.chdir(tmp_path)

    def read_files(*hypotheses, references=(), source=None, **options):
        for name, content in filter(None, [*hypotheses, *references, source]):
            write_file(name, content)
        paths = ([name for name, _ in files] for files in (hypotheses, references))
        return open_inputs(*paths, source and source[0], options=ReadOptions(**options)).read_all()

    return read_files


@pytest.fixture
def read_texts(read_files):
    def read_texts(name, content, **options):
        """Return (key, text) for each row of one file."""
        test_set = read_files((name, content), **options)
        return list(zip(test_set.keys, *test_set.systems.values(), strict=True))

    return read_texts

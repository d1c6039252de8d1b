import pytest

from mtgauge.errors import OptionError
from mtgauge.parallel import get_thread_count


def test_a_bad_thread_count_is_refused(monkeypatch):
    monkeypatch.setenv("MTGAUGE_THREADS", "many")
    with pytest.raises(OptionError, match="MTGAUGE_THREADS"):
        get_thread_count()

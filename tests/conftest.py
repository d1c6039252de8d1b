import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import mtgauge  # noqa: F401  It sets variables that huggingface_hub reads when a test module imports it.

# Test processes share the cores, so idle PyTorch threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """Collect a module's garbage before a module that turns warnings into errors, such as ResourceWarning."""
    result = yield
    if nextitem and nextitem.path != item.path and nextitem.get_closest_marker("filterwarnings"):
        gc.collect()
    return result


@pytest.fixture(scope="session")
def data():
    """The directory of public judgement data, which the project does not ship."""
    if not os.environ.get("MTGAUGE_DATA"):
        pytest.skip("set MTGAUGE_DATA to run the tests on public data")
    return Path(os.environ["MTGAUGE_DATA"])


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def faults():
    """Small invented inputs, a directory for each kind of fault."""
    return Path(__file__).with_name("faults")

import signal
from pathlib import Path

import pandas as pd
import pytest

SHIPPED = Path(__file__).parent / "data"
BUNDLED = Path(__file__).parents[1] / "src" / "regselect" / "datasets"


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder of CSV files that the project may not ship")


@pytest.fixture(scope="session")
def data_path(request):
    """The path of a data set by name. The test is skipped if the set is neither shipped nor under --data."""

    def find(name):
        for folder in filter(None, (BUNDLED, SHIPPED, request.config.getoption("--data"))):
            if (path := folder / f"{name}.csv").exists():
                return path
        pytest.skip(f"{name}.csv is not free to ship: pass --data=FOLDER")

    return find


@pytest.fixture(scope="session")
def read_data(data_path):
    return lambda name: pd.read_csv(data_path(name))


@pytest.fixture
def ctrl_c_works():
    """A shell starts a background job with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)

import numpy as np
import pandas as pd
import pytest

from regselect.data import Chunk, open_table
from regselect.formula import evaluate, parse_formula


@pytest.fixture(scope="session")
def frame():
    """Numbers, a factor and dates, typed as a table gives them."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.normal(size=40),
            "x": rng.uniform(1, 5, 40),
            "z": rng.normal(size=40),
            "k": rng.integers(0, 4, 40).astype(float),
            "g": pd.Categorical(rng.choice(list("uvw"), 40)),
            "day": pd.date_range("2023-11-20", periods=40, freq="9D"),
        }
    )


@pytest.fixture(scope="session")
def parse(frame):
    table = open_table(frame)
    return lambda text: parse_formula(text, table, table.columns)


@pytest.fixture(scope="session")
def values_of():
    """The values of a variable on a frame. It is fitted there, unless `fitting` is false."""

    def values_of(variable, data, state=None, fitting=True, codes=None, **options):
        columns = {name: c.to_numpy() if c.dtype.kind == "f" else c.array for name, c in data.items()}
        return evaluate(
            variable,
            Chunk(data.index, columns, codes=codes or {}),
            {} if state is None else state,
            fitting=fitting,
            **options,
        )

    return values_of

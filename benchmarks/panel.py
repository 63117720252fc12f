"""The whole search with absorbed effects and clustered errors, beside one pyfixest fit of the full model."""

import tracemalloc
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.reading import best_times


def with_candidates(effects: dict[str, np.ndarray], n_candidates: int) -> pd.DataFrame:
    """Candidates that are correlated with the effects, and a response that depends on five of them."""
    rng = np.random.default_rng(0)
    total = sum(rng.normal(size=codes.max() + 1)[codes] for codes in effects.values())
    x = {f"x{column}": total / 2 + rng.normal(size=np.shape(total)) for column in range(n_candidates)}
    y = total + sum(x[f"x{column}"] for column in range(5)) / 10 + rng.normal(size=np.shape(total))
    return pd.DataFrame({"y": y, **x, **effects})


def firms_and_years(n_rows: int) -> dict[str, np.ndarray]:
    """Each firm is seen in ten of twenty years."""
    years = np.random.default_rng(1).permuted(np.tile(np.arange(20), (n_rows // 10, 1)), axis=1)[:, :10]
    return {"firm": np.arange(n_rows) // 10, "year": years.ravel()}


def workers_and_firms(n_rows: int, reach: int) -> dict[str, np.ndarray]:
    """Workers are seen for ten years. One in ten moves each year, to a firm within reach on a ring of firms."""
    rng, shape, n_firms = np.random.default_rng(1), (n_rows // 10, 10), n_rows // 100
    moves = rng.integers(-reach, reach + 1, shape) * (rng.random(shape) < 0.1)
    firms = (rng.integers(n_firms, size=(shape[0], 1)) + moves.cumsum(axis=1)) % n_firms
    return {"worker": np.arange(n_rows) // 10, "firm": firms.ravel()}


def search(formula: str, data: pd.DataFrame) -> pd.Series:
    found = rs.select(formula, data, cluster="firm", top=1, threads=1, progress=False)
    assert found.proven
    return found.best.std_errors


def pyfixest(formula: str, data: pd.DataFrame) -> Any:
    from pyfixest import feols

    return feols(formula, data, vcov={"CRV1": "firm"}, fixef_rm="none")


def measure(name: str, effects: dict[str, np.ndarray], n_candidates: int, peer: bool = True) -> None:
    data = with_candidates(effects, n_candidates)
    formula = f"y ~ {' + '.join(data.columns[1 : n_candidates + 1])} | {' + '.join(effects)}"
    (ours,) = best_times(partial(search, formula, data), repeats=3)
    tracemalloc.start()
    search(formula, data)
    copies = tracemalloc.get_traced_memory()[1] / data.memory_usage().sum()
    tracemalloc.stop()
    versus = "not installed | |" if peer else "not run | |"
    if peer and find_spec("pyfixest"):
        np.testing.assert_allclose(rs.fit(formula, data).coef, pyfixest(formula, data).coef(), atol=1e-5)
        (theirs,) = best_times(partial(pyfixest, formula, data), repeats=2)
        versus = "{:.2f} | {:.2f} | {:.2f}".format(theirs[0], *ours / theirs)
    print(f"| {name} | {ours[0]:.2f} | {versus} | {copies:.1f} |", flush=True)


def main(data: Path | None, n_rows: int = 1_000_000) -> None:
    print(f"| {n_rows:,} rows | Search, seconds | pyfixest, one fit | Ratio | In CPU time | Extra copies of the data |")
    print("| --- | --- | --- | --- | --- | --- |")
    measure(f"30 candidates; {n_rows // 10:,} firms, 20 years", firms_and_years(n_rows), 30)
    levels = f"{n_rows // 10:,} workers, {n_rows // 100:,} firms"
    measure(f"10 candidates; {levels}, moves anywhere", workers_and_firms(n_rows, n_rows), 10)
    # Where levels mix slowly, pyfixest takes many minutes.
    measure(f"10 candidates; {levels}, moves nearby", workers_and_firms(n_rows, 50), 10, peer=False)

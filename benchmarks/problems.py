"""The problems that the benchmarks time: seeded designs, and real data from a folder of CSV files."""

from pathlib import Path

import numpy as np
import pandas as pd

Arrays = tuple[np.ndarray, np.ndarray]


def design(kind: str, p: int, seed: int, n: int = 1000) -> Arrays:
    """Unit normal noise on normal columns.

    `iid` has independent columns, a random half with coefficient 1. `weak` has coefficients ±3/j in random order,
    and so do `ar` and `eq`, whose columns have correlation 0.8^|i − j| and 0.5.
    """
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    if kind == "ar":
        for j in range(1, p):
            x[:, j] = 0.8 * x[:, j - 1] + 0.6 * x[:, j]
    elif kind == "eq":
        x = (x + rng.standard_normal((n, 1))) / np.sqrt(2)
    coef = np.arange(p) < p // 2 if kind == "iid" else rng.choice([-3, 3], p) / np.arange(1, p + 1)
    return x, 1 + x @ rng.permutation(coef) + rng.standard_normal(n)


def spectra(p: int, seed: int, n: int = 200, noise: float = 1e-4) -> Arrays:
    """Smooth curves sampled at p wavelengths. The condition number is about 10 over `noise`."""
    rng = np.random.default_rng(seed)
    wavelengths = np.linspace(0, 1, p)
    peaks = np.exp(-(((wavelengths - rng.uniform(size=(15, 1))) / rng.uniform(0.05, 0.2, (15, 1))) ** 2))
    amounts = rng.standard_normal((n, 15))
    x = amounts @ peaks + noise * rng.standard_normal((n, p))
    return x, amounts[:, :3].sum(axis=1) + 0.3 * rng.standard_normal(n)


def raw_products(n_base: int, seed: int, n: int = 300) -> Arrays:
    """Variables far from zero, with their uncentred squares and products."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((n, n_base))
    base = z + rng.uniform(5, 30, n_base)
    i, j = np.triu_indices(n_base)
    y = z[:, :3].sum(axis=1) + 0.4 * z[:, 0] * z[:, 1] + rng.standard_normal(n)
    return np.column_stack([base, base[:, i] * base[:, j]]), y


def factors(n_factors: int, seed: int, n: int = 5000) -> pd.DataFrame:
    """Factors of four levels as text, with effects of size 1/j, and the response `y`."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=(n, n_factors))
    effects = rng.standard_normal((n_factors, 4)) / np.arange(1, n_factors + 1)[:, None]
    table = pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("f")
    return table.assign(y=effects[np.arange(n_factors), codes].sum(axis=1) + rng.standard_normal(n))


def real(folder: Path, name: str) -> Arrays:
    """The complete rows of a file whose first column is the response, with dummies for its factors."""
    table = pd.read_csv(folder / f"{name}.csv").dropna()
    values = pd.get_dummies(table, drop_first=True).to_numpy(dtype=float)
    return np.ascontiguousarray(values[:, 1:]), values[:, 0].copy()


def sparse(n: int, p: int, n_effects: int, seed: int, correlation: float = 0.0) -> Arrays:
    """Unit effects and unit noise on normal columns, of which neighbours have this correlation."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    for j in range(1, p if correlation else 0):
        x[:, j] = correlation * x[:, j - 1] + np.sqrt(1 - correlation**2) * x[:, j]
    return x, x[:, rng.choice(p, n_effects, replace=False)].sum(axis=1) + rng.standard_normal(n)


def positive_products(n_base: int, seed: int, n: int = 1600) -> Arrays:
    """Correlated log-normal variables with weak effects, and their uncentred squares and products."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((n, n_base)) + 0.5 * rng.standard_normal((n, 3)) @ rng.standard_normal((3, n_base))
    z /= z.std(axis=0)
    base = np.exp(z * rng.uniform(0.05, 0.5, n_base))
    i, j = np.triu_indices(n_base)
    signal = z @ (rng.choice([-0.5, 0.5], n_base) / np.arange(1, n_base + 1))
    signal += (z[:, i] * z[:, j]) @ rng.normal(0, 0.025, len(i))
    return np.column_stack([base, base[:, i] * base[:, j]]), signal + rng.standard_normal(n)

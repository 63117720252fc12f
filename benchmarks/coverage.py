"""How often 95% intervals cover the truth after selection, and how wide they are: the table in docs/uncertainty.md."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import regselect as rs
from benchmarks.timing import header, row

N_SAMPLES, N_RESAMPLES, N_NEW = 250, 79, 20
HEADINGS = {
    "average": "`average`",
    "bootstrap": "`bootstrap`",
    "mean": "Mean",
    "observation": "New response",
    "width": "Width",
    "own": "Winner's own",
    "unconditional": "Unconditional",
    "percentile": "Percentile",
}


class Sample(NamedTuple):
    """Rows to fit, then `N_NEW` more to predict."""

    data: pd.DataFrame
    truth: pd.Series  # the coefficients whose coverage is counted
    mean: np.ndarray
    options: dict[str, Any] = {}  # noqa: RUF012
    errors: dict[str, Any] = {}  # noqa: RUF012 (of `average`, and of the full model that widths are compared with)
    scheme: dict[str, Any] = {}  # noqa: RUF012 (of `bootstrap`)


def table(x: np.ndarray, y: np.ndarray, **others: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x").assign(y=y, **others)


def slopes(values: np.ndarray) -> pd.Series:
    """Those that are not zero, which are the hard ones to cover."""
    return pd.Series(values).add_prefix("x")[values != 0]


def weak(rng: np.random.Generator, criterion: str, correlation: float, unequal: bool = False, n: int = 60) -> Sample:
    """Eight columns, whose effects are 6, 2.5, 1.5 and 2 standard errors of the full model, and four zeros."""
    places = np.arange(8)
    covariance = correlation ** abs(places - places[:, None])
    beta = np.array([6, 2.5, 0, 1.5, 0, 2, 0, 0]) * np.sqrt(np.linalg.inv(covariance).diagonal() / (n - 10))
    x = rng.multivariate_normal(0 * beta, covariance, n + N_NEW, method="cholesky")
    spread = np.sqrt((x[:, 0] ** 2 + x[:, 1] ** 2) / 2) if unequal else 1
    y = x @ beta + spread * rng.standard_normal(len(x))
    return Sample(table(x, y), slopes(beta), x @ beta, {"criterion": criterion}, {"vcov": "hc3"} if unequal else {})


def confounded(rng: np.random.Generator, criterion: str) -> Sample:
    """Ten weak controls that all go with d, which has no effect and is kept."""
    x = rng.standard_normal((200 + N_NEW, 10))
    d, mean = 0.9 * x.sum(axis=1) / np.sqrt(10) + 0.44 * rng.standard_normal(len(x)), 0.12 * x.sum(axis=1)
    data = table(x, mean + rng.standard_normal(len(x)), d=d)
    return Sample(data, pd.Series({"d": 0.0}), mean, {"criterion": criterion, "keep": "d"})


def plain(rng: np.random.Generator, n: int, t_values: list[float], **options: Any) -> Sample:
    """Independent columns, whose effects are about so many standard errors."""
    x, beta = rng.standard_normal((n + N_NEW, len(t_values))), np.array(t_values) / np.sqrt(n - len(t_values))
    return Sample(table(x, x @ beta + rng.standard_normal(len(x))), slopes(beta), x @ beta, options)


def rare(rng: np.random.Generator, n_rare: int) -> Sample:
    """A strong contrast with a reference level that few of 80 rows have. Half the new rows have it too."""
    g = np.r_[["a"] * n_rare, rng.choice(["b", "c"], 80 - n_rare), ["a", "b"] * (N_NEW // 2)]
    x = rng.standard_normal((len(g), 2))
    mean = 5 * (g == "b") + 7 * (g == "c") + 0.5 * x[:, 0]
    return Sample(table(x, mean + rng.standard_normal(len(g)), g=g), pd.Series({"g[T.b]": 5.0}), mean)


def dependent(rng: np.random.Generator, clustered: bool) -> Sample:
    """Columns and errors that are both shared within 30 clusters of 8 rows, or both have autocorrelation 0.6."""
    draws = rng.standard_normal((240 + N_NEW, 6))
    firm = np.r_[np.arange(240) // 8, 30 + np.arange(N_NEW)]
    if clustered:
        draws = (draws + rng.standard_normal((30 + N_NEW, 6))[firm]) / np.sqrt(2)
    else:
        draws = lfilter([0.8], [1, -0.6], draws, axis=0)
    x, beta = draws[:, 1:], np.array([0.5, 0.15, 0.1, 0, 0])
    errors, scheme = ({"cluster": firm[:240]},) * 2 if clustered else ({"vcov": "hac"}, {"block": 10})
    return Sample(table(x, x @ beta + draws[:, 0]), slopes(beta), x @ beta, {}, errors, scheme)


def generalised(rng: np.random.Generator, family: str) -> Sample:
    """200 rows of six columns. The counts are overdispersed."""
    x, beta = rng.standard_normal((200 + N_NEW, 6)), np.array([1, 0.3, 0.2, 0, 0, 0]) / (1 + (family == "poisson"))
    mean = expit(x @ beta) if family == "binomial" else np.exp(1 + x @ beta)
    y = rng.binomial(1, mean) if family == "binomial" else rng.negative_binomial(3, 3 / (3 + mean))
    return Sample(table(x, y), slopes(beta), mean, {"family": family}, {"vcov": "hc1"} if family == "poisson" else {})


DESIGNS: dict[str, Callable[[np.random.Generator], Sample]] = {
    "Weak effects, correlated, Sawa": partial(weak, criterion="sawa", correlation=0.7),
    "Weak effects, Schwarz": partial(weak, criterion="schwarz", correlation=0),
    "Weak effects, unequal variances": partial(weak, criterion="sawa", correlation=0.3, unequal=True),
    "Confounded": partial(confounded, criterion="auto"),
    "Confounded, Schwarz": partial(confounded, criterion="schwarz"),
    "1,000 rows, faint effects, Schwarz": partial(plain, n=1000, t_values=[1, 0.5, 0, 0, 0], criterion="schwarz"),
    "30 rows, 18 columns": partial(plain, n=30, t_values=[4, 2, 1] + [0] * 15),
    "Reference level of 1 row": partial(rare, n_rare=1),
    "Reference level of 3 rows": partial(rare, n_rare=3),
    "30 clusters": partial(dependent, clustered=True),
    "Autocorrelation": partial(dependent, clustered=False),
    "Logistic": partial(generalised, family="binomial"),
    "Poisson, overdispersed": partial(generalised, family="poisson"),
}
WITHOUT_PERCENTILES = ("30 rows, 18 columns", "Logistic", "Poisson, overdispersed")  # their resamples take too long


def holds(bounds: pd.DataFrame, values: Any) -> float:
    return float(np.mean((bounds["lower"] <= values) & (values <= bounds["upper"])))


def measure(sample: Sample, draws: int, seed: int) -> dict[str, float]:
    """The share of the intervals of each kind that cover; and the default's width over the full model's."""
    data, new, truth = sample.data[:-N_NEW], sample.data[-N_NEW:], sample.truth
    common = {"threads": 1, "seed": seed, **sample.options}
    averaged = rs.average("y ~ .", data, top=1, **common, **sample.errors)
    resampled = rs.bootstrap("y ~ .", data, draws=draws, **common, **sample.scheme)
    full = rs.fit("y ~ .", data, family=averaged.best.family, **sample.errors)
    intervals = {
        "average": averaged.intervals(),
        "bootstrap": resampled.intervals(),
        "own": resampled.best.intervals().reindex(truth.index, fill_value=0.0),
        "unconditional": averaged.intervals(method="unconditional"),
        **({"percentile": resampled.intervals(method="percentile")} if draws > 2 else {}),
    }
    found = {name: holds(bounds.loc[truth.index], truth) for name, bounds in intervals.items()}
    spans = [(each["upper"] - each["lower"])[truth.index] for each in (*list(intervals.values())[:2], full.intervals())]
    return found | {
        "mean": holds(resampled.predict_intervals(new), sample.mean[-N_NEW:]),
        "observation": holds(resampled.predict_intervals(new, observation=True), new["y"]),
        "width": max(spans[0].sum(), spans[1].sum()) / spans[2].sum(),
    }


def study(name: str, n_samples: int, draws: int) -> pd.Series:
    rng = np.random.default_rng(list(DESIGNS).index(name))
    return pd.DataFrame([measure(DESIGNS[name](rng), draws, seed) for seed in range(n_samples)]).mean()


def main(data: Path | None) -> None:
    header("Design", *HEADINGS.values())
    for name in DESIGNS:
        found = study(name, N_SAMPLES, 2 if name in WITHOUT_PERCENTILES else N_RESAMPLES)
        row(name, *(format(found[key], ".2f" if key == "width" else ".0%") if key in found else "" for key in HEADINGS))


if __name__ == "__main__":
    main(None)

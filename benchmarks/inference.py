"""The coverage of `Selection.inference` and `Selection.effect`, the cost of the first, and how often placebos stay."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.problems import design

DRAWS = 400


def confounded(rng, n=200):
    x = rng.standard_normal((n, 10))
    return x, 0.9 * x.sum(axis=1) / 10**0.5 + 0.44 * rng.standard_normal(n), 0.12 * x.sum(axis=1)


def sparse(rng):
    x = rng.standard_normal((150, 200))
    return x, 0.4 * x[:, :5].sum(axis=1) + rng.standard_normal(150), 0.25 * x[:, :5].sum(axis=1)


RESPONSES = {
    "gaussian": lambda rng, eta: eta + rng.standard_normal(len(eta)),
    "binomial": lambda rng, eta: rng.random(len(eta)) < 1 / (1 + np.exp(-2 * eta)),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
}


def effects():
    print("| A treatment with no effect | `effect` covers | The winner's own interval covers |\n| --- | --- | --- |")
    for name, draw, options in [
        ("Confounded", confounded, {}),
        ("Confounded, Schwarz", confounded, {"criterion": "schwarz"}),
        ("Confounded, binomial", confounded, {"family": "binomial"}),
        ("Confounded, Poisson", confounded, {"family": "poisson"}),
        ("200 sparse controls on 150 rows", sparse, {"time_limit": 0.06}),
    ]:
        covered = []
        for seed in range(DRAWS):
            x, d, eta = draw(rng := np.random.default_rng(seed))
            y = RESPONSES[options.get("family", "gaussian")](rng, eta)
            found = rs.select(np.column_stack([d, x]), y, treatment="x0", top=1, threads=1, **options)
            covered.append(
                [row.lower < 0 < row.upper for row in (found.effect.iloc[0], found.best.intervals().loc["x0"])]
            )
        print("| {} | {:.1%} | {:.1%} |".format(name, *np.mean(covered, axis=0)))


def given_the_search():
    print("\n| 60 rows by 7 columns | `inference` covers | The winner's own | Median ratio of widths |")
    print("| --- | --- | --- | --- |")
    for name, beta in ("No effects", np.zeros(7)), ("Effects of 0 to 4 standard errors", np.linspace(0, 0.55, 7)):
        rows = []
        for seed in range(DRAWS):
            rng = np.random.default_rng(seed)
            x = rng.standard_normal((60, 7)) + rng.standard_normal((60, 1)) / 2
            found = rs.select(x, x @ beta + rng.standard_normal(60), top=1, threads=1)
            chosen = np.column_stack([np.ones(60), x[:, [int(term[1:]) for term in found.best.terms]]])
            target, exact, own = np.linalg.lstsq(chosen, x @ beta)[0], found.inference(), found.best.intervals()
            covers = [(bounds.lower < target) & (target < bounds.upper) for bounds in (exact, own)]
            rows += np.column_stack([*covers, (exact.upper - exact.lower) / (own.upper - own.lower)])[1:].tolist()
        exact, own, ratios = np.array(rows).T
        print(f"| {name} | {exact.mean():.1%} | {own.mean():.1%} | {np.median(ratios):.2f} |")


def cost():
    print("\n| 60 columns, AIC | Coefficients | `inference`, s | Searches a coefficient |\n| --- | --- | --- | --- |")
    for kind in "ar", "eq", "weak":
        x, y = design(kind, 60, seed=5)
        times = [time.process_time()]
        found = rs.select(x, y, criterion="aic", threads=1)
        times.append(time.process_time())
        k = len(found.inference())
        search, inference = np.diff([*times, time.process_time()])
        print(f"| {kind} | {k} | {inference:.2f} | {inference / search / k:.0f} |")


def placebos():
    unit, period = np.divmod(np.arange(48 * 25), 25)
    kept = {"wald": [], "sawa": []}
    for seed in range(DRAWS):
        series = np.random.default_rng(seed).standard_normal((6, 48, 25))
        for t in range(1, 25):
            series[:, :, t] = 0.8 * series[:, :, t - 1] + 0.6 * series[:, :, t]
        panel = pd.DataFrame(dict(zip("yabcde", series.reshape(6, -1), strict=True), unit=unit, period=period))
        for name, shares in kept.items():
            shares.append(
                rs.select("y ~ . | unit + period", panel, cluster="unit", criterion=name, top=1).best.size / 5
            )
    print("\nPlacebos kept, 48 units by 25 periods:", ", ".join(f"{name} {np.mean(v):.1%}" for name, v in kept.items()))


def main(data: Path | None):
    effects()
    given_the_search()
    cost()
    placebos()

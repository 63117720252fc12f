"""The search among generalised linear models, beside BranchGLM. Wherever that finishes, the scores must agree.

`python -m benchmarks.glm PART ... --data FOLDER --limit SECONDS` runs some parts, and stops BranchGLM sooner.
"""

import argparse
import tracemalloc
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

import regselect as rs
from benchmarks import peers, problems
from benchmarks.problems import Arrays
from benchmarks.timing import Timed, duration, fastest, header, row, times

REAL = [  # the name, how many of its columns, and the criterion
    ("bumps", 21, "aic"),
    ("breastP", 33, "aic"),
    ("biodeg", 30, "aic"),
    ("biodeg", 41, "aic"),
    ("spectf", 30, "aic"),
    ("spectf", 44, "schwarz"),
    ("spectf", 44, "aic"),
    ("spambase", 40, "aic"),
]
HARD = [("statG", "aic"), ("spambase", "aic"), ("spambase", "schwarz")]
SIZES = [("ar", 30, "aic"), ("eq", 35, "aic"), ("weak", 40, "aic"), ("ar", 40, "schwarz")]
SEEDS = (1, 2, 3)
PEER_LIMIT = 120.0  # seconds; a peer that is stopped is counted as taking this long


def design(kind: str, p: int, seed: int, family: str = "binomial", n: int = 1000) -> Arrays:
    """The columns of `problems.design`, with coefficients ±1/j in random order, or 0.4 times those under a log link."""
    x, rng = problems.design(kind, p, seed, n)[0], np.random.default_rng([seed, 1])
    eta = x @ rng.permutation(rng.choice([-1, 1], p) / np.arange(1, p + 1))
    mean = np.exp(0.4 * eta)
    draw = {
        "binomial": lambda: eta - 0.5 + rng.logistic(size=n) > 0,
        "poisson": lambda: rng.poisson(mean),
        "negbin": lambda: rng.negative_binomial(2, 2 / (2 + mean)),
        "gamma": lambda: rng.exponential(mean),
    }
    return x, draw[family]().astype(float)


def ours(x: np.ndarray, y: np.ndarray, criterion: str, family: str = "binomial", **options: object) -> Timed:
    options = {"threads": 1, "top": 1, "progress": False} | options
    return fastest(rs.select, x, y, family=family, criterion=criterion, **options)


def outcome(found: rs.Selection, criterion: str) -> str:
    return f"{found.best.score(criterion):.4f}" + ("" if found.proven else f", open above {found.lower_bound:.1f}")


def race(cases: list[tuple[str, Arrays, str, str]], limit: float) -> None:
    header("Problem", "Best score", "regselect", "BranchGLM", "Ratio")
    ratios = []
    for name, (x, y), family, criterion in cases:
        seconds, found = ours(x, y, criterion, family)
        assert found.proven
        cells = [f"{name}, {criterion}", outcome(found, criterion), duration(seconds)]
        try:
            peer = peers.branchglm(x, y, family, criterion, limit)
        except RuntimeError:
            row(*cells, "fails", "")
            continue
        if peer is None:
            row(*cells, "not installed", "")
            continue
        if peer.rss is not None:  # its fits stop sooner than ours
            np.testing.assert_allclose(found.best.score(criterion), peer.rss[0], rtol=1e-5)
        ratios.append(peer.seconds / seconds)
        over = "over " if peer.rss is None else ""
        row(*cells, over + duration(peer.seconds), over + times(ratios[-1]))
    if ratios:
        print(f"\nGeometric mean {times(geometric_mean(ratios))}; least {times(min(ratios))}.")


def real(folder: Path, limit: float) -> None:
    cases = []
    for name, p, criterion in REAL:
        x, y = problems.real(folder / "glm", name)
        cases.append((f"{name}, {p} columns", (np.ascontiguousarray(x[:, :p]), y), "binomial", criterion))
    race(cases, limit)


def designs(limit: float) -> None:
    cases = [
        (f"{family} {kind} {p}, seed {seed}", design(kind, p, seed, family), family, criterion)
        for family, (kind, p, criterion), seed in product(("binomial", "poisson"), SIZES, SEEDS)
    ]
    race(cases, limit)


def hard(folder: Path) -> None:
    header("Problem", "Best score", "Two threads")
    for name, criterion in HARD:
        seconds, found = ours(*problems.real(folder / "glm", name), criterion, threads=2, time_limit=300)
        row(f"{name}, {criterion}", outcome(found, criterion), duration(seconds))


def large() -> None:
    header("Logistic design, AIC", "Rows", "Best score", "regselect")
    for (kind, p, n), seed in product([("ar", 70, 1000), ("eq", 70, 1000), ("ar", 100, 10_000)], SEEDS):
        seconds, found = ours(*design(kind, p, seed, n=n), "aic", time_limit=60)
        row(f"{kind} {p}, seed {seed}", f"{n:,}", outcome(found, "aic"), duration(seconds))


def tall() -> None:
    import statsmodels.api as sm

    header("100,000 rows by 50, AIC", "regselect", "One statsmodels fit", "Fits", "Extra copies of the data")
    for family, reference in (("binomial", sm.families.Binomial()), ("poisson", sm.families.Poisson())):
        x, y = design("ar", 50, 1, family, 100_000)
        seconds, found = ours(x, y, "aic", family)
        assert found.proven
        tracemalloc.start()
        rs.select(x, y, family=family, criterion="aic", top=1, threads=1)
        copies = tracemalloc.get_traced_memory()[1] / x.nbytes
        tracemalloc.stop()
        one = fastest(lambda *data: sm.GLM(*data).fit(), y, sm.add_constant(x), reference).seconds
        row(family, duration(seconds), duration(one), f"{seconds / one:.2g}", f"{copies:.1f}")


def families() -> None:
    header("ar 40, AIC, three seeds", "Geometric mean", "Against logit or Poisson")
    for variants in (
        [("binomial", link) for link in ("logit", "probit", "cloglog")],
        [(family, "log") for family in ("poisson", "gamma", "negbin")],
    ):
        means = []
        for family, link in variants:
            runs = (ours(*design("ar", 40, seed, family), "aic", family, link=link) for seed in SEEDS)
            means.append(geometric_mean(run.seconds for run in runs))
            row(f"{family}, {link}", duration(means[-1]), times(means[-1] / means[0]))


def abess_score(x: np.ndarray, y: np.ndarray, family: str, criterion: str) -> float:
    """The score of the model that abess chooses by the same criterion."""
    from abess import LogisticRegression, PoissonRegression

    model = LogisticRegression if family == "binomial" else PoissonRegression
    with warnings.catch_warnings(action="ignore"):
        chosen = model(ic_type=peers.PENALTIES[criterion].lower()).fit(x, y).coef_ != 0
    return rs.fit(x[:, chosen], y, family=family).score(criterion)


def wide() -> None:
    header("Design", "time_limit=5", "Stepwise", "abess")
    cases = [("ar", 200, "aic"), ("eq", 300, "schwarz"), ("ar", 500, "schwarz")]
    for family, (kind, p, criterion) in product(("binomial", "poisson"), cases):
        x, y = design(kind, p, 1, family)
        scores = [
            ours(x, y, criterion, family, time_limit=5).result.best.score(criterion),
            rs.stepwise(x, y, family=family, criterion=criterion).best.score(criterion),
        ]
        peer = f"{abess_score(x, y, family, criterion):.2f}" if find_spec("abess") else "not installed"
        row(f"{family} {kind} {p}, {criterion}", *(f"{score:.2f}" for score in scores), peer)


def main(folder: Path | None, parts: list[str] | None = None, limit: float = PEER_LIMIT) -> None:
    every = {"designs": partial(designs, limit), "large": large, "tall": tall, "families": families, "wide": wide}
    if folder:
        every = {"real": partial(real, folder, limit), "hard": partial(hard, folder)} | every
    rs.select(*design("ar", 12, 1), family="binomial")  # compile or load the kernels before anything is timed
    for part in parts or every:
        every[part]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.glm", description=__doc__)
    parser.add_argument("parts", nargs="*", help="of designs, large, tall, families, wide; with --data also real, hard")
    parser.add_argument("--data", type=Path, help="a folder whose glm/ has the real data sets")
    parser.add_argument("--limit", type=float, default=PEER_LIMIT, help="the seconds after which BranchGLM is stopped")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        main(arguments.data, arguments.parts, arguments.limit)

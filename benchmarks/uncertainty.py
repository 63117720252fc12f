"""`average` beside R's BMS, `bootstrap` beside a loop over lmSubsets, and `simulate` beside statsmodels.

`python -m benchmarks.uncertainty --data FOLDER --beside CHECKOUT` times the last two beside another checkout instead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import regselect as rs
from benchmarks.peers import installed
from benchmarks.problems import Arrays, design, real
from benchmarks.timing import duration, fastest, header, row, times

BMS = 'bms(z, mcmc = "enumerate", user.int = FALSE, nmodel = 0)'
LMSUBSETS = """for (i in 1:1000) {
  rows <- sample(nrow(z), replace = TRUE)
  coef(lmSelect(z[rows, -1], z[rows, 1], penalty = "AIC"))
}"""

REPEATED = {  # code that any version can run
    "simulate, 100 draws on 120 x 18": (
        "x, _ = design('ar', 18, seed=0, n=120)",
        "rs.simulate(x, x[:, :5] @ [1, 0.5, 0.3, 0.2, 0.1], sd=1, draws=100, seed=1, threads=1)",
    ),
    "bootstrap, hitters": ("x, y = real(Path(sys.argv[1]), 'hitters')", "rs.bootstrap(x, y, seed=1, threads=1)"),
}
TIMED = """import sys; from pathlib import Path; import regselect as rs
from benchmarks.problems import design, real; from benchmarks.timing import fastest
{0}; {1}; print(fastest(lambda: {1}, within=3).seconds)"""

Row = tuple[str, float, str, float | None, str]  # the job, our seconds, the peer, its seconds, a remark


def timed_in_r(package: str, code: str, x: np.ndarray, y: np.ndarray) -> float | None:
    """The time of code that finds [y X] in the matrix z. None if R or the package is absent."""
    if not installed(package):
        return None
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.column_stack([y, x])).add_prefix("v").to_csv(Path(folder, "z.csv"), index=False)
        script = f'library({package}); z <- as.matrix(read.csv("z.csv")); cat(system.time({{{code}}})[3])'
        return float(subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, check=True).stdout)


def averages(data: Path | None) -> Iterator[Row]:
    for draws in (None, 100):  # compile the sum and the sampler
        rs.average(*design("ar", 20, seed=1), draws=draws)
    for name, (x, y) in problems(20, None):
        seconds, _ = fastest(partial(rs.average, x, y, threads=1))
        yield f"average, 20 terms, {name}", seconds, "BMS", timed_in_r("BMS", BMS, x, y), "all 1,048,576 models"
    for name, problem in problems(30, data):
        seconds, found = fastest(partial(rs.average, *problem, threads=1))
        yield f"average, 30 terms, {name}", seconds, "", None, f"all {found.n_models:,} models"
    if data:
        sample = partial(rs.average, *real(data, "fls"), threads=1)
        seconds, found = fastest(partial(sample, seed=1))
        gap = (found.inclusion - sample(seed=2).inclusion).abs().max()
        remark = f"Monte Carlo error {found.inclusion_error.max():.4f}; another seed differs by {gap:.4f} at most"
        yield "average, fls", seconds, "", None, remark


def logistic_averages() -> Iterator[Row]:
    for n_terms in 2, 15, 20, 40:  # the first compiles
        x, rng = design("ar", n_terms, seed=0)[0], np.random.default_rng(0)
        y = rng.binomial(1, expit(x @ rng.permutation(1 / np.arange(1, n_terms + 1)) - 0.5))
        seconds, found = fastest(partial(rs.average, x, y, family="binomial", seed=1, threads=1, progress=False))
        remark = "all models" if found.exact else f"Monte Carlo error {found.inclusion_error.max():.4f}"
        if n_terms > 2:
            yield f"average, logistic, {n_terms} terms", seconds, "", None, remark


def validations() -> Iterator[Row]:
    for n in 1000, 1_000_000:
        x, y = design("ar", 30, seed=0, n=n)
        seconds, once = (fastest(partial(run, x, y, seed=1, threads=1)).seconds for run in (rs.validate, rs.select))
        yield f"validate, {n:,} x 30", seconds, "", None, f"ten folds; {times(seconds / once)} the time of select"


def beside(checkout: Path, data: Path | None) -> None:
    """Each job in a process of its own, first with this checkout and then with the other."""
    root = Path(__file__).parents[1]
    header("Job", "One thread", "The other checkout", "Speed-up")
    for job, code in REPEATED.items():
        if data or "real" not in code[0]:
            command, seconds = [sys.executable, "-c", TIMED.format(*code), str(data and data.resolve())], []
            for source in root, checkout:
                settings = os.environ | {"PYTHONPATH": str(source.resolve() / "src"), "OPENBLAS_NUM_THREADS": "1"}
                seconds.append(float(subprocess.check_output(command, cwd=root, env=settings)))
            row(job, *map(duration, seconds), times(seconds[1] / seconds[0]))


def problems(n_terms: int, data: Path | None) -> Iterator[tuple[str, Arrays]]:
    """Pure noise is the worst case: every model has some weight, so that none can be passed over."""
    x, y = design("ar", n_terms, seed=0)
    yield "effects of all sizes", (x, y)
    yield "pure noise", (x, np.random.default_rng(1).standard_normal(len(x)))
    if data:
        x, y = real(data, "ibk")
        yield "from ibk", (x[:, :n_terms], y)


def bootstraps(data: Path | None) -> Iterator[Row]:
    if data:
        x, y = real(data, "hitters")
        seconds, _ = fastest(partial(rs.bootstrap, x, y, criterion="aic", seed=1, threads=1))
        yield "bootstrap, hitters", seconds, "lmSubsets", timed_in_r("lmSubsets", LMSUBSETS, x, y), "1,000 resamples"


def simulations() -> Iterator[Row]:
    x, y = design("ar", 10, seed=0, n=100)
    mean, draws = x[:, :4] @ [1, 0.5, 0.25, 0.1], 10_000
    seconds, _ = fastest(partial(rs.simulate, x, mean, sd=1, draws=draws, seed=1, threads=1))
    peer = None
    if find_spec("statsmodels"):
        refit_every_subset(x, y)  # which imports it
        peer = draws * fastest(refit_every_subset, x, y).seconds
    yield "simulate, 10 terms", seconds, "statsmodels", peer, "10,000 draws, all criteria; the peer is scaled from one"


def refit_every_subset(x: np.ndarray, y: np.ndarray) -> list[float]:
    from statsmodels.regression.linear_model import OLS

    full, terms = np.column_stack([np.ones(len(x)), x]), range(1, x.shape[1] + 1)
    return [OLS(y, full[:, [0, *chosen]]).fit().ssr for k in range(len(terms) + 1) for chosen in combinations(terms, k)]


def main(data: Path | None) -> None:
    header("Job", "One thread", "Peer", "Speed-up", "Remark")
    for rows in averages(data), logistic_averages(), bootstraps(data), simulations(), validations():
        for job, seconds, peer, theirs, remark in rows:
            versus = f"{peer}, {duration(theirs) if theirs else 'not installed'}" if peer else ""
            row(job, duration(seconds), versus, times(theirs / seconds) if theirs else "", remark)
    if not data:
        print("\nThe real data sets were left out: give their folder as --data.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.uncertainty", description=__doc__)
    parser.add_argument("--beside", type=Path, required=True, help="the folder of another checkout")
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    arguments = parser.parse_args()
    beside(arguments.beside, arguments.data)

"""Every public function through every interface, beside the bare arithmetic that it cannot do without."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.problems import design
from benchmarks.timing import duration, fastest, header, row, times

SHAPES = [(150, 11), (1_500, 11), (25_000, 16), (250_000, 16)]  # a small and a large input, each also ten times as tall
DRAWS = 100
FUNCTIONS = {  # name: the command, its options, and how many least-squares fits its job comes to at least
    "select": ("select", {}, 1),
    "best_subsets": ("subsets", {}, 1),
    "stepwise": ("stepwise", {}, 1),
    "average": ("average", {}, 1),
    "bootstrap": ("bootstrap", {"draws": DRAWS, "seed": 1}, DRAWS),
    "simulate": ("simulate", {"draws": DRAWS, "sd": 1, "seed": 1}, 1),
    "validate": ("validate", {"seed": 1}, 10),
    "fit": ("fit", {}, 1),
}
RIVALS = ["y ~ x0 + x1", "y ~ x0 + x1 + x2 + x3", "y ~ ."]

Job = tuple[str, Callable[[], Any], float]  # its name, the call, and the seconds of its yardstick


def python(*arguments: Any) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def jobs(n: int, p: int, folder: Path, start_up: float) -> Iterator[Job]:
    x, y = design("ar", p, seed=23, n=n)
    table, path = pd.DataFrame(x).add_prefix("x").assign(y=y), folder / "data.csv"
    table.to_csv(path, index=False, float_format="%.8g")
    fit = fastest(lambda: np.linalg.lstsq(np.column_stack([np.ones(n), x]), y)).seconds
    read = fastest(pd.read_csv, path).seconds
    command = partial(python, "-m", "regselect")

    for name, (verb, options, fits) in FUNCTIONS.items():
        call = partial(getattr(rs, name), threads=1, progress=False, **options)
        flags = [f"--{option}={value}" for option, value in options.items()]
        yield f"`{name}`, arrays", partial(call, x, y), fits * fit
        yield f"`{name}`, formula", partial(call, "y ~ .", table), fits * fit
        yield f"`{name}`, file", partial(call, "y ~ .", path), fits * fit + read
        yield f"`regselect {verb}`", partial(command, verb, path, "--response=y", *flags), fits * fit + read + start_up
    yield "`compare`, formula", partial(rs.compare, RIVALS, table), fit
    yield "`compare`, file", partial(rs.compare, RIVALS, path), fit + read
    yield "`regselect compare`", partial(command, "compare", path, *RIVALS), fit + read + start_up
    if find_spec("sklearn"):
        from sklearn.linear_model import LinearRegression

        from regselect.sklearn import SubsetRegressor

        plain = fastest(lambda: LinearRegression().fit(x, y).predict(x)).seconds
        yield "`SubsetRegressor`, fit and predict", lambda: SubsetRegressor(threads=1).fit(x, y).predict(x), plain

    yield from further_jobs(table, folder, fit, start_up)
    search = partial(rs.select, "y ~ .", table, threads=1)
    yield "`select`, then `predict`", lambda: search().best.predict(table), fit
    yield "`select`, then `summary`", lambda: str(search().best.summary()), fit
    yield "`select`, then `report`", lambda: search().report(folder / "report.html"), fit


def further_jobs(table: pd.DataFrame, folder: Path, fit: float, start_up: float) -> Iterator[Job]:
    """Other families, panels, inference and saved models. A logistic fit takes about six least-squares ones."""
    binary, path = table.assign(y=(table["y"] > table["y"].median()) * 1), folder / "binary.csv"
    binary.to_csv(path, index=False, float_format="%.8g")
    read, command = fastest(pd.read_csv, path).seconds, partial(python, "-m", "regselect")
    search, logistic = partial(rs.select, threads=1), partial(rs.select, family="binomial", threads=1)
    x, y = binary.drop(columns="y").to_numpy(), binary["y"].to_numpy()
    yield "Logistic `select`, arrays", partial(logistic, x, y), 6 * fit
    yield "Logistic `select`, file", partial(logistic, "y ~ .", path), 6 * fit + read
    flags = "--response=y", "--family=binomial"
    yield "Logistic `regselect select`", partial(command, "select", path, *flags), 6 * fit + read + start_up
    yield "Logistic `fit`, formula", partial(rs.fit, "y ~ .", binary, family="binomial"), 6 * fit
    if find_spec("sklearn"):
        from regselect.sklearn import SubsetClassifier

        yield "`SubsetClassifier`, fit and predict", lambda: SubsetClassifier(threads=1).fit(x, y).predict(x), 6 * fit

    panel = table.assign(firm=np.arange(len(table)) // 5, year=np.arange(len(table)) % 5)
    yield "`select`, absorbed and clustered", lambda: search("y ~ . | firm + year", panel, cluster="firm").best.cov, fit
    lags = partial(rs.fit, "y ~ lag(y) + lag(x0, 0:2)", panel, unit="firm", time="year")
    yield "`fit` with lags by unit", lags, fit
    yield "`select` with `treatment`", partial(search, "y ~ .", table, treatment="x0"), 4 * fit
    yield "`select`, then `inference`", lambda: search("y ~ .", table).inference(), fit
    saved = rs.fit("y ~ .", table).save(folder / "model.json")
    yield "`load`, then `predict_intervals`", lambda: rs.load(saved).predict_intervals(table), fit
    yield "`regselect predict`", partial(command, "predict", saved, path), read + start_up


def main(data: Path | None) -> None:
    start_up = fastest(python, "-c", "import pandas, numba, scipy.linalg").seconds
    cells: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for n, p in SHAPES:
            for name, call, yardstick in jobs(n, p, Path(folder), start_up):
                if not cells.get(name):
                    call()  # imports and compiles what this call alone needs
                seconds = fastest(call, within=0.2).seconds
                cells.setdefault(name, []).append(f"{duration(seconds)} ({times(seconds / yardstick)})")
    header("Call", *(f"{n:,} × {p}" for n, p in SHAPES))
    for name, timings in cells.items():
        row(name, *timings)

    header("Call", "Time")
    row("Importing pandas, Numba and scipy.linalg", duration(start_up))
    row("`regselect rules`", duration(fastest(python, "-m", "regselect", "rules", "--n=40", "--p=6").seconds))
    for rule in ("sawa", "minimax_regret"):
        sizes = iter(range(40, 10_000))  # a new one each time, so that no cache helps
        seconds = fastest(lambda rule=rule, sizes=sizes: rs.critical_value(rule, n=next(sizes), p=6)).seconds
        row(f"`critical_value`, {rule}", duration(seconds))

"""The hardest problems that the search proves, beside another checkout, and its choice of bounds beside fixed ones.

    python -m benchmarks.records [PART ...] [--data FOLDER] [--beside CHECKOUT] [--cutoff SECONDS]

Each search runs in a process of its own, which is stopped at a cut-off and tells its peak memory.
"""

import argparse
import json
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.problems import design, positive_products, raw_products, real, sparse, spectra
from benchmarks.timing import duration, header, row, times

OWN_CUTOFF = 60.0  # seconds
CRITERIA = {"aic": "AIC", "aicc": "AICc", "schwarz": "Schwarz", "ebic": "`ebic`", None: "every size"}


class Job(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    criterion: str | None  # None for the best model of every size
    max_size: int | None = None

    @property
    def title(self) -> str:
        return f"{self.name}, {CRITERIA[self.criterion]}" + (f", `max_size={self.max_size}`" if self.max_size else "")


class Run(NamedTuple):
    seconds: float
    rss: list[float] | None  # None if it was stopped
    megabytes: float

    def __str__(self) -> str:
        return duration(self.seconds) if self.rss else f"over {duration(self.seconds)}"


def run(job: Job, cutoff: float, checkout: Path | None = None, policy: str | None = None) -> Run:
    """Time a job on one thread, with this regselect or that of another checkout."""
    source = checkout.resolve() / "src" if checkout else Path(rs.__file__).parents[1]
    finished = subprocess.run(
        ["sh", "-c", '"$0" -m benchmarks.one_search; exit', sys.executable],  # a shell, lest it inherit our peak memory
        cwd=Path(__file__).parents[1],
        input=pickle.dumps((job.arguments, job.criterion, job.max_size, cutoff, policy)),
        env=os.environ | {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return Run(*json.loads(finished.stdout))


def require_agreement(*runs: Run) -> None:
    answers = [each.rss for each in runs if each.rss]
    for answer in answers[1:]:
        np.testing.assert_allclose(answer, answers[0], rtol=1e-6)


def real_sets(data: Path | None) -> Iterator[Job]:
    tasks = [("communities", "aic"), ("communities", "schwarz"), ("diabetes64", "aic"), ("kw_automobile", "aic")]
    for name, criterion in tasks if data else []:
        yield Job(name, real(data, name), criterion)


def collinear(data: Path | None) -> Iterator[Job]:
    if data:
        yield Job("fls", real(data, "fls"), None)
        yield Job("diabetes64", real(data, "diabetes64"), "schwarz")
    yield Job("spectra, 48 columns", spectra(48, seed=7), "aic")
    yield Job("spectra with more noise, 56 columns", spectra(56, seed=7, noise=1e-2), "schwarz")
    yield Job("uncentred products, 54 columns", raw_products(9, seed=7), "aic")
    yield Job("products of positive variables, 65 columns", positive_products(10, seed=7), "aic")
    yield Job("ar, 58 columns, 70 rows", design("ar", 58, seed=7, n=70), "schwarz", 58)
    yield Job("eq, 66 columns, 76 rows", design("eq", 66, seed=7, n=76), "aic", 66)


def many_columns(_: Path | None) -> Iterator[Job]:
    for criterion in ("schwarz", "aic"):
        yield Job("products of positive variables, 77 columns", positive_products(11, seed=7), criterion)
    for p in (200, 300):
        yield Job(f"1,000 x {p} independent, five effects", sparse(1000, p, 5, seed=7), "aicc")
    yield Job("ar, 140 columns", design("ar", 140, seed=7), "aic")


def wide(_: Path | None) -> Iterator[Job]:
    yield Job("200 x 1,000, five effects", sparse(200, 1000, 5, seed=7), "ebic", 6)
    yield Job("the same, neighbours correlated 0.5", sparse(200, 1000, 5, seed=7, correlation=0.5), "ebic", 6)
    yield Job("1,000 x 5,000, ten effects", sparse(1000, 5000, 10, seed=7), "ebic", 10)
    x, y = sparse(6000, 5, 3, seed=7)
    levels = np.arange(len(y)) % 2000
    table = pd.DataFrame(x, columns=list("abcde")).assign(g=[f"g{level}" for level in levels], y=y + np.sin(levels))
    yield Job("five numbers and a factor of 2,000 levels", ("y ~ .", table), "aic")


def records(jobs: Iterator[Job], beside: Path | None, cutoff: float) -> None:
    """A speed-up whose rival was stopped is a lower bound, and counts as such in the mean."""
    header("Problem", "Proven in", "Peak memory", *(["The other checkout", "Speed-up"] if beside else []))
    ratios = []
    for job in jobs:
        ours, cells = run(job, OWN_CUTOFF), []
        if beside:
            theirs = run(job, cutoff, beside)
            require_agreement(ours, theirs)
            ratios += [theirs.seconds / ours.seconds] if ours.rss else []
            cells = [theirs, ("" if theirs.rss else "over ") + times(ratios[-1]) if ours.rss else ""]
        row(job.title, ours, f"{ours.megabytes:,.0f} MB", *cells)
    if ratios:
        row("**Geometric mean**", "", "", "", f"**{times(geometric_mean(ratios))}**")


def bounds(data: Path | None) -> None:
    """A fixed policy is stopped once it has plainly lost."""
    header("Problem", "Learned", "Perspective bound always on", "Always off", "Over the better")
    designs = [("iid", 50, None), ("weak", 80, "aic"), ("ar", 110, "aic")]
    jobs = [Job(f"{kind}, {p} columns", design(kind, p, seed=7), criterion) for kind, p, criterion in designs]
    for job in [*real_sets(data), *collinear(data), *jobs]:
        learned = run(job, OWN_CUTOFF)
        on, off = (run(job, math.ceil(15 * learned.seconds) / 10, policy=name) for name in ("ALWAYS", "NEVER"))
        require_agreement(learned, on, off)
        row(job.title, learned, on, off, f"{learned.seconds / min(on.seconds, off.seconds):.2f}")


TABLES = {"real": real_sets, "collinear": collinear, "many": many_columns, "wide": wide}
PARTS = (*TABLES, "bounds")


def main(data: Path | None, parts: tuple[str, ...] = PARTS, beside: Path | None = None, cutoff: float = 10.0) -> None:
    for part in parts:
        if part == "bounds":
            bounds(data)
        else:
            records(TABLES[part](data), beside, cutoff)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.records", description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder with the real data sets; without it they are left out")
    parser.add_argument("--beside", type=Path, help="another checkout of regselect, to time as well")
    parser.add_argument("--cutoff", type=float, default=10.0, help="the seconds that the other checkout has; 10")
    options = parser.parse_args()
    main(options.data, tuple(options.parts), options.beside, options.cutoff)

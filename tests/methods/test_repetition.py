"""One seed gives one result however the work is run, and stopping keeps what is done."""

import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from benchmarks.problems import design
from regselect.methods import wide
from regselect.methods.progress import ProgressDisplay
from tests.methods.test_average_families import DATA

X, Y = design("eq", 22, seed=0, n=70)
CALLS = {
    "sum": partial(rs.average, X, Y),
    "sample": partial(rs.average, X[:, :9], Y, draws=2000),
    "bootstrap": partial(rs.bootstrap, X[:, :8], Y, draws=150),
    "simulate": partial(rs.simulate, X[:, :6], X[:, 0], sd=1, draws=3000),
    "simulate by search": partial(rs.simulate, X, X[:, 0], sd=1, draws=20, criterion="schwarz", requires={"x1": "x0"}),
}
OTHER_FAMILIES = {
    "logistic sample": partial(rs.average, "yes ~ a + b + g", DATA, family="binomial", draws=100),
    "Poisson bootstrap": partial(rs.bootstrap, "events ~ a + b | g", DATA, family="poisson", draws=6),
    "gamma simulate": partial(rs.simulate, "cost ~ a + b", DATA, truth="cost ~ a", family="gamma", draws=6),
    "validate": partial(rs.validate, "yes ~ a + b", DATA, family="binomial", folds=3),
}


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("name", CALLS | OTHER_FAMILIES)
def test_one_seed_gives_one_result(name, client):
    call = (CALLS | OTHER_FAMILIES)[name]
    expected = call(seed=5, threads=1).table()
    with ThreadPoolExecutor(3) as pool:
        for options in {"threads": 2, "seed": np.random.default_rng(5)}, {"executor": pool}, {"executor": client}:
            pd.testing.assert_frame_equal(call(**{"seed": 5} | options).table(), expected, check_exact=True)
    assert call(seed=6).table().equals(expected) == (name == "sum")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_keeps_what_is_done(name, threads, monkeypatch, ctrl_c_works):
    shown = []

    def interrupt_once(display, line):
        if "%" in line or "Monte Carlo" in line:
            shown.append(line)
            if len(shown) == 1:
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ProgressDisplay, "show", interrupt_once)
    if name == "sum":  # part of a sum is of no use, so a few models are sampled
        found = rs.average(*design("eq", 28, seed=0, n=70), threads=threads)
        assert not found.exact
    else:
        found = CALLS[name](draws=1_000_000 if name in ("sample", "bootstrap") else 200_000, threads=threads)
        assert 2 <= found.draws < 200_000
    assert "stopped" in found.notes[-1]


@pytest.mark.parametrize("run", [rs.average, rs.bootstrap, rs.simulate, rs.validate])
def test_wide_data_gets_a_capped_answer_that_says_what_is_proven(run, monkeypatch):
    monkeypatch.setattr(wide, "SECONDS", 0.2)
    monkeypatch.setattr("regselect.methods.validate._STEPS", 0)
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 200))
    mean = 2 * x[:, :3].sum(axis=1)
    if run is rs.simulate:
        found = run(x, mean, sd=1, criterion="auto", seed=0)
        assert found.true_terms == ("x0", "x1", "x2")
    else:
        found = run(x, mean + rng.standard_normal(60), seed=0)
    if hasattr(found, "inclusion"):
        assert found.inclusion[:3].min() > 0.9
    words = " ".join(str(found).split())
    assert "up to size" in words
    assert "not proven best" in words

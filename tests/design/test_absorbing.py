"""Absorbed effects give what their indicators give."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.design import Specification, build_design, build_rivals
from regselect.design.absorbing import projection


def panel(seed, n=150):
    """Unbalanced, with singletons, and in as many as three parts that share no level."""
    rng = np.random.default_rng(seed)
    part = rng.integers(1 + seed % 3, size=n)
    data = pd.DataFrame(
        {name: rng.integers(size, size=n) + 100 * part for name, size in (("f", 25), ("t", 5), ("g", 4))}
    )
    data["a"], data["b"] = rng.normal(size=n) + data.f % 7, 1e6 + rng.normal(size=n)
    data["h"], data["w"] = rng.choice(list("pqr"), n), rng.integers(4, size=n) * rng.random(n)
    return data.assign(y=data.a + np.sin(data.f) + data.t % 3 + rng.normal(size=n), f=data.f.map("firm {}".format))


def indicators(data, factors):
    return np.hstack([pd.get_dummies(data.groupby(f.split(":")).ngroup(), dtype=float) for f in factors])


def residuals(x, y, weights=None):
    root = np.sqrt(np.ones(len(y)) if weights is None else weights)[:, None]
    y = y.reshape(len(y), -1)
    return (y - x @ np.linalg.lstsq(x * root, y * root, rcond=1e-11)[0]).squeeze()


FACTORS = [["f"], ["f", "t"], ["t", "f", "g"], ["f", "t:g", "t"]]


@pytest.mark.parametrize("seed", range(24))
def test_rows_rank_leverages_and_predictions_are_those_of_indicators(seed, monkeypatch):
    monkeypatch.setattr(projection, "_SMALL", 500 if seed < 12 else 0)  # factorised, or by conjugate gradients
    data, factors, weighted = panel(seed), FACTORS[seed % 4], seed % 5 < 2
    data.loc[3, "t" if factors[1:] else "f"] = np.nan
    spec = Specification(weights="w" if weighted else None)
    design = build_design(f"y ~ a + b + h + offset(a / 2) | {' + '.join(factors)}", data, spec)
    used = data.drop(3).query("w > 0" if weighted else "w > -1")
    rows, raw, dummies = design.all_rows(), design.absorbed.raw_rows(), indicators(used, factors)
    assert rows.positions.tolist() == used.index.tolist()
    assert_allclose(np.c_[raw.x[:, 0], raw.y, raw.offset], np.c_[used.a, used.y, used.a / 2])

    within = residuals(dummies, np.c_[raw.x - raw.x.mean(axis=0), raw.target], rows.weights)
    assert_allclose(np.c_[rows.x, rows.y], within, atol=1e-9)
    weights = rows.weights if weighted else np.ones(len(used))
    assert_allclose((design.triangle.r.T @ design.triangle.r)[1:, 1:], within.T * weights @ within, atol=1e-7)
    assert design.layout.absorbed_rank == np.linalg.matrix_rank(dummies)
    assert design.absorbed.tss == pytest.approx(weights @ (raw.target - np.average(raw.target, weights=weights)) ** 2)
    scaled = dummies * np.sqrt(weights)[:, None]
    assert_allclose(design.absorbed.leverages(rows.weights), np.diag(scaled @ np.linalg.pinv(scaled, 1e-10)), atol=1e-8)

    coef = np.linalg.lstsq(rows.x[:, :2] * np.sqrt(weights)[:, None], rows.y * np.sqrt(weights))[0]
    (batch,) = design.encoder.only([0, 1]).batches(used[::-1])
    effects = sum(own[codes] for own, codes in zip(design.absorbed.effects([0, 1], coef), batch.codes, strict=True))
    assert_allclose((batch.x @ coef + batch.offset + effects)[::-1], raw.y - rows.y + rows.x[:, :2] @ coef, atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_other_weights_may_empty_levels_and_cut_connections(seed):
    data, factors = panel(seed, 70), FACTORS[seed % 4]
    absorbed = build_design("y ~ a", data, Specification(absorb=factors)).absorbed
    rng = np.random.default_rng(seed)
    weights = rng.poisson(0.8, 70) * np.exp(3 * rng.normal(size=70))
    drawn, dummies = weights > 0, indicators(data, factors)
    expected = residuals(dummies, data.y.to_numpy(), weights)
    assert_allclose(absorbed.partial_out(data.y, weights)[drawn], expected[drawn], atol=1e-7)
    rows = np.flatnonzero(drawn)
    *_, taken = absorbed.among(rows, replace(absorbed.raw_rows(), weights=weights).take(rows))
    effects = sum(own[codes] for own, codes in zip(taken.effects([], np.zeros(0)), absorbed.codes, strict=True))
    assert_allclose((data.y - effects)[drawn], expected[drawn], atol=1e-7)
    assert taken.rank == np.linalg.matrix_rank(dummies[drawn])


@pytest.mark.parametrize("shape", ["chain", "mixed", "mixed with a tail", "three factors"])
def test_large_graphs_converge_however_slowly_they_mix(shape, monkeypatch):
    rng, n_firms = np.random.default_rng(0), 1500
    if shape == "mixed with a tail":
        monkeypatch.setattr(projection, "_MOST_WORK", 0)  # as if it were too large to factorise
    worker = np.repeat(np.arange(2 * n_firms), 4)
    firm = worker // 2 + rng.integers(2, size=len(worker))  # a worker moves only to the next firm
    firm[::4], firm[1::4] = worker[::4] // 2, worker[::4] // 2 + 1
    if shape != "chain":
        mixed = worker < (2400 if shape == "mixed with a tail" else np.inf)
        firm[mixed] = rng.integers(1201, size=mixed.sum())
    year = rng.integers(9, size=len(worker))
    sum_of_effects = np.cos(worker) + firm / 10 + (year if shape == "three factors" else 0)
    noise = np.tile([1.0, -1], len(worker))  # it sums to zero over the two copies of each row
    twice = pd.DataFrame({"worker": worker, "firm": firm, "year": year, "both": sum_of_effects}).loc[
        np.repeat(range(len(worker)), 2)
    ]
    data = twice.assign(y=twice.both + noise, age=twice.year + twice.worker % 5)
    design = build_design(f"y ~ both | worker + firm{' + year + age' if shape == 'three factors' else ''}", data)
    assert_allclose(design.all_rows().y, noise, atol=1e-8)
    assert design.absorbed.explained_terms(design.layout.term_of) == [0]


def test_age_period_and_cohort_have_their_exact_rank_or_a_stated_bound(monkeypatch):
    data = panel(0).assign(born=lambda d: d.t - d.g)
    expected = np.linalg.matrix_rank(indicators(data, ["t", "g", "born"]))
    assert build_design("y ~ a | t + g + born", data).absorbed.rank == expected
    monkeypatch.setattr("regselect.design.absorbing.rank.MAX_DENSE_LEVELS", 0)
    for small in 500, 0:  # found by random probes, which go to each solver in turn
        monkeypatch.setattr(projection, "_SMALL", small)
        absorbed = build_design("y ~ a | t + g + born", data).absorbed
        assert (absorbed.rank, absorbed.rank_is_exact) == (expected, True)
    monkeypatch.setattr("regselect.design.absorbing.rank._MOST_PROBES", 0)
    design = build_design("y ~ a | t + g + born", data)
    assert design.absorbed.rank == expected + 1
    assert "upper bound" in design.notes[-1]


def test_what_the_effects_explain_is_aliased_and_named():
    data = panel(1).assign(size=lambda d: d.groupby("f").a.transform("mean") * 1e5, rest=lambda d: 1e4 * d.t - d.a)
    design = build_design("y ~ size + a + rest | f + t", data)
    assert not design.triangle.r[:, 1].any()
    assert "leave nothing of size to estimate" in design.notes[0]
    assert "rest = -a." in design.notes[-1]
    with pytest.raises(RegselectError, match="explain the response 'size' entirely"):
        build_design("size ~ a | f", data)


def test_the_dot_skips_absorbed_columns_and_dates_can_be_absorbed():
    data = panel(0)[["y", "a", "f", "t"]]
    dated = data.assign(t=pd.Timestamp("2020-01-01") + pd.to_timedelta(data.t, "D"))
    designs = build_design("y ~ . | f + t", data), build_design("y ~ .", dated, Specification(absorb=["f", "t"]))
    assert [design.encoder.formula for design in designs] == ["y ~ a | f + t"] * 2
    assert_allclose(designs[0].all_rows().x, designs[1].all_rows().x, atol=1e-12)
    assert next(designs[1].encoder.batches(dated[:3])).codes[1].tolist() == data.t[:3].tolist()


def test_a_wide_kept_factor_is_absorbed_and_stays_a_term():
    data = panel(2, 400).assign(number=lambda d: pd.factorize(d.f)[0])
    spec = Specification(keep=["C(number)", "h"], absorb_kept=True)
    design = build_design("y ~ a + C(number) + h", data, spec)
    assert (design.terms, design.layout.kept, design.layout.term_of.tolist()) == (
        ("a", "C(number)", "h"),
        (1, 2),
        [0, 2, 2],
    )
    assert_allclose(design.triangle.r, build_design(design.encoder.formula, data).triangle.r, atol=1e-9)
    assert next(design.encoder.batches(data[5:9])).codes[0].tolist() == design.absorbed.codes[0][5:9].tolist()
    assert build_design("y ~ a * C(number) + h", data, spec).absorbed is None


def test_new_rows_need_levels_that_are_known_and_connected():
    data = panel(1)
    encoder = build_design("y ~ a | f + t", data).encoder
    with pytest.raises(RegselectError, match="'f' has the level 'new'"):
        list(encoder.batches(data.assign(f="new")))
    with pytest.raises(RegselectError, match="No chain of rows"):
        list(encoder.batches(data.assign(t=data.t[0])))
    (batch,) = encoder.batches(data[:3].assign(t=[data.t[0], np.nan, data.t[2]]))
    assert (np.isnan(batch.x[:, 0]).tolist(), batch.codes[0][1]) == ([False, True, False], -1)


def test_rivals_share_their_rows_whatever_they_absorb():
    data = panel(0).assign(b=lambda d: d.b.mask(d.index < 5))
    alike, unlike = (build_rivals(["y ~ a | f", second], data) for second in ("y ~ b + a | f", "y ~ b | f + t"))
    assert [design.n_obs for design in alike.designs + unlike.designs] == [145] * 4
    assert [design.absorbed.names for design in unlike.designs] == [("f",), ("f", "t")]
    assert_allclose(alike.designs[0].all_rows().x[:, 0], alike.designs[1].all_rows().x[:, 1])


def test_raw_rows_are_refused_once_changed_or_pickled(monkeypatch, tmp_path):
    monkeypatch.setattr("regselect.design.scanning.passes.COPIED_CELLS", 0)
    panel(0).to_csv(path := tmp_path / "panel.csv", index=False)
    design = build_design("y ~ a | f", path)
    with pytest.raises(RegselectError, match="pickled"):
        pickle.loads(pickle.dumps(design)).absorbed.raw_rows()
    panel(0).assign(a=lambda d: d.a[::-1].to_numpy()).to_csv(path, index=False)
    with pytest.raises(RegselectError, match="changed"):
        design.absorbed.raw_rows()

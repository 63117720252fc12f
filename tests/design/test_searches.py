"""What the design decides holds in the public functions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regselect as rs


@pytest.mark.parametrize("seed", range(6))
def test_a_search_with_absorbed_effects_equals_one_that_keeps_their_indicators(seed):
    rng, n = np.random.default_rng(seed), 160
    part = rng.integers(1 + seed % 2, size=n)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    data = data.assign(
        f=rng.integers(22, size=n) + 99 * part, t=rng.integers(4, size=n) + 9 * part, w=rng.random(n) + 1
    )
    data = data.assign(g=rng.choice(list("pqr"), n), size=data.f % 5, y=data.a + np.sin(data.f) + rng.normal(size=n))
    data.loc[0, "f"] = -1
    right, options = "a * b + c + g + size", {"criterion": "aicc", "top": 5, "weights": "w" if seed > 2 else None}
    absorbed = rs.select(f"y ~ {right} | f + t", data, **options)
    kept = rs.select(f"y ~ {right} + C(f) + C(t)", data, keep=["C(f)", "C(t)"], **options)
    for ours, theirs in zip(absorbed.models, kept.models, strict=True):
        assert (ours.terms, ours.n_coefs) == (theirs.terms[:-2], theirs.n_coefs)
        assert ours.score() == pytest.approx(theirs.score(), abs=1e-8)
        assert_allclose(ours.std_errors, theirs.std_errors[ours.coef.index])
        assert_allclose(ours.predict(data[:9]), theirs.predict(data[:9]))


def test_rounding_to_single_precision_is_never_selected():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        read, math = rng.normal(50, 10, (2, 200))
        columns = {"read": read, "math": math, "avg": (read + math) / 2, "y": read + 2 * math + rng.normal(size=200)}
        best = rs.select("y ~ .", pd.DataFrame(columns, dtype="float32"), criterion="aic").best
        assert best.n_coefs == 3
        assert best.coef.abs().max() < 10


@pytest.mark.parametrize("group", ["g", "k"])
def test_a_column_may_be_both_absorbed_and_in_terms(mixed, group):
    data = mixed.assign(g=mixed.a, k=pd.factorize(mixed.a)[0])
    data["y"] += 3 * data.x * data.k
    absorbed = rs.select(f"y ~ x * {group} + z | {group}", data, criterion="aic").best
    kept = rs.select(f"y ~ x * {group} + z + C({group})", data, criterion="aic", keep=f"C({group})").best
    assert f"x:{group}" in absorbed.terms
    assert absorbed.score() == pytest.approx(kept.score())
    assert_allclose(rs.fit(absorbed.formula, data).predict(data), kept.predict(data))

"""The Wald criterion, against its definition."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from tests.inference.panel import panel


def candidates(seed):
    rng, data = np.random.default_rng(seed), panel(seed)
    noise = {name: rng.standard_normal(len(data)) + data.y / 25 for name in "cde"}
    return data.assign(**noise, g=rng.choice(list("uvw"), len(data)), high=(data.y > 0) * 1)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + c + d + e + g", {"vcov": "hc1"}),
        ("y ~ a + b + c + d + e + g - 1", {"vcov": "hc3", "weights": "w", "keep": "g"}),
        ("y ~ a + b + c + d + e + g | firm + year", {"cluster": "firm", "keep": "d"}),
        ("high ~ a + b + c + d + e + g", {"cluster": "firm", "family": "binomial"}),
    ],
)
def test_the_search_ranks_by_the_definition(formula, options):
    data, kept = candidates(1), options.get("keep", "")
    full = rs.fit(formula, data, **{name: value for name, value in options.items() if name != "keep"})
    scores = {}
    for left_out in (terms for size in range(7) for terms in combinations("abcdeg", size) if kept not in terms):
        names = [name for name in full.coef.index if name[0] in left_out]
        wald = full.coef[names] @ np.linalg.solve(full.cov.loc[names, names], full.coef[names])
        hotelling = (40 - len(names) - 2) / 39 if "cluster" in options else 1
        scores[tuple(t for t in "abcdeg" if t not in left_out)] = wald * hotelling + 2 * (full.n_coefs - len(names))
    found = rs.select(formula, data, **options)
    assert (found.criterion, found.proven) == ("wald", True)
    assert [model.terms for model in found.models] == sorted(scores, key=scores.get)[:10]
    assert [model.score() for model in found.models] == approx(sorted(scores.values())[:10])
    assert found.lower_bound == approx(found.best.score())
    for search in rs.stepwise, rs.best_subsets:
        best = search(formula, data, **options).best
        again = rs.fit(best.formula, data, family=options.get("family"), weights=options.get("weights"))
        assert (best.score(), best.deviance) == approx((scores[best.terms], again.deviance))


def test_with_the_usual_covariance_it_ranks_as_cp_does_even_with_aliases():
    data = candidates(2).assign(f=lambda data: data.c - 2 * data.d)
    wald, cp = (rs.select("y ~ a + b + c + d + e + f + g", data, criterion=name) for name in ("wald", "cp"))
    assert [model.terms for model in wald.models] == [model.terms for model in cp.models]
    assert np.ptp([model.score() - model.score("cp") for model in wald.models]) < 1e-8


def test_other_criteria_have_their_own_winners_beside_it():
    data = candidates(3)
    found = rs.select("y ~ a + b + c + d + e", data, cluster="firm", criterion="all")
    assert next(iter(found.winners)) == "wald"
    for name in "aic", "schwarz", "sawa":
        assert found.winners[name] == rs.select("y ~ a + b + c + d + e", data, criterion=name).best


def test_placebos_are_kept_at_about_the_printed_level():
    rng, kept = np.random.default_rng(0), {"wald": [], "aic": []}
    unit, time = np.divmod(np.arange(48 * 20), 20)
    for _ in range(30):
        walks = rng.standard_normal((6, 48, 20)).cumsum(axis=2).reshape(6, -1)
        data = pd.DataFrame(dict(zip("yabcde", walks, strict=True), unit=unit, time=time))
        for name, shares in kept.items():
            found = rs.select("y ~ . | unit + time", data, cluster="unit", criterion=name, top=1)
            shares.append(len(found.best.terms) / 5)
    assert np.mean(kept["wald"]) < 0.25 < 0.45 < np.mean(kept["aic"])


def test_with_too_few_clusters_auto_says_what_it_assumes_and_wald_is_refused():
    data = candidates(4).assign(few=lambda data: data.firm % 6)
    found = rs.select("y ~ a + b + c + d + e", data, cluster="few")
    assert found.criterion == "sawa"
    assert any("assumes independent errors" in note for note in found.notes)
    with pytest.raises(rs.RegselectError, match="need at least 8 clusters, and there are 6"):
        rs.select("y ~ a + b + c + d + e", data, cluster="few", criterion="wald")
    with pytest.raises(rs.RegselectError, match="singular"):
        rs.select("y ~ a + C(region)", data.assign(region=data.firm.clip(upper=3)), cluster="firm", criterion="wald")


def test_a_kept_level_with_only_zeros_does_not_stand_in_its_way():
    data = candidates(5).assign(count=lambda data: data["count"] * (data.year > 2000))
    options = {"family": "poisson", "vcov": "hc1"}
    kept = rs.select("count ~ a + b + c + C(year)", data, keep="C(year)", **options)
    absorbed = rs.select("count ~ a + b + c | year", data, **options)
    assert (kept.criterion, kept.best.score()) == ("wald", approx(absorbed.best.score()))

"""Data at the edges of what doubles can tell apart, through the public calls."""

import math

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from benchmarks.problems import design
from regselect.criteria import resolve
from regselect.linear.explorer import LinearExplorer
from regselect.search.bounds import LowerBound
from regselect.search.goals import Ranking
from tests.search.brute import Case
from tests.search.test_bounds import near_copies


@pytest.mark.parametrize("order", ["start + duration + end", "start + end + duration", "duration + end + start"])
def test_an_alias_is_found_in_any_order(order):
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + 1e3 * rng.standard_normal(60), rng.exponential(size=60)
    table = pd.DataFrame({"start": start, "duration": duration, "end": start + duration})
    table["y"] = 1e7 * (table["end"] - start - duration) + duration  # only rounding could explain the first part
    found = rs.best_subsets(f"y ~ {order}", table)
    assert max(model.n_coefs for model in found.models) == 3
    assert any(note.startswith("Aliased") for note in found.notes)


@pytest.mark.parametrize("noise", [1e-9, 1e-10, 1e-11])
def test_nearly_perfect_fits_are_ranked_and_not_tied(noise):
    rng = np.random.default_rng(0)
    for _ in range(8):
        x = rng.standard_normal((60, 10))
        y = x[:, :3].sum(axis=1) + noise * rng.standard_normal(60)
        many = rs.select(x, y, criterion="aic", top=100)
        scores = [model.score("aic") for model in many.models]
        assert scores == sorted(scores)
        assert rs.select(x, y, criterion="aic", top=1).best.terms == many.best.terms


@pytest.mark.parametrize("scale", [1e-130, 1e80, 1e140])
def test_the_units_of_the_response_do_not_matter(scale):
    x, y = design("ar", 30, seed=0, n=100)
    assert [m.terms for m in rs.select(x, scale * y).models] == [m.terms for m in rs.select(x, y).models]


def test_a_near_copy_beside_a_tight_fit_does_not_blunt_the_bounds():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 40))
    x[:, 39] = x[:, 38] + 1e-7 * x[:, 39]
    case = Case.plain(x, x[:, :10].sum(axis=1) + 1e-7 * rng.standard_normal(200))
    problem = case.problem()
    explorer = LinearExplorer(Ranking(problem, [resolve("aic")], case.sample(problem), 1, (0, None)))
    assert any(explorer.run(0).done for _ in range(50))


def test_a_walk_never_counts_more_columns_than_there_is_rank():
    rng = np.random.default_rng(0)
    year = rng.integers(2000, 2020, 300)
    x = np.column_stack([year[:, None] ** np.arange(1.0, 5), np.eye(20)[year - 2000], np.eye(5)[(year - 2000) // 4]])
    problem = Case.plain(x, rng.standard_normal(300)).problem()
    walk = problem.walk()
    for term in rng.integers(len(problem.free), size=3000):
        walk.flip(term)
        assert walk.position.ranks.max() <= problem.max_rank


def test_a_walk_sheds_the_errors_of_an_ill_conditioned_past():
    x, y = near_copies(0, gap=3e-9)
    case = Case.plain(x, y)
    walk = case.problem().walk()
    for term in [*range(12), *range(6, 12)]:
        walk.flip(term)
    fewer = [case.fit(tuple(j for j in range(6) if j != term)).deviance for term in range(6)]
    assert walk.moves()[0][:6] == pytest.approx(fewer, rel=1e-10)


def test_the_bound_skips_sizes_at_which_a_criterion_is_undefined():
    case = Case.plain(*design("ar", 12, seed=0, n=60))
    problem, even = case.problem(), resolve(lambda rss, k: 60 * math.log(rss) + 3 * k if k % 2 == 0 else math.inf)
    goal = Ranking(problem, [even], case.sample(problem), 1, (0, None))
    assert LowerBound(goal).given(LinearExplorer(goal).waiting) == pytest.approx(
        60 * math.log(problem.full_deviance) + 6
    )

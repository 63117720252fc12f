"""Relations that hold to single precision are aliases, and nothing else is."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regselect.qr import Triangle
from regselect.qr.aliasing import echelon
from regselect.qr.rounding import impose, make_exact


def stored(x, seed=0):
    """The rows in single precision, their triangle once it is made exact, and the relations."""
    x = x.astype(np.float32).astype(float)
    triangle = Triangle.of(x, np.random.default_rng(seed).normal(size=len(x)))
    return x, *make_exact(triangle, np.finfo(np.float32).eps * np.linalg.norm(x, axis=0))


def rank(triangle, columns, intercept=True):
    picks = [0] * intercept + [column + 1 for column in columns]
    return len(echelon(triangle.r[:, picks], triangle.units(intercept)[picks])[1])


@pytest.mark.parametrize("seed", range(12))
def test_every_subset_has_the_rank_that_it_had_before_rounding(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(50, 10, (3, rng.choice([15, 200, 5000]))) + rng.normal(size=(3, 1))
    derived = [(a + b) / 2, (a + b) / 2, a + b, (a + b + c) / 3, a - c, 1.8 * a + 32]
    exact = np.column_stack([a, b, c, *(derived[at] for at in rng.choice(6, 3, replace=False))])[:, rng.permutation(6)]
    x, triangle, relations = stored(exact)
    before = Triangle.of(exact, a)
    for columns in (subset for size in (2, 3, 4, 6) for subset in combinations(range(6), size)):
        assert rank(triangle, columns) == rank(before, columns), columns
    imposed = impose(relations, x.copy())
    assert_allclose(imposed, x, atol=1e-4)
    assert rank(Triangle.of(imposed, a), range(6)) == 4


def test_a_standardised_total_is_aliased_with_the_total_alone():
    a, b = np.random.default_rng(0).normal(50, 10, (2, 200))
    _, triangle, _ = stored(np.c_[a, b, a + b, (a + b - np.mean(a + b)) / np.std(a + b)])
    assert [rank(triangle, columns) for columns in ([2, 3], [0, 1, 3], [0, 1, 2, 3])] == [2, 3, 3]


def test_a_mean_of_many_columns_accumulated_in_single_precision():
    items = np.random.default_rng(0).normal(size=(300, 40)).astype(np.float32)
    _, triangle, (relation,) = stored(np.c_[items, np.cumsum(items, axis=1)[:, -1] / np.float32(40)])
    assert (relation.weights.tolist(), relation.constant) == ([1 / 40] * 40, 0)
    assert rank(triangle, range(41), intercept=False) == 40


def test_a_short_relation_is_found_among_more_columns_than_rows():
    x = np.random.default_rng(0).normal(50, 10, size=(40, 90))
    _, triangle, (relation,) = stored(np.c_[x, (x[:, 3] + x[:, 70]) / 2])
    assert (relation.others.tolist(), rank(triangle, [3, 70, 90])) == ([3, 70], 3)


@pytest.mark.parametrize("seed", range(10))
def test_close_columns_and_large_means_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rng.choice([12, 1000]), 8))
    honest = np.c_[
        z[:, :4], z[:, 0] + 1e-5 * z[:, 4], 1e5 + z[:, 5], 1e-20 * z[:, 6], z[:, 1] + z[:, 2] + 1e-4 * z[:, 7]
    ]
    assert stored(honest)[2] == []

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from regselect.qr import Reduction, Triangle


def gram(x, y, weights):
    rows = np.column_stack([np.ones(len(y)), x, y])
    return rows.T @ (rows * weights[:, None])


@pytest.mark.parametrize("shape", [(1, 3), (3, 8), (10, 8), (50, 0), (2048, 5), (2049, 5), (5000, 12), (300, 250)])
@pytest.mark.parametrize("order", "CF")
def test_factor_is_the_triangular_root_of_the_cross_products(shape, order):
    rng = np.random.default_rng(0)
    x, y, weights = np.asarray(rng.normal(3, 1, shape), order=order), rng.normal(size=shape[0]), rng.random(shape[0])
    before = x.copy()
    factor = Triangle.of(x, y, weights)
    assert factor.r.shape == (min(shape[0], shape[1] + 2), shape[1] + 2)
    assert not np.tril(factor.r, -1).any()
    assert_allclose(factor.r.T @ factor.r, gram(x, y, weights), atol=1e-9)
    assert (factor.n_obs, factor.log_weights) == (shape[0], pytest.approx(np.log(weights).sum()))
    assert (x == before).all()


@pytest.mark.parametrize("seed", range(10))
def test_reductions_of_any_split_join_to_that_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    x, y, weights = rng.normal(size=(40, 6)), rng.normal(size=40), rng.random(40)
    joined = continued = Reduction.empty(6)
    for rows in np.split(np.arange(40), np.sort(rng.integers(0, 41, size=5))):
        joined = joined.joined(Reduction.empty(6).with_rows(x[rows], y[rows], weights[rows]))
        continued = continued.with_rows(x[rows], y[rows], weights[rows])
    for r in Triangle.finish(joined).r, Triangle.finish(continued).r:
        assert_allclose(r.T @ r, gram(x, y, weights), atol=1e-11)


def test_columns_can_be_reordered_and_added_as_zeros():
    rng = np.random.default_rng(0)
    x, y = rng.normal(5, 1, size=(20, 3)), rng.normal(size=20)
    r = Triangle.finish(Reduction.empty(3).with_rows(x, y).take([2, -1, 0])).r
    assert_allclose(r.T @ r, gram(np.column_stack([x[:, 2], np.zeros(20), x[:, 0]]), y, np.ones(20)), atol=1e-11)


def test_a_huge_mean_costs_no_digits_even_across_chunks():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 100, size=(600, 3)).astype(float), rng.integers(0, 100, size=600).astype(float)
    first, second = (Reduction.empty(3).with_rows(x[r] + 1e13, y[r] + 1e13) for r in (slice(0, 7), slice(7, None)))
    far, near = Triangle.finish(first.joined(second)), Triangle.of(x, y)
    assert_allclose(np.abs(far.r[1:]), np.abs(near.r[1:]), rtol=1e-11)


def test_blas_threads_are_left_as_they_were():
    rng = np.random.default_rng(0)
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        Triangle.of(rng.normal(size=(3000, 10)), rng.normal(size=3000))
        assert threadpool_info() == before

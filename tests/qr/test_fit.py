import numpy as np
import pytest
from numpy.testing import assert_allclose

from regselect.layout import Layout
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.qr.aliasing import relations


def least_squares(triangle, columns, intercept):
    width = triangle.r.shape[1] - 2
    return LeastSquares(triangle, Layout(np.arange(width), width, intercept)).fit(columns, intercept)


def independent_columns(x):
    chosen = []
    for column in range(x.shape[1]):
        if np.linalg.matrix_rank(x[:, [*chosen, column]], tol=1e-8) > len(chosen):
            chosen.append(column)
    return chosen


@pytest.mark.parametrize("seed", range(40))
def test_fit_agrees_with_least_squares_on_the_rows(seed):
    rng = np.random.default_rng(seed)
    n, intercept = rng.choice([4, 9, 30]), bool(seed % 2)
    x, y, weights = rng.normal(size=(n, 9)), rng.normal(size=n), rng.random(n) + 0.1
    for column in rng.choice(9, size=seed % 4):
        x[:, column] = x[:, :column] @ rng.integers(-1, 2, size=column) + rng.integers(2)
    scales = 10.0 ** rng.integers(-8, 9, size=9)
    columns = np.flatnonzero(rng.random(9) < 0.8)
    fit = least_squares(Triangle.of(x * scales, y, weights), columns, intercept)

    root = np.sqrt(weights)
    regressors = np.column_stack([np.ones((n, int(intercept))), x[:, columns]]) * root[:, None]
    chosen = independent_columns(regressors)
    assert fit.columns.tolist() == [columns[at - intercept] for at in chosen[intercept:]]
    regressors = regressors[:, chosen]
    inverse, units = np.linalg.pinv(regressors), np.r_[[1] * intercept, scales[fit.columns]]
    beta = inverse @ (y * root)
    assert_allclose(fit.beta * units, beta, atol=1e-8)
    assert fit.deviance == pytest.approx(np.square(y * root - regressors @ beta).sum(), abs=1e-10)
    assert_allclose(fit.unscaled_covariance * np.outer(units, units), inverse @ inverse.T, rtol=1e-6, atol=1e-8)
    assert_allclose(fit.leverage(x * scales, weights), np.diag(regressors @ inverse), atol=1e-9)
    assert_allclose(fit.linear_predictor(x * scales) * root, regressors @ beta, atol=1e-9)
    assert fit.centred == (np.linalg.matrix_rank(np.column_stack([regressors, root]), tol=1e-8) == fit.rank)
    mean = np.average(y, weights=weights) * fit.centred
    assert fit.null_deviance == pytest.approx(weights @ (y - mean) ** 2)


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("longley", 10),
        ("filip", 7),
        ("wampler1", 8),
        ("wampler2", 11),
        ("wampler3", 8),
        ("wampler4", 7),
        ("wampler5", 5),
    ],
)
def test_nist_certified_values(read_data, name, digits):
    data, certified = read_data(name).to_numpy(float), read_data(f"{name}_certified")
    values = {quantity: rows.value.to_numpy(float) for quantity, rows in certified.groupby("quantity")}
    fit = least_squares(Triangle.of(data[:, 1:], data[:, 0]), np.arange(data.shape[1] - 1), intercept=True)
    assert fit.rank == data.shape[1]
    assert_allclose(fit.beta, values["coef"], rtol=10.0**-digits)
    assert_allclose(fit.deviance, values["rss"][0], rtol=10.0**-digits)
    errors = np.sqrt(fit.unscaled_covariance.diagonal() * fit.deviance / (len(data) - fit.rank))
    assert_allclose(errors, values["std_error"], rtol=10.0**-digits)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize(("noise", "rank"), [(1e-12, 3), (1e-8, 4)])
def test_the_aliasing_tolerance_does_not_depend_on_units(scale, noise, rank):
    a, b, error, y = np.random.default_rng(0).normal(size=(4, 50))
    triangle = Triangle.of(np.column_stack([a, b, scale * (a + b + noise * error)]), y)
    assert least_squares(triangle, np.arange(3), intercept=True).rank == rank
    assert len(relations(triangle, intercept=True)) == 4 - rank


def test_running_out_of_rows_is_not_a_relation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 20))
    x[:, 2] = 3 * x[:, 0] + 7
    (relation,) = relations(Triangle.of(x, rng.normal(size=6)), intercept=True)
    assert (relation.column, relation.others.tolist()) == (2, [0])
    assert (relation.weights[0], relation.constant) == pytest.approx((3, 7))

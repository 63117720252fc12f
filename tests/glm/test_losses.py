"""The losses, and the facts about their shapes that the bounds rest on."""

import numpy as np
import pytest

from regselect.glm.kernels.losses import CLOGLOG, EXPONENTIAL, FALL, LOGISTIC, LOSS, PROBIT, RISE, SLOPE, WEIGHT
from regselect.glm.response import Response
from tests.glm.brute import binomial_parts

ROWS = [(LOGISTIC, 1, 0), (LOGISTIC, 2, 5), (EXPONENTIAL, 0, 1), (EXPONENTIAL, 3, 3)]
ROWS += [(kind, a, 1 - a) for kind in (PROBIT, CLOGLOG) for a in (0, 1)]


def expansion(kind, a, b, t):
    return Response.of(kind, np.full(len(t), a), np.full(len(t), b), np.zeros(len(t))).expand(t)[1]


@pytest.mark.parametrize(("kind", "link"), [(LOGISTIC, "logit"), (PROBIT, "probit"), (CLOGLOG, "cloglog")])
def test_binomial_losses_keep_their_digits_in_both_tails(kind, link):
    t = np.linspace(-30, 30, 601)
    log_success, log_failure = binomial_parts(link, t)[:2]
    np.testing.assert_allclose(expansion(kind, 1, 0, t)[LOSS], -log_success, rtol=1e-12, atol=2e-16 * (kind == CLOGLOG))
    np.testing.assert_allclose(expansion(kind, 0, 1, t)[LOSS], -log_failure, rtol=1e-12)


@pytest.mark.parametrize(("kind", "a", "b"), ROWS)
def test_slopes_and_weights_are_derivatives_and_weights_have_one_peak(kind, a, b):
    t = np.linspace(-12, 4, 401)
    below, here, above = (expansion(kind, a, b, t + shift) for shift in (-1e-5, 0, 1e-5))
    for row in (LOSS, SLOPE):
        np.testing.assert_allclose((above[row] - below[row]) / 2e-5, here[row + 1], rtol=1e-6, atol=1e-9)
    assert (np.diff(here[WEIGHT][: here[WEIGHT].argmax() + 1]) >= 0).all()
    assert (np.diff(here[WEIGHT][here[WEIGHT].argmax() :]) <= 0).all()


@pytest.mark.parametrize(("kind", "a", "b"), ROWS)
def test_the_line_of_a_dual_point_lies_under_the_loss(kind, a, b):
    t, eta = np.linspace(-6, 2.5, 35), np.linspace(-25, 25, 2001)
    rows, losses = expansion(kind, a, b, t), expansion(kind, a, b, eta)[LOSS]
    for change in np.linspace(-4, 4, 81):
        up, down = rows[RISE] * change, rows[FALL] * change
        strain = np.maximum(up, -down)
        skew, square = (up - down, up * up - up * down + down * down) if kind <= EXPONENTIAL else (strain, strain**2)
        gap = rows[WEIGHT] * change**2 * (1 / 2 + skew / 6 + square / 12 + strain**3 / 4)
        lines = rows[LOSS] - gap + (rows[SLOPE] + rows[WEIGHT] * change) * (eta[:, None] - t)
        assert (lines <= losses[:, None] + 1e-12)[:, strain <= 1].all()

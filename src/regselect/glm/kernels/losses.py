"""The four convex losses to which every family reduces. A row has amounts a and b, and a linear predictor t.

    LOGISTIC      a log(1 + exp(−t)) + b log(1 + exp(t))
    EXPONENTIAL   b (exp(t) − 1 − t) if a = b, and b exp(t) if a = 0
    PROBIT        −a log Φ(t) − b log Φ(−t), where a or b is zero
    CLOGLOG       −a log(1 − exp(−exp(t))) + b exp(t), where a or b is zero

None is ever negative. A row's expansion at t is its loss, slope and weight (the second derivative), and two rates:
the slope predicted at t + Δ is one that the loss can have, as long as RISE × Δ and −FALL × Δ are at most 1.
"""

import math

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.compiling.simd import View, fill, n_packs, numbers, packs, total
from regselect.glm.kernels.elementary import exponentials, log1p, scaled_normal_tail
from regselect.glm.kernels.inlining import elementwise, vectorised

LOGISTIC, EXPONENTIAL, PROBIT, CLOGLOG = range(4)
A, B, OFFSET = range(3)  # the rows of a response
AT, LOSS, SLOPE, WEIGHT, RISE, FALL = range(6)  # the rows of an expansion
EXPANSION_ROWS = 6

_Expansion = tuple[float, float, float, float, float]


@elementwise
def _store(out: View, i: int, expansion: _Expansion) -> None:
    out[LOSS, i], out[SLOPE, i], out[WEIGHT, i], out[RISE, i], out[FALL, i] = expansion


@elementwise
def _logistic(a: float, b: float, t: float, odds: float, log_total: float) -> _Expansion:
    """`odds` is exp(−|t|), and `log_total` is log(1 + odds)."""
    likelier = 1 / (1 + odds)
    mean, complement = (likelier, odds * likelier) if t > 0 else (odds * likelier, likelier)
    loss = (a + b) * log_total + (b if t > 0 else a) * abs(t)
    return loss, b * mean - a * complement, (a + b) * mean * complement, mean, complement


@elementwise
def _exponential(a: float, b: float, t: float) -> _Expansion:
    mean, excess = exponentials(t)
    return b * (excess - t if a > 0 else mean), b * (excess if a > 0 else mean), b * mean, 0.0, 1.0


@elementwise
def _probit(a: float, b: float, t: float, scaled_tail: float, bell: float) -> _Expansion:
    """`bell` is exp(−t²/2), and `scaled_tail` is Φ(−|t|) over it."""
    margin = t if a > 0 else -t
    tail = bell * scaled_tail
    reciprocal = 1 / (1 - tail if margin > 0 else scaled_tail)
    loss = log1p(tail * reciprocal if margin > 0 else reciprocal - 1) + (0.0 if margin > 0 else t * t / 2)
    hazard = (bell if margin > 0 else 1.0) * reciprocal * (1 / math.sqrt(2 * math.pi))
    rate = hazard + margin
    return (a + b) * loss, (b - a) * hazard, (a + b) * hazard * rate, rate if a > 0 else 0.0, 0.0 if a > 0 else rate


@elementwise
def _cloglog(a: float, b: float, t: float) -> _Expansion:
    mean = exponentials(t)[0]
    odds = 1 / exponentials(mean)[1]  # of a failure
    hazard = mean * odds if mean < 500 else 0.0
    rate = mean - 1 + hazard if mean > 1e-3 else mean * (1 / 2 + mean * (1 / 12 - mean * mean / 720))
    loss = log1p(odds) if t > -500 else -t
    return a * loss + b * mean, b * mean - a * hazard, a * hazard * rate + b * mean, rate if a > 0 else 0.0, 1.0


@vectorised
def _expand(kind: int, response: View, out: View, start: int, n_blocks: int) -> None:
    """Expand whole blocks of 32 rows, so that no loop needs code for a remainder."""
    a, b, t, stop = response[A], response[B], out[AT], start + 32 * n_blocks
    if kind == LOGISTIC:
        for i in range(start, stop):  # short loops let the processor work on several rows at once
            out[SLOPE, i] = exponentials(-abs(t[i]))[0]
        for i in range(start, stop):
            out[LOSS, i] = log1p(out[SLOPE, i])
        for i in range(start, stop):
            _store(out, i, _logistic(a[i], b[i], t[i], out[SLOPE, i], out[LOSS, i]))
    elif kind == EXPONENTIAL:
        for i in range(start, stop):
            _store(out, i, _exponential(a[i], b[i], t[i]))
    elif kind == PROBIT:
        for i in range(start, stop):
            out[LOSS, i] = scaled_normal_tail(abs(t[i]))
        for i in range(start, stop):
            out[SLOPE, i] = exponentials(-t[i] * t[i] / 2)[0]
        for i in range(start, stop):
            _store(out, i, _probit(a[i], b[i], t[i], out[LOSS, i], out[SLOPE, i]))
    else:
        for i in range(start, stop):
            _store(out, i, _cloglog(a[i], b[i], t[i]))


@kernel
def expand(kind: int, response: View, out: View, n: int) -> float:
    """Expand n rows at the predictors in `out[AT]`, and return their total loss."""
    for start in range(0, n, 512):  # which stay in the cache between loops
        _expand(kind, response, out, start, min(n - start, 512) // 32)
    losses = fill(0.0)
    for p in range(n_packs(n)):
        losses += packs(out)[LOSS, p]
    return total(losses)


@entry
def expand_rows(kind: int, response: np.ndarray, out: np.ndarray) -> float:
    """`expand`, for Python."""
    return expand(kind, numbers(response), numbers(out), out.shape[1])

"""exp, log and the normal tail without a branch or a call, so that the compiler vectorises loops that use them."""

import math
from typing import Any

import numpy as np
from scipy.special import erfcx

from regselect.glm.kernels.inlining import elementwise

LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # whole multiples of the first are exact
LARGEST_EXPONENT = 600.0  # leaves room to multiply and to sum
_SHIFT = 2.0**52  # from here to twice this, a double's last bits are the integer that it holds

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, 0, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))


def _scaled_tail(u: Any) -> Any:
    """(z + 4) exp(z²/2) Φ(−z), which is smooth in u = (z − 4)/(z + 4) on all of [−1, 1]."""
    z = 4 * (1 + u) / (1 - u)
    return (z + 4) * erfcx(z / math.sqrt(2)) / 2


_TAIL_SERIES = tuple(np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(_scaled_tail, 23))[::-1])


@elementwise
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule in x², for the odd and the even powers side by side. The highest power comes first."""
    square, odd = x * x, len(coefficients) % 2
    high, low = 0.0, odd * coefficients[0]
    for pair in range(len(coefficients) // 2):
        high = high * square + coefficients[odd + 2 * pair]
        low = low * square + coefficients[odd + 2 * pair + 1]
    return high * x + low


@elementwise
def _power_of_two(k: float) -> float:
    return np.int64(np.float64(k + (1023 + _SHIFT)).view(np.int64) << 52).view(np.float64)


@elementwise
def exponentials(x: float) -> tuple[float, float]:
    """exp(x) and exp(x) − 1, with x held within ±LARGEST_EXPONENT."""
    x = x if x < LARGEST_EXPONENT else LARGEST_EXPONENT
    x = x if x > -LARGEST_EXPONENT else -LARGEST_EXPONENT
    k = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - k * LOG_2_HIGH - k * LOG_2_LOW
    scale = _power_of_two(k)
    growth = scale * rest * _polynomial(_EXP_SERIES, rest)
    return scale + growth, (scale - 1) + growth


@elementwise
def log1p(x: float) -> float:
    """log(1 + x), for x ≥ 0."""
    exponent = np.float64((1 + x) * math.sqrt(2)).view(np.uint64) >> np.uint64(52)
    k = np.uint64(exponent | np.float64(_SHIFT).view(np.uint64)).view(np.float64) - (1023 + _SHIFT)
    scale = _power_of_two(-k)
    rest = x * scale + (scale - 1)
    ratio = rest / (2 + rest)
    return k * math.log(2) + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@elementwise
def scaled_normal_tail(z: float) -> float:
    """exp(z²/2) Φ(−z), for z ≥ 0."""
    reciprocal = 1 / (z + 4)
    u = (z - 4) * reciprocal  # in two halves, as the compiler unrolls only short loops
    return reciprocal * (_polynomial(_TAIL_SERIES[:12], u) * u**12 + _polynomial(_TAIL_SERIES[12:], u))

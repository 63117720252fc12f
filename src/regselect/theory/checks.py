"""The ranges of the theory's arguments."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regselect.criteria.base import Values
from regselect.errors import RegselectError, option_name
from regselect.limits import MAX_THEORY_COUNT


def count(name: str, value: object, least: int) -> int:
    """A whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 or value < least:
        raise RegselectError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if not value <= MAX_THEORY_COUNT:
        raise RegselectError(f"{name} must be at most {MAX_THEORY_COUNT:,}: past that, rounding swamps the result.")
    return int(float(value))


def numbers(name: str, values: ArrayLike) -> np.ndarray:
    """An array of floats with none missing."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise RegselectError(f"{name} must be numeric, but: {error}.") from error
    if np.isnan(array).any():
        raise RegselectError(f"{name} must not be missing (NaN).")
    return array


def finite(name: str, values: ArrayLike) -> np.ndarray:
    """An array of finite floats."""
    array = numbers(name, values)
    if np.isinf(array).any():
        raise RegselectError(f"{name} must be finite.")
    return array


def at_least(name: str, values: ArrayLike, least: float) -> np.ndarray:
    """An array of finite floats from `least` up."""
    array = finite(name, values)
    if (array < least).any():
        raise RegselectError(f"{name} must be at least {least}, not {array.min():g}.")
    return array


def nonnegative(name: str, value: ArrayLike) -> float:
    """One finite number from 0 up."""
    array = at_least(name, value, 0)
    if array.ndim:
        raise RegselectError(f"{name} must be one number, not an array of shape {array.shape}.")
    return float(array)


def positive(name: str, value: ArrayLike) -> float:
    """One finite number above 0."""
    array = finite(name, value)
    if (array <= 0).any():
        raise RegselectError(f"{name} must be above 0, not {array.min():g}.")
    return nonnegative(name, array)


def probabilities(values: ArrayLike) -> np.ndarray:
    """An array of floats from 0 to 1."""
    array = at_least("A probability", values, 0)
    if (array > 1).any():
        raise RegselectError(f"A probability must be at most 1, not {array.max():g}.")
    return array


def plain(values: np.ndarray) -> Values:
    """A float for an array with no axes, so that a number in gives a number out."""
    return values if np.ndim(values) else float(values)


def spare_rows(n: int, k: int, least: int, purpose: str) -> None:
    """Refuse an n − k under the `least` that `purpose` needs."""
    if n - k < least:
        raise RegselectError(f"With {k} coefficients, {purpose} needs n of at least {k + least}, not {n}.")


def sizes(n: object, k: object, least: int, purpose: str) -> tuple[int, int]:
    """The rows and coefficients of a model that leaves at least `least` rows to spare."""
    n, k = count("n", n, 1), count("k", k, 0)
    spare_rows(n, k, least, purpose)
    return n, k


def nested_sizes(n: object, p: object, q: object) -> tuple[int, int, int]:
    """The rows, the small model's coefficients and the extra ones of a pair that an F test can compare."""
    n, p, q = count("n", n, 1), count("p", p, 0), count("q", q, 1)
    spare_rows(n, p + q, 1, "an F test")
    return n, p, q


def vector(name: str, values: ArrayLike, length: int, each: str) -> np.ndarray:
    """A finite number for each row or column of a design."""
    array = finite(name, values)
    if array.shape not in ((length,), (length, 1)):
        raise RegselectError(f"{name} must have {length} values, one for each {each}, not the shape {array.shape}.")
    return array.ravel()


def generator(seed: Any) -> np.random.Generator:
    """A generator of our own. One that is passed in is advanced, as by any other use."""
    try:
        return np.random.default_rng(np.random.default_rng(seed).integers(2**63, size=2))
    except (TypeError, ValueError) as error:
        raise RegselectError(
            f"{option_name('seed')} must be a whole number from 0 up, or a NumPy generator, not {seed!r}."
        ) from error

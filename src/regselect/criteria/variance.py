"""The choices of ω̂², the error variance that `sawa` and `cp` share among all models."""

import math
from collections.abc import Iterable
from numbers import Real

from regselect.errors import RegselectError, option_name, unknown

VARIANCES = {
    "unbiased": "unbiased, from the full model",
    "ml": "maximum likelihood, from the full model",
    "smallest": "the smallest unbiased estimate of any subset",
}


def require_variance(choice: object) -> None:
    """Refuse anything but a name in `VARIANCES` or a positive number."""
    if isinstance(choice, str):
        if choice not in VARIANCES:
            raise unknown("variance", choice, VARIANCES)
    elif isinstance(choice, bool) or not (isinstance(choice, Real) and 0 < float(choice) < math.inf):
        raise RegselectError(
            f"{option_name('variance')} must be 'unbiased', 'ml', 'smallest' or a positive number, not {choice!r}."
        )


def estimate_variance(
    choice: str | float, n: int, full_rank: int, full_rss: float, others: Iterable[tuple[int, float]] = ()
) -> float:
    """ω̂², or NaN where the full model leaves no estimate. `"smallest"` also weighs the (k, RSS) of `others`."""
    if not isinstance(choice, str):
        return float(choice)
    if n <= full_rank or full_rss <= 0:
        return math.nan
    if choice == "ml":
        return full_rss / n
    return min(rss / (n - k) for k, rss in [(full_rank, full_rss), *(others if choice == "smallest" else ())])

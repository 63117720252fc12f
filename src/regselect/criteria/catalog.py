"""Criteria by name, and the rule behind `auto`."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.special import stdtrit

from regselect.criteria import classical
from regselect.criteria.base import Criterion
from regselect.criteria.custom import Function, Penalty
from regselect.criteria.quasi import QuasiAkaike
from regselect.criteria.sample import Sample
from regselect.criteria.sawa import Sawa
from regselect.errors import RegselectError, unknown

CriterionLike = str | float | Callable[[float, int], float] | Criterion

CRITERIA: dict[str, Criterion] = {
    criterion.name: criterion
    for criterion in (
        Sawa(),
        classical.Akaike(),
        classical.CorrectedAkaike(),
        classical.Schwarz(),
        classical.ExtendedSchwarz(),
        classical.HannanQuinn(),
        classical.BayesRisk(),
        classical.Mallows(),
        classical.Hocking(),
        classical.Amemiya(),
        classical.Theil(),
        classical.CrossValidation(),
    )
}
ALIASES = {"adj_r2": "theil"}
BY_NAME = CRITERIA | {"qaic": QuasiAkaike()} | {alias: CRITERIA[name] for alias, name in ALIASES.items()}

STRICTEST_LEVEL = 0.005  # `auto` leaves Sawa's criterion where it would test at a stricter level than this
CROWDED_SHARE = 0.7  # and takes the extended BIC where the candidates use up more than this share of the rows


def resolve(criterion: CriterionLike) -> Criterion:
    """The criterion for a name (but `auto`), a penalty per coefficient, or a function of (deviance, k)."""
    if isinstance(criterion, Criterion):
        return criterion
    if isinstance(criterion, Real) and not isinstance(criterion, bool):
        return Penalty(float(criterion))
    if callable(criterion):
        return Function(criterion)
    name = str(criterion).casefold()
    if name == "bic":
        raise RegselectError("'bic' is ambiguous. Say 'sawa' for the BIC of SAS, or 'schwarz' for that of R and Stata.")
    if name not in BY_NAME:
        raise unknown("criterion", criterion, BY_NAME)
    return BY_NAME[name]


def is_crowded(sample: Sample, full_rank: int) -> bool:
    """Whether the candidates leave so few rows to spare that the usual criteria would choose a fit to noise."""
    return full_rank - sample.base_rank > CROWDED_SHARE * (sample.n_obs - sample.base_rank)


def automatic(sample: Sample, full_rank: int, full_rss: float) -> Criterion:
    """For least squares: Sawa's criterion, or AICc where that would turn down a plainly significant coefficient.

    Where the full model leaves no variance estimate, or hardly one, it is the extended BIC.
    """
    spare = sample.n_obs - full_rank
    if spare < 1 or not full_rss > 0 or not sample.variance > 0 or is_crowded(sample, full_rank):
        return CRITERIA["ebic"]
    t = stdtrit(spare, STRICTEST_LEVEL / 2)
    rss = full_rss * np.array([1 + t * t / spare, 1.0])
    without, full = CRITERIA["sawa"].score(rss, np.array([full_rank - 1, full_rank]), sample)
    return CRITERIA["aicc" if without < full else "sawa"]

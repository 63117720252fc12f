"""`Selection.inference`: when it applies, and its table."""

from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from regselect.criteria import Criterion
from regselect.errors import RegselectError, option
from regselect.inference.covariance import tail_probability
from regselect.inference.selective import SelectiveInference, require_least_squares
from regselect.search.driver import search_briefly
from regselect.search.goals import Ranking

if TYPE_CHECKING:
    from regselect.results.selection import Selection

_SEARCHES_PER_COEFFICIENT = 20  # about
_ENOUGH_DF = 20  # for an estimated variance to be taken as known
_QUICK_STEPS = 2_000  # of the search, each of a few milliseconds


def inference_table(selection: "Selection", level: float) -> pd.DataFrame:
    """See `Selection.inference`."""
    tail, scoring = tail_probability(level), selection.scoring
    criterion, sizes = _criterion(selection), (selection.min_size, selection.max_size)
    given = SelectiveInference(
        require_least_squares(scoring.likelihood), criterion, scoring.sample, sizes, selection._best
    )
    df = scoring.sample.n_obs - scoring.sample.full_rank
    rough = isinstance(scoring.variance, str) and df < _ENOUGH_DF  # then the normal's tails are read as t's
    tail = float(ndtr(stdtrit(df, tail))) if rough else tail
    rows = [(estimate, *given.inference(j, max(tail, 1e-300))) for j, estimate in enumerate(given.fit.beta)]
    index = pd.Index(selection.best.coef.index, name="coefficient")
    table = pd.DataFrame(rows, index, ["estimate", "lower", "upper", "p_value"], dtype=float)
    return table.assign(p_value=2 * stdtr(df, ndtri(table["p_value"] / 2))) if rough else table


def inference_is_quick(selection: "Selection") -> bool:
    """Whether `inference` applies and costs a few seconds at most, by a count of work that is the same on every run."""
    scoring = selection.scoring
    try:
        criterion, likelihood = _criterion(selection), require_least_squares(scoring.likelihood)
    except RegselectError:
        return False
    steps = _QUICK_STEPS // (_SEARCHES_PER_COEFFICIENT * max(len(selection.best.coef), 1))
    if not steps or scoring.sample.n_free > 200:
        return False
    goal = Ranking(likelihood.problem, [criterion], scoring.sample, 10, (selection.min_size, selection.max_size))
    return search_briefly(goal, steps).proven


def _criterion(selection: "Selection") -> Criterion:
    """The criterion that chose the winner, if the choice can be conditioned on."""
    scoring, start = selection.scoring, "Inference given the search"
    require_least_squares(scoring.likelihood)
    criterion = scoring.criterion()
    if not selection.proven:
        raise RegselectError(
            f"{start} needs a proven winner, and this search proves none. "
            f"Use select and let it finish, which a smaller {option('max_size')} makes quicker."
        )
    if scoring.capped:
        raise RegselectError(
            f"{start} needs a limit on size that the response had no part in, and the default one for wide data is "
            f"not. Give {option('max_size')}."
        )
    if scoring.errors.robust:
        raise RegselectError(
            f"{start} holds only for independent errors of one variance, so it cannot go with {option('vcov')} or "
            f"{option('cluster')}. For one term's effect with such errors, give {option('treatment')}."
        )
    if not isinstance(criterion, Criterion):
        raise RegselectError(f"{start} needs a built-in criterion or a penalty per coefficient, not a function.")
    if not scoring.sample.variance > 0 or selection.best.deviance == 0:
        raise RegselectError(
            f"{start} needs an error variance, and a model that fits perfectly leaves none. If only the full model "
            f"does, give a number as {option('variance')}."
        )
    if criterion.needs_variance and scoring.variance == "smallest":
        raise RegselectError(
            f"{start} cannot go with {option('variance', 'smallest')}, which is itself found by a search. "
            f"Use {option('variance', 'unbiased')}."
        )
    return criterion

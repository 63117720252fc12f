"""Whether models that differ in their family or response have likelihoods that can be compared, and on what scale."""

from collections.abc import Sequence

import numpy as np

from regselect.design.union import Union, same_values
from regselect.errors import RegselectError, option
from regselect.formula.inversion import Untransformed, untransform
from regselect.methods.rivals import SAME_ROWS, Rival


def log_jacobians(rivals: Sequence[Rival], union: Union) -> list[float]:
    """What each model's log likelihood gains to become that of the untransformed response; zeros if they share one."""
    responses = [span.response for span in union.spans]
    if len(set(responses)) == 1:
        _require_comparable_families(rivals, transformed=False)
        return [0.0] * len(rivals)

    places = {response: responses.index(response) for response in responses}
    originals = {place: _original(rivals[place]) for place in places.values()}
    for place, own in originals.items():
        if place and not (own and originals[0] and same_values(originals[0].values, own.values)):
            raise RegselectError(f"Models 1 and {place + 1} {_difference(rivals[0], rivals[place])}")
    totals = {place: float(own.log_derivative.sum()) for place, own in originals.items() if own}
    for place, total in totals.items():
        if not np.isfinite(total):
            raise RegselectError(
                f"The slope of {rivals[place].design.response} is zero or infinite in some row, so model {place + 1} "
                "has no likelihood for the untransformed response. Add a constant, or choose another transformation."
            )
    _require_comparable_families(rivals, transformed=True)
    return [totals[places[response]] for response in responses]


def _original(rival: Rival) -> Untransformed | None:
    rows = rival.design.raw_rows()
    return untransform(rival.design.encoder.parsed.response, rows.y) if rows.trials is None else None


def _difference(a: Rival, b: Rival) -> str:
    name, other = a.design.response, b.design.response
    if name != other:
        return (
            f"have different responses ({name} and {other}), so their scores are on different scales. Give both the "
            "same response, or one-to-one functions of the same column, such as y and log(y)."
        )
    if not a.design.all_rows().index.equals(b.design.all_rows().index):
        return f"use different rows, or the same in a different order: their values of {name} differ. {SAME_ROWS}"
    return (
        f"have different responses (their values of {name} differ), so their scores are on different scales. "
        "Fit both to the same one."
    )


def _require_comparable_families(rivals: Sequence[Rival], transformed: bool) -> None:
    families = [rival.family for rival in rivals]
    for number, family in enumerate(families, 1):
        if family.continuous != families[0].continuous:
            raise RegselectError(
                f"Model 1 is {families[0].title} and model {number} is {family.title}. One likelihood is a density and "
                "the other a probability, so their scores cannot be compared. Give both the same family; a formula "
                f"takes it from {option('family')}."
            )
    if transformed and not families[0].continuous:
        raise RegselectError(
            f"The models have different responses, which {families[0].title} cannot put on one scale. "
            "Give them all the same response."
        )
    multiplying = [family for family in families if family.continuous and not family.precision_weights]
    if multiplying and (transformed or len(set(families)) > 1) and rivals[0].design.all_rows().weights is not None:
        raise RegselectError(
            f"Weights multiply the log likelihood in {multiplying[0].title}, so it cannot be compared with that of "
            "another family or response. Fit the models without weights."
        )

"""The estimates of the models in an average, and their variances of the kind that was asked for."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from regselect.design import Design
from regselect.families import Family
from regselect.families.fits import Fits, Fitter, fitter_for
from regselect.inference.centring import Centring
from regselect.inference.covariance import Errors, covariance
from regselect.likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class Estimator:
    fitter: Fitter
    rows_per_fit: int
    width: int
    centring: Centring
    dispersion: float | None  # None if each model estimates its own
    score_root: np.ndarray | None  # a root of the robust covariance of X'W(y − μ), from the full model

    @classmethod
    def of(
        cls,
        design: Design,
        family: Family,
        likelihood: Likelihood,
        centring: Centring,
        errors: Errors,
        quasi: float | None,
    ) -> Self:
        layout, score_root = design.layout, None
        dispersion, df = family.dispersion(likelihood.fit(np.arange(0), layout.intercept), design.n_obs, quasi)
        if errors.robust:
            full = likelihood.full_fit
            working = family.all_working(full, design)[1]
            moved = full.regressors(working.x) @ covariance(design, family, full, errors).root
            moved *= working.weights[:, None]
            score_root = np.vstack([moved.sum(axis=0), working.x.T @ moved])[1 - layout.intercept :]
        shared = quasi or (dispersion if df == math.inf else None)
        width = layout.intercept + len(layout.term_of)
        return cls(
            fitter_for(family, design, likelihood), likelihood.problem.rows_per_fit, width, centring, shared, score_root
        )

    def estimates(self, fits: Fits, own_dispersions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each model's centred coefficients, and their variances."""
        roots = self.centring.centred(fits.roots)
        if self.score_root is None:
            variances = np.einsum("mij,mij->mi", roots, roots) * (self.dispersion or own_dispersions[:, None])
        else:
            variances = np.square(roots @ (fits.roots.mT @ self.score_root)).sum(axis=2)
        return self.centring.centred(fits.coef.T).T, variances

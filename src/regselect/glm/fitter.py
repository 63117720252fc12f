"""Fit subsets of the free terms, each from a warm start."""

import math
from functools import cached_property

import numpy as np

from regselect.glm.basis import Basis, inverse_of
from regselect.glm.careful import PRECISION, CarefulSolver
from regselect.glm.kernels.losses import AT, OFFSET
from regselect.glm.kernels.memory import NULL_BETA
from regselect.glm.kernels.newton import FAILED, SEPARATED, fit_model
from regselect.glm.observations import Estimate, Observations, Solver
from regselect.glm.response import Response
from regselect.glm.workspace import Workspace
from regselect.qr.aliasing import echelon


class Fitter(Solver):
    """The compiled Newton's method. A fit that it cannot finish goes to the careful one."""

    def __init__(self, basis: Basis, observations: Observations, null_beta: np.ndarray) -> None:
        self.basis, self.observations, self.null_beta = basis, observations, null_beta

    @cached_property
    def workspace(self) -> Workspace:
        workspace = Workspace(self.basis, 2)
        workspace.column_scratch[NULL_BETA, : len(self.null_beta)] = self.null_beta
        return workspace

    def fit(self, members: np.ndarray, start: np.ndarray) -> Estimate:
        self._members, self._beta = np.ascontiguousarray(members, dtype=np.int8), start
        estimate = self.observations.maximise(self)
        return estimate._replace(deviance=0.0) if estimate.deviance <= self.observations.exact_deviance else estimate

    def solve(self, response: Response) -> Estimate:
        workspace, self._beta = self.workspace, self._beta.copy()
        workspace.use(response)
        outcome, loss = fit_model(
            workspace.spaces, workspace.models, self.basis.term_of, self._members, self._beta, PRECISION
        )
        if outcome == FAILED:
            return self._solve_carefully(response)
        return Estimate(math.inf if outcome == SEPARATED else response.deviance(loss), self._beta)

    def scores(self) -> np.ndarray:
        response = self.workspace.response
        return (self.workspace.row_scratch[AT] - response.rows[OFFSET])[: response.n]

    def _solve_carefully(self, response: Response) -> Estimate:
        columns = np.flatnonzero(self.basis.columns_of(self._members))
        rotated, independent = echelon(self.basis.coordinates[columns].T, np.ones(len(columns)))
        transform = inverse_of(rotated[: len(independent), independent]) / math.sqrt(len(self.observations.y))
        solver = CarefulSolver(self.basis.matrix(columns[independent], response.n) @ transform)
        estimate = solver.solve(response)
        self._beta = np.zeros(len(self._beta))
        self._beta[columns[independent]] = transform @ estimate.beta
        self.workspace.row_scratch[AT, : response.n] = solver.scores() + response.rows[OFFSET, : response.n]
        return estimate._replace(beta=self._beta)

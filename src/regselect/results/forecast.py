"""Forecasts several steps ahead, where each step's response is a regressor of the later ones."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Chunk, ColumnType, ReadOptions, listed
from regselect.design import Batch, Encoder
from regselect.errors import RegselectError
from regselect.families.links import IDENTITY
from regselect.formula import Evaluator, Variable, continuing, counting_periods, last_periods, solve
from regselect.limits import MAX_FORECAST_CELLS, MAX_FORECAST_STEPS
from regselect.results.estimates import Estimates
from regselect.results.prediction import columns_of, error_loadings, linear_predictor


def forecast(
    estimates: Estimates, future: Any, level: float = 0.95, read: ReadOptions | None = None, threads: int | None = None
) -> pd.DataFrame:
    """`prediction`, `lower` and `upper` for the response in each future row. A number stands for that many periods."""
    quantile = estimates.covariance.quantile(level)
    encoder = estimates.encoder
    if isinstance(future, Integral):
        encoder, future = _next_rows(encoder, int(future))
    path = _Path(estimates, encoder, future, read, threads)
    if path.column is None or path.n_steps == 1:
        frames = [
            pd.DataFrame(columns_of(estimates, batch, "observation", quantile, "response"), batch.index)
            for batch in path.batches(np.full(len(path.steps), np.nan))
        ]
        result = pd.concat(frames)
    else:
        z, y = path.run()
        margin = quantile * np.sqrt(path.variances(z, y))
        result = pd.DataFrame({"prediction": z, "lower": z - margin, "upper": z + margin}, path.chunk.index)
    if len(result) and result["prediction"].isna().all():
        raise RegselectError(
            "No row can be forecast. The future rows must begin in the period after the fitting data, "
            "and have a value for each regressor but the response."
        )
    return result


def _next_rows(encoder: Encoder, n_steps: int) -> tuple[Encoder, pd.DataFrame]:
    """The rows that follow each unit's history, with periods for times, and an encoder that reads them so."""
    unit, time = encoder.parsed.panel
    try:
        last, time_axis = last_periods(encoder.states.values())
        states = {variable: counting_periods(state) for variable, state in encoder.states.items()}
        ends = np.array([*last.values()] or [0], float)
    except (LookupError, OverflowError, TypeError, ValueError):
        raise RegselectError("The model's history cannot be read. Its file may be damaged.") from None
    if lacking := encoder.parsed.current_columns - {unit, time if time_axis.scale == 1 else None}:
        raise RegselectError(
            f"A forecast needs the future values of {listed(map(repr, sorted(lacking)))}. "
            "In place of a number of periods, give a row with them for each period."
        )
    _check_size(len(ends), n_steps)
    steps = np.arange(1, n_steps + 1)
    index = pd.MultiIndex.from_product([[*last], steps], names=[unit, "step"]) if unit else pd.RangeIndex(n_steps)
    future = pd.DataFrame({encoder.parsed.response.columns[0]: np.nan}, index)
    if unit:
        future[unit] = index.get_level_values(0)
    if time and last:
        future[time] = np.add.outer(ends, time_axis.step * steps).ravel()
        if time_axis.scale != 1:
            schema = replace(encoder.schema, columns={**encoder.schema, time: ColumnType("number")})
            encoder = replace(encoder, schema=schema, states=states)
    return encoder, future


class _Path:
    """The future rows. y is the column that feeds back, and z the response, such as log(y) or diff(y)."""

    def __init__(
        self, estimates: Estimates, encoder: Encoder, future: Any, read: ReadOptions | None, threads: int | None
    ) -> None:
        self.estimates, self.response, self.column = estimates, encoder.parsed.response, encoder.parsed.fed_back
        self.encoder = replace(encoder, states={v: continuing(state) for v, state in encoder.states.items()})
        self.chunk = encoder.read_whole(future, read, threads, response=self.column is not None)
        n_rows = len(self.chunk.index)
        unit, time = encoder.parsed.panel
        self.units = pd.factorize(self.chunk.columns[unit], use_na_sentinel=False)[0] if unit else np.zeros(n_rows, int)
        lag = next((variable for variable in encoder.parsed.inputs if variable.across_rows), None)
        order = self._evaluator(lag, None).periods() if lag and time else np.arange(n_rows)
        ranks = pd.Series(order).groupby(self.units).rank(method="first", na_option="bottom")
        self.steps = ranks.to_numpy(int) - 1
        self.n_steps = int(self.steps.max(initial=0)) + 1

    def batches(self, y: np.ndarray) -> list[Batch]:
        return list(self.encoder.encode(self._chunk_with(y)))

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """z and y, with every future error at zero."""
        _check_size(int(self.units.max()) + 1, self.n_steps)
        if self.estimates.family.link is not IDENTITY:
            raise RegselectError(
                f"In {self.estimates.family.title}, a forecast cannot stand in for a lagged response. "
                "Forecast one period at a time."
            )
        z, y = np.full((2, len(self.steps)), np.nan)
        for step in range(self.n_steps):
            z = np.where(self.steps == step, self._mean(y), z)
            y = self._with_step(y, z, step)
        return z, y

    def variances(self, z: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of the forecast errors, to first order in the future errors e and the coefficients' errors b.

        Let R and J be the derivatives of the response and of its mean by the y of each step. The model says
        R dy = J dy + e + X b, so that dz = R (R − J)⁻¹ (e + X b). Each unit has its own R and J.
        """
        dispersion = self.estimates.measures.dispersion
        shape, place = (self.units.max() + 1, self.n_steps), (self.units, self.steps)
        r, j = np.zeros((2, *shape, self.n_steps))
        nudged = z + 1e-4 * math.sqrt(dispersion) + 1e-9 * abs(z)
        for step in range(self.n_steps):
            moved = self._with_step(y, nudged, step)
            r[*place, step] = np.nan_to_num(self._response(moved) - z)
            j[*place, step] = np.nan_to_num(self._mean(moved) - z)
        diagonal = np.einsum("uii->ui", r)
        diagonal[diagonal == 0] = 1  # a step that a unit lacks, or that has no forecast, moves nothing else
        gains = r @ np.linalg.inv(r - j)
        loadings = np.vstack([error_loadings(self.estimates, batch) for batch in self.batches(y)])
        x = np.zeros((*shape, loadings.shape[1]))
        x[place] = np.nan_to_num(loadings)
        return (dispersion * np.square(gains).sum(axis=2) + np.square(gains @ x).sum(axis=2))[place]

    def _chunk_with(self, y: np.ndarray | None) -> Chunk:
        if y is None or self.column is None:
            return self.chunk
        return replace(self.chunk, columns=self.chunk.columns | {self.column: y})

    def _evaluator(self, variable: Variable, y: np.ndarray | None) -> Evaluator:
        return Evaluator(variable, self._chunk_with(y), self.encoder.states.get(variable, {}))

    def _mean(self, y: np.ndarray) -> np.ndarray:
        return np.concatenate([linear_predictor(self.estimates, batch) for batch in self.batches(y)])

    def _response(self, y: np.ndarray) -> np.ndarray:
        return self._evaluator(self.response, y).value(self.response.tree)

    def _with_step(self, y: np.ndarray, z: np.ndarray, step: int) -> np.ndarray:
        """y, changed at one step so that the response there is z."""
        solved = solve(self.response.tree, z, str(self.column), self._evaluator(self.response, y).value)
        if solved is None:
            raise RegselectError(
                f"A forecast of {self.response.name!r} does not give back {self.column!r}, whose lags it needs. "
                "Compute the response as a column, and fit lags of that."
            )
        return np.where(self.steps == step, solved.values, y)


def _check_size(n_units: int, n_steps: int) -> None:
    if not 1 <= n_steps <= MAX_FORECAST_STEPS:
        raise RegselectError(f"A forecast can run from 1 to {MAX_FORECAST_STEPS:,} steps ahead, not {n_steps:,}.")
    if n_units * n_steps**2 > MAX_FORECAST_CELLS:
        raise RegselectError(
            f"{n_units:,} units and {n_steps:,} steps are past the limit of {MAX_FORECAST_CELLS:,} for "
            "units × steps². Forecast fewer units at a time."
        )

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from regselect.linear.least_squares import LeastSquares


@pytest.fixture
def cars(read_data):
    return read_data("mtcars")


@pytest.fixture
def mixed():
    """Three factors and three numbers."""
    rng = np.random.default_rng(0)
    factors = {"a": list("pqr"), "b": list("st"), "c": list("uvwx")}
    columns = {name: rng.choice(levels, 120) for name, levels in factors.items()}
    return pd.DataFrame(columns | {name: rng.uniform(1, 5, 120) for name in "xzy"})


@pytest.fixture
def full():
    """The least-squares fit of a design's terms, by default all of them. Its `predict` takes new data."""

    def fitted(design, terms=None):
        terms = range(len(design.terms)) if terms is None else terms
        columns, intercept = design.layout.columns(terms), design.layout.intercept
        fit = LeastSquares(design.triangle, design.layout).fit(columns, intercept)

        def predict(data):
            batches = list(design.encoder.only(terms).batches(data))
            x = np.zeros((sum(len(batch.x) for batch in batches), len(design.column_names)))
            x[:, columns] = np.vstack([batch.x for batch in batches])
            return pd.Series(fit.linear_predictor(x), np.concatenate([batch.index for batch in batches]))

        names = ["(Intercept)" if "Intercept" in design.column_names else "Intercept"] * intercept + [
            design.column_names[column] for column in fit.columns
        ]
        coef = pd.Series(fit.beta, names)
        measures = {"rank": fit.rank, "rss": fit.deviance, "tss": fit.null_deviance, "centred": fit.centred}
        return SimpleNamespace(**measures, beta=fit.beta, coef=coef, predict=predict)

    return fitted

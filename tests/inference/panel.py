"""A small unbalanced panel. Run this file to write pyfixest's standard errors for it to tests/data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(__file__).parents[1] / "data" / "pyfixest_std_errors.json"
CASES = [  # formula, family, and our options
    (f"{response} ~ a + b{absorbed}", family, options)
    for response, family in [("y", "gaussian"), ("count", "poisson")]
    for absorbed in ["", " | firm", " | firm + year"]
    for options in [{"vcov": "hc1"}, *({"cluster": by} for by in (["firm"], ["year"], ["region"], ["firm", "year"]))]
]


def panel(seed=0, n_firms=40, n_years=12):
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(n_firms * n_years), n_years)
    shocks = rng.standard_normal((3, n_firms))[:, firm] + rng.standard_normal((3, n_years))[:, year] / 2
    a, b, error = shocks + rng.standard_normal((3, len(firm)))
    data = pd.DataFrame({"firm": firm, "year": 2000 + year, "region": firm // 2, "a": a, "b": b})
    data["y"] = a - b / 2 + error * (1 + abs(a) / 2)
    data["count"] = rng.poisson(np.exp(1.5 + a / 5 + error / 5))
    return data.assign(w=rng.uniform(0.5, 2, len(data)))[rng.random(len(data)) < 0.85].reset_index(drop=True)


if __name__ == "__main__":
    import pyfixest

    values = {}
    for formula, family, options in CASES:
        estimator = pyfixest.feols if family == "gaussian" else pyfixest.fepois
        tight = {"iwls_tol": 1e-14} if family == "poisson" else {}
        vcov = {"CRV1": "+".join(options["cluster"])} if "cluster" in options else "hetero"
        fit = estimator(formula, panel(), vcov=vcov, fixef_tol=1e-13, **tight)
        values[f"{formula} {options}"] = fit.se()[["a", "b"]].tolist()
    REFERENCE.write_text(json.dumps({"pyfixest": pyfixest.__version__, "std_errors": values}, indent=1) + "\n")

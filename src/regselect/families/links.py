"""Links between the linear predictor η and the mean μ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

Elementwise = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Link:
    name: str
    predictor: Elementwise  # η from μ
    mean: Elementwise  # μ from η; it rises
    slope: Elementwise  # dμ/dη, from η
    curvature: Elementwise  # d²μ/dη² over dμ/dη, from η

    def __reduce__(self) -> tuple[Callable[[str], "Link"], tuple[str]]:
        return _named, (self.name,)


def _exp(eta: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(eta, 700.0))


IDENTITY = Link("identity", lambda mu: mu, lambda eta: eta, np.ones_like, np.zeros_like)
LOG = Link("log", np.log, _exp, _exp, np.ones_like)
LOGIT = Link("logit", logit, expit, lambda eta: expit(eta) * expit(-eta), lambda eta: -np.tanh(eta / 2))
PROBIT = Link("probit", ndtri, ndtr, lambda eta: np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), np.negative)
CLOGLOG = Link(
    "cloglog",
    lambda mu: np.log(-np.log1p(-mu)),
    lambda eta: -np.expm1(-_exp(eta)),
    lambda eta: np.exp(eta - _exp(eta)),
    lambda eta: 1 - _exp(eta),
)


def _named(name: str) -> Link:
    return {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG)}[name]

"""The slow twin of the search: fit every permitted subset, with SciPy's distributions and a damped Newton's method."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import optimize, special

from regselect.glm.likelihood import GlmLikelihood
from regselect.layout import Layout, Subset

FAMILIES = ["logit", "probit", "cloglog", "poisson", "negbin", "gamma"]
LINKS = FAMILIES[:3]


@dataclass
class Case:
    family: str  # or the link, for the binomial
    x: np.ndarray
    y: np.ndarray
    layout: Layout
    weights: np.ndarray
    offset: np.ndarray
    trials: np.ndarray

    def likelihood(self):
        family, link = ("binomial", self.family) if self.family in LINKS else (self.family, "log")
        extras = {"weights": self.weights, "offset": self.offset, "trials": self.trials}
        return GlmLikelihood.of(family, link, self.x, self.y, self.layout, **extras)

    @np.errstate(all="ignore")
    def rows(self, eta, theta=np.inf):
        """Half of each row's deviance, its slope in η, and its curvature."""
        y, failures = self.y, self.trials - self.y
        if self.family in LINKS:
            log_p, log_q, log_density, log_density_slope = binomial_parts(self.family, eta)
            saturated = special.xlogy(y, y / self.trials) + special.xlogy(failures, failures / self.trials)
            up, down = np.exp(log_density - log_p), np.exp(log_density - log_q)
            if self.family == "cloglog":
                down = -log_q
            curvature = y * up * (up - log_density_slope) + failures * down * (down + log_density_slope)
            if self.family == "cloglog":
                curvature = y * up * (up - log_density_slope) + failures * down
            return saturated - y * log_p - failures * log_q, failures * down - y * up, abs(curvature)
        mean = np.exp(np.clip(eta, -600, 600))
        if self.family == "gamma":
            return y / mean - 1 - np.log(y / mean), 1 - y / mean, y / mean
        if theta == np.inf:
            return special.kl_div(y, mean), mean - y, mean
        loss = special.xlogy(y, y / mean) - (y + theta) * (np.log1p(y / theta) - np.log1p(mean / theta))
        return loss, (mean - y) / (1 + mean / theta), (1 + y / theta) * mean / (1 + mean / theta) ** 2

    @np.errstate(all="ignore")
    def least_deviance(self, basis, theta=np.inf):
        start = np.zeros(len(self.y)) if self.family in LINKS else np.log(self.y + 0.1 * (self.y == 0))
        eta = self.offset + basis @ (basis.T @ (start - self.offset))
        for _ in range(300):
            loss, slope, curvature = (self.weights * part for part in self.rows(eta, theta))
            values, vectors = np.linalg.eigh(basis.T @ (curvature[:, None] * basis))
            floor = 1e-15 * values.max(initial=1.0)
            step = -basis @ (vectors @ (vectors.T @ (basis.T @ slope) / np.maximum(values, floor)))
            if -slope @ step < 1e-13 * loss.sum() + 1e-13:
                break
            for _ in range(80):
                if self.weights @ self.rows(eta + step, theta)[0] < loss.sum():
                    break
                step /= 2
            else:
                break
            eta = eta + step
        return 2 * loss.sum()

    def profile_deviance(self, basis):
        """−2 log likelihood at the best θ, less that of the saturated Poisson model."""
        y = self.y

        def at(log_theta):
            theta = np.exp(log_theta)
            choose = np.where(y > 0, -special.betaln(theta, np.maximum(y, 1)) - np.log(np.maximum(y, 1)), 0.0)
            own = choose - theta * np.log1p(y / theta) - y * np.log1p(theta / np.maximum(y, 1))
            poisson = special.xlogy(y, y) - y - special.gammaln(y + 1)
            return self.least_deviance(basis, theta) + 2 * self.weights @ (poisson - own)

        grid = np.arange(-6.0, 11.0, 2.0)
        best = grid[np.argmin([at(point) for point in grid])]
        found = optimize.minimize_scalar(at, bounds=(best - 2, best + 2), options={"xatol": 1e-5})
        return min(found.fun, self.least_deviance(basis))

    def fit(self, terms):
        """A model's deviance is infinite if it separates all the rows."""
        x = self.x[:, np.isin(self.layout.term_of, terms)]
        if self.layout.intercept:
            x = np.column_stack([np.ones(len(x)), x - x.mean(axis=0)])
        lengths = np.linalg.norm(x, axis=0)
        u, singular, _ = np.linalg.svd(x / np.where(lengths > 1e-12, lengths, np.inf), full_matrices=False)
        basis = u[:, singular > 1e-10]
        deviance = self.profile_deviance(basis) if self.family == "negbin" else self.least_deviance(basis)
        separable = self.family in LINKS and ((self.y == 0) | (self.y == self.trials)).all()
        return Subset(terms, basis.shape[1], np.inf if separable and deviance < 1e-6 else deviance)

    def all_subsets(self, fit=None, max_terms=None):
        """Every model that respects the hierarchy, has an estimate and no redundant term, and leaves a row to spare."""
        layout = self.layout
        free = [term for term in range(layout.n_terms) if term not in layout.kept]
        fits = {}
        for size in range((max_terms or len(free)) + 1):
            for chosen in combinations(free, size):
                terms = tuple(sorted(chosen + layout.kept))
                if all(set(layout.requires.get(term, ())) <= set(terms) for term in terms):
                    fits[terms] = (fit or self.fit)(terms)

        def redundant(model):
            smaller = (tuple(t for t in model.terms if t != term) for term in model.terms)
            return any(terms in fits and fits[terms].n_coefs == model.n_coefs for terms in smaller)

        return [m for m in fits.values() if m.n_coefs < len(self.y) and m.deviance < np.inf and not redundant(m)]


def binomial_parts(link, eta):
    """log μ, log(1 − μ), log dμ/dη, and the slope of that."""
    if link == "logit":
        log_p, log_q = special.log_expit(eta), special.log_expit(-eta)
        return log_p, log_q, log_p + log_q, -np.tanh(eta / 2)
    if link == "probit":
        return special.log_ndtr(eta), special.log_ndtr(-eta), -(eta**2 + np.log(2 * np.pi)) / 2, -eta
    mean = np.exp(np.minimum(eta, 200))
    return np.where(eta < -40, eta, np.log(-np.expm1(-mean))), -mean, eta - mean, 1 - mean


def _columns(rng, n, p):
    """Anything from independent to strongly collinear."""
    shared = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    return rng.standard_normal((n, p)) + rng.choice([0, 0.3, 1, 5]) * shared


def response_for(rng, family, x, layout=None, *, strength=1.0, level=0.0, extras=None):
    """A response with effects of all sizes. Half of the cases have weights, an offset and several trials."""
    n, p = x.shape
    extras = rng.random() < 0.5 if extras is None else extras
    weights = rng.uniform(0.3, 3, n) if extras else np.ones(n)
    offset = rng.normal(0, 0.5, n) if extras else np.zeros(n)
    trials = rng.integers(1, 6, n).astype(float) if extras and family in LINKS else np.ones(n)
    signal = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) @ (rng.standard_normal(p) * rng.choice([0, 0.3, 1, 3], p))
    eta = level + offset + np.clip(strength * signal / (signal.std() + 1e-9), -8, 8)
    if family in LINKS:
        y = rng.binomial(trials.astype(int), np.exp(binomial_parts(family, eta)[0]))
    elif family == "gamma":
        y = np.exp(eta) * rng.gamma(rng.choice([0.5, 3, 100]), size=n)
    else:
        theta = rng.choice([0.5, 5, 1e9] if family == "negbin" else [5, 1e9])
        y = rng.poisson(np.exp(eta) * rng.gamma(theta, 1 / theta, n))
    return Case(family, x, y.astype(float), layout or Layout(np.arange(p), p), weights, offset, trials)


def numeric(rng, family, p):
    x = _columns(rng, rng.choice([40, 150, 400]), p)
    return response_for(rng, family, x, Layout(np.arange(p), p, intercept=bool(rng.random() < 0.7)))


def _with_factors(rng, n, p, concentration):
    """Two factors, numbers, and a product that requires its parts."""
    blocks = [np.eye(k)[rng.choice(k, n, p=rng.dirichlet(np.full(k, concentration)))][:, 1:] for k in (3, 5)]
    blocks += list(_columns(rng, n, p - 3).T[:, :, None] + rng.choice([0, 20]))
    blocks.append(blocks[0] * blocks[2])
    term_of = np.repeat(np.arange(p), [block.shape[1] for block in blocks])
    kept = ((), (), (3,), (1,))[rng.integers(4)]
    return np.hstack(blocks), Layout(term_of, p, kept=kept, requires={p - 1: (0, 2)})


def factors(rng, family, p):
    return response_for(rng, family, *_with_factors(rng, 150, p, 10.0))


def rare_levels(rng, family, p):
    return response_for(rng, family, *_with_factors(rng, 80, p, 0.4), level=-1.0)


def aliased(rng, family, p):
    """All the indicators of a factor, a sum of two columns and a multiple of one, each a term of its own."""
    numbers = _columns(rng, 100, p - 5)
    indicators = np.eye(3)[rng.choice(3, 100, p=[0.05, 0.35, 0.6])]
    x = np.column_stack([numbers, indicators, numbers[:, 0] + numbers[:, -1], -2 * numbers[:, 0]])
    return response_for(rng, family, x[:, rng.permutation(p)])


def separated(rng, family, p):
    """Effects so strong that some models separate some of the rows, or all."""
    return response_for(
        rng, family, _columns(rng, 35, p), strength=4.0, level=-2.0 * (family not in LINKS), extras=False
    )


def heavy_tails(rng, family, p):
    x = rng.standard_t(1.2, (150, p)) * (rng.random((150, p)) < rng.choice([0.1, 0.5, 1], p))
    return response_for(rng, family, x * 10.0 ** rng.integers(-5, 6, p), strength=2.0)


def huge_counts(rng, family, p):
    case = response_for(rng, family, _columns(rng, 60, p), level=0.0 if family in LINKS else rng.choice([8.0, 16.0]))
    if family not in LINKS:
        return case
    trials = np.full(60, 1e6)
    return replace(case, trials=trials, y=rng.binomial(10**6, 0.2 + 0.1 * case.y / case.trials).astype(float))


def collinear(rng, family, p):
    x = _columns(rng, 100, p)
    case = response_for(rng, family, x)
    x[:, 0] = x[:, 1] + 10.0 ** -rng.integers(2, 8) * x[:, 0]
    return case


KINDS = [numeric, factors, rare_levels, aliased, separated, heavy_tails, huge_counts, collinear]

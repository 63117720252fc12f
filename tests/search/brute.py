"""The slow twin of the search: fit every permitted subset from the rows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from regselect.criteria import Sample
from regselect.layout import Layout, Subset
from regselect.linear.problem import LinearProblem
from regselect.qr import Triangle


@dataclass
class Case:
    x: np.ndarray
    y: np.ndarray
    layout: Layout
    weights: np.ndarray | None = None

    @classmethod
    def plain(cls, x, y, **options):
        return cls(x, y, Layout(np.arange(x.shape[1]), x.shape[1], **options))

    def problem(self):
        return LinearProblem.of(Triangle.of(self.x, self.y, self.weights), self.layout)

    def sample(self, problem, variance=None):
        spare = problem.n_obs - problem.full_rank
        variance = variance or (problem.full_deviance / spare if spare and problem.full_deviance else np.nan)
        return Sample(
            problem.n_obs,
            variance,
            null_deviance=problem.null_deviance,
            base_rank=problem.base_rank,
            n_free=problem.n_free,
            full_rank=problem.full_rank,
        )

    def fit(self, terms):
        root = np.ones(len(self.y)) if self.weights is None else np.sqrt(self.weights)
        rows = np.column_stack([self.x[:, np.isin(self.layout.term_of, terms)], self.y])
        if self.layout.intercept:
            for _ in range(2):
                rows = rows - np.average(rows, axis=0, weights=root**2)
        rows = rows * root[:, None]
        x, y = rows[:, :-1], rows[:, -1]
        u, singular, _ = np.linalg.svd(x / np.maximum(np.linalg.norm(x, axis=0), 1e-300), full_matrices=False)
        basis = u[:, singular > 1e-10]
        rss = np.sum((y - basis @ (basis.T @ y)) ** 2)
        return Subset(terms, basis.shape[1] + self.layout.intercept, rss if rss > 1e-24 * (y @ y) else 0.0)

    def all_subsets(self, max_terms=None):
        """Every model that respects the hierarchy, has no redundant term and leaves a row to spare."""
        layout = self.layout
        free = [term for term in range(layout.n_terms) if term not in layout.kept]
        fits = {}
        for size in range((max_terms or len(free)) + 1):
            for chosen in combinations(free, size):
                terms = tuple(sorted(chosen + layout.kept))
                if all(set(layout.requires.get(term, ())) <= set(terms) for term in terms):
                    fits[terms] = self.fit(terms)

        def redundant(model):
            smaller = (tuple(t for t in model.terms if t != term) for term in model.terms)
            return any(terms in fits and fits[terms].n_coefs == model.n_coefs for terms in smaller)

        return [model for model in fits.values() if model.n_coefs < len(self.y) and not redundant(model)]


def correlated(rng, n, p):
    """Columns that are anything from independent to strongly collinear, with effects of all sizes."""
    shared = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    x = rng.standard_normal((n, p)) + rng.choice([0, 0.3, 1, 5]) * shared
    coef = rng.standard_normal(p) * rng.choice([0, 1, 1, 4], p) * rng.choice([1.5, 4]) / np.sqrt(n)
    return x, x @ coef + rng.standard_normal(n)


def numeric(rng):
    return Case.plain(*correlated(rng, rng.choice([30, 60, 300]), 11), intercept=rng.random() < 0.8)


def tiny(rng):
    x = rng.standard_normal((rng.integers(10, 14), 8))
    return Case.plain(x, x @ np.full(8, 3.0) + rng.standard_normal(len(x)))


def scaled(rng):
    x, y = correlated(rng, 80, 10)
    x = (x + rng.choice([0, 0, 1e7], 10)) * 10.0 ** rng.integers(-8, 9, 10)
    return Case.plain(x, y * 10.0 ** rng.integers(-8, 9))


def weighted(rng):
    case = Case.plain(*correlated(rng, 50, 11), kept=(1, 7))
    case.weights = rng.exponential(size=50)
    return case


def aliased(rng):
    x, y = correlated(rng, 40, 11)
    x[:, 3], x[:, 8], x[:, 9] = 2 * x[:, 0], x[:, 1] - x[:, 2], x[:, 4:7].sum(axis=1)
    return Case.plain(x[:, rng.permutation(11)], y, kept=(2,) * rng.integers(2))


def _blocks(blocks, rng, **options):
    x = np.column_stack(blocks).astype(float)
    term_of = np.repeat(np.arange(len(blocks)), [block.reshape(len(x), -1).shape[1] for block in blocks])
    effects = rng.standard_normal(x.shape[1]) * rng.choice([0, 0.3, 0.6], len(blocks))[term_of]
    return Case(x, x @ effects + rng.standard_normal(len(x)), Layout(term_of, len(blocks), **options))


def factors(rng):
    n = 150
    blocks = [np.eye(levels)[rng.integers(levels, size=n), 1:] for levels in rng.integers(2, 6, 10)]
    return _blocks(blocks, rng)


def overlapping(rng):
    """Factors nested in others or sharing a level, each with all its dummies."""
    n = 60
    fine, other = rng.integers(6, size=n), rng.integers(3, size=n)
    codes = [fine, fine // 2, other, np.where(fine == 0, 3, other), rng.integers(2, size=n)]
    blocks = [np.eye(code.max() + 1)[code] for code in codes] + list(rng.standard_normal((4, n)))
    return _blocks([blocks[i] for i in rng.permutation(9)], rng, intercept=rng.random() < 0.5)


def shared_level(rng):
    """Factors that all say "none" in the same rows, beside numbers that mimic their joint effect."""
    n, count = 80, rng.integers(2, 6)
    none, common = rng.random(n) < 0.2, rng.integers(3, size=n)
    codes = np.where(none, 3, np.where(rng.random((count, n)) < 0.7, common, rng.integers(3, size=(count, n))))
    dummies = np.column_stack([np.eye(4)[code, 1:] for code in codes])
    effect = dummies @ rng.standard_normal(3 * count)
    x = np.column_stack(
        [dummies, rng.standard_normal((n, 9 - count)) + np.outer(effect, rng.integers(3, size=9 - count))]
    )
    term_of = np.repeat(np.arange(9), [3] * count + [1] * (9 - count))
    return Case(x, effect + rng.standard_normal(n) / 2, Layout(term_of, 9))


def hierarchy(rng):
    n = rng.choice([40, 200])
    a, b, c, d = rng.standard_normal((4, n)) + rng.choice([0, 3])
    f, g = (np.eye(3)[rng.choice(3, n, p=[0.7, 0.2, 0.1]), 1:] for _ in range(2))
    crossed = (f[:, :, None] * g[:, None]).reshape(n, -1)
    blocks = [a, b, c, d, f, g, a * b, a * c, b * c, a * b * c, a * a, f * d[:, None], crossed]
    requires = {6: (0, 1), 7: (0, 2), 8: (1, 2), 9: (6, 7, 8), 10: (0,), 11: (3, 4), 12: (4, 5)}
    return _blocks(blocks, rng, requires=requires)


def perfect(rng):
    x = correlated(rng, 25, 9)[0]
    return Case.plain(x, 1 + x[:, rng.choice(9, 3, replace=False)].sum(axis=1))


KINDS = [numeric, tiny, scaled, weighted, aliased, factors, overlapping, shared_level, hierarchy, perfect]

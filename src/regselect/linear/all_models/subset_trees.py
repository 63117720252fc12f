"""Weigh a batch of least-squares models, and pool their coefficients."""

import math

import numpy as np

from regselect.linear.all_models.regressors import Regressors
from regselect.linear.kernels.averaging import TAIL, Tree, fit_heads, fit_subsets, pool_subsets
from regselect.search.averaging import Pool, Weighting
from regselect.search.averaging.weights import mixture

_BLOCK_CELLS = 1 << 18  # of a tree's factors, so that they stay in cache
_NEGLIGIBLE = -200.0  # a log weight this far behind counts for nothing, which keeps subnormal numbers out


class SubsetTrees:
    """The memory for a tree over each of several heads. See `kernels.averaging`."""

    def __init__(self, weighting: Weighting, regressors: Regressors, tail: np.ndarray, n_heads: int) -> None:
        self.weighting, self.regressors, self.tail = weighting, regressors, tail
        widths = (regressors.term_of == tail[:, None]).sum(axis=1)
        self.columns = np.flatnonzero(np.isin(regressors.term_of, tail))
        self.subsets = 1 - (np.arange(1 << len(tail))[:, None] >> np.arange(len(tail)) & 1)
        self.subset_ranks, self.subset_sizes = self.subsets @ widths[:, None], self.subsets.sum(axis=1, keepdims=True)

        m, levels = len(self.columns), np.repeat(np.arange(len(tail) + 1), [*widths, 1])
        i, j = np.triu_indices(m + 1)
        cells = (1 << levels[i]).sum() + 2 * len(regressors.term_of) * (m + 2)
        self.capacity = int(max(min(_BLOCK_CELLS // cells, n_heads), 1))
        lengths = (self.capacity << levels[i]) + 8  # the gaps keep entries from competing for one set of the cache
        at = np.empty((m + 1, m + 1), dtype=np.int64)
        at[i, j] = at[j, i] = np.cumsum(lengths) - lengths
        starts = np.r_[0, np.cumsum(widths)]
        self.tree = Tree(starts, at, np.empty(lengths.sum()), np.empty(lengths.sum()), np.empty((2, lengths[-1])))
        self.work = regressors.work_area(1 + len(regressors.term_of))
        self.threshold = -math.inf  # a log weight that enough models have reached already

    def pools(self, heads: np.ndarray, rank: int, counts: np.ndarray | None) -> list[Pool]:
        """The pool of heads of one rank with all their tails, unless none of them has any weight."""
        regressors, tree = self.regressors, self.tree
        n, m, status = len(heads), len(self.columns), regressors.status(heads)
        status[:, self.tail] = TAIL
        fits = np.zeros((n, len(regressors.term_of), m + 2))
        fit_heads(regressors.columns, regressors.term_of, status, self.work, tree, fits)
        fit_subsets(tree, n)
        rss, ranks = tree.factors[tree.at[m, m] :][: n << len(self.tail)].reshape(-1, n), rank + self.subset_ranks

        log_weights = self._log_weights(heads, rss, ranks)
        scale = float(np.fmax.reduce(log_weights, axis=None))
        if not scale > -math.inf:
            return []
        possible = log_weights > -np.inf
        if counts is None:
            weights = np.exp(np.fmax(log_weights - scale, _NEGLIGIBLE))
            weights -= np.exp(_NEGLIGIBLE)
        else:
            weights = possible * counts.astype(float)
        leaders = self._leaders(heads, log_weights) if scale >= self.threshold else {}
        named = {members: weights.flat[node] for members, node in leaders.items()}

        noise = weights * self.weighting.error_variance(rss, ranks)
        weights, noise, of_tail = weights.ravel(), noise.ravel(), np.empty(len(self.tail))
        pool_subsets(tree, n, weights, noise, of_tail)
        mass = float(weights[:n].sum())
        inclusion = weights[:n] @ heads / mass
        inclusion[self.tail] = of_tail / mass
        coef, variance = self._coefficients(fits, weights[:n], noise[:n])
        return [
            Pool(
                scale if counts is None else 0.0,
                mass,
                int(np.count_nonzero(possible)) if counts is None else round(mass),
                inclusion,
                coef / regressors.units,
                variance / regressors.units**2,
                rank + inclusion[self.tail] @ np.diff(tree.starts),
                float(noise[:n].sum()) / mass,
                {members: log_weights.flat[node] for members, node in leaders.items()},
                {members: weight / mass for members, weight in named.items()},
            )
        ]

    def count(self, heads: np.ndarray, rank: int) -> int:
        """How many models the pool of these heads would hold."""
        any_rss = np.full((1, 1), self.weighting.goal.problem.null_deviance)
        possible = self._log_weights(heads, any_rss, rank + self.subset_ranks) > -np.inf
        return int(np.count_nonzero(possible)) * len(heads) // possible.shape[1]

    def _log_weights(self, heads: np.ndarray, rss: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """By subset of the tail and by head."""
        weighting, needs = self.weighting, self.weighting.goal.problem.terms.needs
        log_weights = weighting.log_likelihood(rss, ranks)
        if weighting.log_prior.any():
            log_weights = log_weights + weighting.log_prior[self.subset_sizes + heads.sum(axis=1)]
        if len(needs):
            orphans = heads @ needs[self.tail].T.astype(int) < needs[self.tail].sum(axis=1) - 1
            bits = 1 << np.arange(len(self.tail))
            log_weights = np.where((self.subsets @ bits)[:, None] & (orphans @ bits), np.nan, log_weights)
        return log_weights

    def _leaders(self, heads: np.ndarray, log_weights: np.ndarray) -> dict[bytes, int]:
        """The members and the nodes of the best few, if they are among the best so far."""
        top, flat = self.weighting.goal.top, log_weights.ravel()
        nodes = np.flatnonzero((flat >= self.threshold) & (flat > -np.inf))
        if len(nodes) >= top:
            nodes = nodes[np.argpartition(flat[nodes], -top)[-top:]]
            self.threshold = flat[nodes].min()
        members = heads[nodes % len(heads)]
        members[:, self.tail] = self.subsets[nodes // len(heads)]
        return dict(zip(map(bytes, members), nodes.tolist(), strict=True))

    def _coefficients(self, fits: np.ndarray, weights: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every coefficient is a linear function of the tail's, whose moments are in the roots."""
        m = len(self.columns)
        roots = self.tree.moments[self.tree.at[:m] + np.arange(len(weights))[:, None, None]]
        slopes = -fits[:, :, :m]
        slopes[:, self.columns, np.arange(m)] = 1.0
        means = fits[:, :, m] + (slopes @ roots[:, :, m:])[:, :, 0]
        scatter = fits[:, :, m + 1] * noise[:, None] + (slopes @ roots[:, :, :m] * slopes).sum(axis=2)
        coef, between = mixture(weights / weights.sum(), means, np.zeros(1))
        return coef, between + scatter.sum(axis=0) / weights.sum()

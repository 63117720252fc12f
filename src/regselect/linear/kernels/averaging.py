"""Fit all subsets of a few terms, the tail, beside each of a batch of other models, the heads; and average them.

The subsets are the leaves of a binary tree. A node holds the triangular factor of the columns still undecided, with the
response last. Taking a term in only strips its rows; leaving it out rotates them into the rest. On the way back up, a
node holds the mean and the scatter of those columns' coefficients over its leaves, and each stripped row gives one more
coefficient by back substitution. Most nodes are near the leaves, where factors are tiny, so a model costs O(1).

A whole level is worked at once. Node `subset × heads + head` has bit t of `subset` set if term t is left out.
"""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.compiling.simd import add_multiple, clear
from regselect.linear.kernels.householder import Columns, gather, triangularise

HEAD, TAIL = 1, 2  # a term's status


class Tree(NamedTuple):
    starts: np.ndarray  # term t has the columns from starts[t] to starts[t + 1]
    at: np.ndarray  # where the nodes' entries (i, j) begin; symmetric
    factors: np.ndarray  # the last diagonal entry is squared: it is the RSS
    moments: np.ndarray  # the scatter, with the means in the response's column
    spare: np.ndarray  # two rows of scratch


@entry
def fit_heads(
    source: Columns, term_of: np.ndarray, status: np.ndarray, work: Columns, tree: Tree, fit: np.ndarray
) -> None:
    """Fit each head, and put what it leaves of the tail and the response at its root.

    `fit[head, column]`, zero on entry, gets the column's coefficient when each of the tail's columns, and then the
    response, is regressed on the head. Its last entry gets that coefficient's variance, in units of the error's.
    """
    vectors, heights = work
    m = len(tree.at) - 1
    for head in range(len(status)):
        n = gather(source, term_of, status[head], HEAD, work, 0)
        rank = triangularise(work, gather(source, term_of, status[head], TAIL, work, n), 1)
        k, rss = rank - m, 0.0
        for i in range(m):
            for j in range(i, m + 1):
                tree.factors[tree.at[i, j] + head] = vectors[n + j, k + i]
        for i in range(rank, vectors.shape[1]):
            rss += vectors[n + m, i] ** 2
        tree.factors[tree.at[m, m] + head] = rss

        for axis in range(k):  # with these as right-hand sides too, back substitution also inverts the triangle
            clear(vectors[n + m + 1 + axis], 0, k)
            vectors[n + m + 1 + axis, axis] = 1.0
        place = n
        for column in range(len(term_of) - 1, -1, -1):
            if status[head, term_of[column]] != HEAD:
                continue
            place -= 1
            axis = heights[place - 1] if place else 0
            if heights[place] == axis:  # aliased
                continue
            reciprocal = 1 / vectors[place, axis]
            for j in range(m + 1 + k):
                coef = vectors[n + j, axis] * reciprocal
                add_multiple(vectors[n + j], -coef, vectors[place], 0, axis)
                fit[head, column, min(j, m + 1)] += coef if j <= m else coef * coef


@kernel
def _copy(n: int, out: np.ndarray, a: np.ndarray) -> None:
    for node in range(n):
        out[node] = a[node]


@kernel
def _add(n: int, out: np.ndarray, multiple: float, a: np.ndarray) -> None:
    for node in range(n):
        out[node] += multiple * a[node]


@kernel
def _add_product(n: int, out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for node in range(n):
        out[node] += a[node] * b[node]


@entry
def fit_subsets(tree: Tree, n_heads: int) -> None:
    """Work out the factor of every node, from the roots down to the leaves."""
    starts, at, factors, outgoing, spare = tree
    m, cos, sin = len(at) - 1, spare[0], spare[1]
    for term in range(len(starts) - 1):
        n, rest = n_heads << term, starts[term + 1]
        for i in range(rest, m + 1):
            for j in range(i, m + 1):
                _copy(n, factors[at[i, j] + n :], factors[at[i, j] :])
        for row in range(starts[term], rest):
            for j in range(rest, m + 1):
                _copy(n, outgoing[at[row, j] :], factors[at[row, j] :])
            for i in range(rest, m):
                a, b = factors[at[i, i] + n :], outgoing[at[row, i] :]
                for node in range(n):
                    length = math.sqrt(a[node] ** 2 + b[node] ** 2)
                    reciprocal = 1 / length
                    cos[node], sin[node], a[node] = a[node] * reciprocal, b[node] * reciprocal, length
                for j in range(i + 1, m + 1):
                    a, b = factors[at[i, j] + n :], outgoing[at[row, j] :]
                    for node in range(n):
                        c, s = cos[node], sin[node]
                        a[node], b[node] = c * a[node] + s * b[node], c * b[node] - s * a[node]
            left = outgoing[at[row, m] :]
            _add_product(n, factors[at[m, m] + n :], left, left)


@kernel
def _solve_row(tree: Tree, i: int, n: int, noise: np.ndarray) -> None:
    """Extend the moments of the first n nodes to the coefficient of column i. Its row of the factor is overwritten."""
    _, at, factors, moments, _ = tree
    m, pivot = len(at) - 1, factors[at[i, i] :]
    mean, own, y = moments[at[i, m] :], moments[at[i, i] :], factors[at[i, m] :]
    for node in range(n):
        pivot[node] = -1 / pivot[node]
        mean[node], own[node] = -y[node] * pivot[node], noise[node] * pivot[node] ** 2
    for j in range(i + 1, m):
        slope, scatter = factors[at[i, j] :], moments[at[i, j] :]
        for node in range(n):
            slope[node] *= pivot[node]
            scatter[node] = 0.0
    for j in range(i + 1, m):
        slope, scatter = factors[at[i, j] :], moments[at[i, j] :]
        for other in range(i + 1, m):
            _add_product(n, scatter, factors[at[i, other] :], moments[at[other, j] :])
        _add_product(n, own, slope, scatter)
        _add_product(n, mean, slope, moments[at[j, m] :])


@entry
def pool_subsets(tree: Tree, n_heads: int, weights: np.ndarray, noise: np.ndarray, inclusion: np.ndarray) -> None:
    """Pool the leaves into the roots, given each one's weight, and its weight times its error variance.

    Those two are pooled in place. `inclusion` gets the weight of the leaves that have each term.
    """
    starts, at, factors, moments, spare = tree
    m, shift, spread = len(at) - 1, spare[0], spare[1]
    for term in range(len(starts) - 2, -1, -1):
        n, first, rest = n_heads << term, starts[term], starts[term + 1]
        for i in range(rest - 1, first - 1, -1):
            _solve_row(tree, i, n, noise)
        total = 0.0
        for node in range(n):
            total += weights[node]
        inclusion[term] = total

        # Chan's update for pooling two groups. The gaps between their means go where the factors' last column was.
        without, noise_without = weights[n:], noise[n:]
        for node in range(n):
            shift[node] = -without[node] / (weights[node] + without[node] + 1e-300)
            spread[node] = -shift[node] * weights[node]
            weights[node] += without[node]
            noise[node] += noise_without[node]
        for i in range(m - 1, first - 1, -1):
            gap, mean = factors[at[i, m] :], moments[at[i, m] :]
            _copy(n, gap, mean)
            if i >= rest:
                _add(n, gap, -1.0, moments[at[i, m] + n :])
            _add_product(n, mean, shift, gap)
            for j in range(i, m):
                scatter, other = moments[at[i, j] :], factors[at[j, m] :]
                for node in range(n):
                    scatter[node] += spread[node] * gap[node] * other[node]
                if i >= rest:
                    _add(n, scatter, 1.0, moments[at[i, j] + n :])

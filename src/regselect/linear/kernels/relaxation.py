"""Choose D and ν for the perspective bound, by solving a convex relaxation that charges `price` for each column.

With Δ = D⁻¹, the relaxation lets column j be in the model to the degree z_j = min(|u_j| √(Δ_j/price), 1). It minimises

    RSS(u) + price × Σ z_j (2 − z_j)

over the coefficients u, and ν = c − Gu at the minimum. Only one thing here bears on exactness: that D − H is positive
semidefinite, which `_make_feasible` ensures.
"""

import math

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import (
    LANES,
    View,
    add_multiple,
    assign,
    before,
    clear,
    dot,
    fill,
    n_packs,
    packs,
    total,
    where,
)
from regselect.linear.kernels.node import (
    DEPENDENT,
    SCRATCH,
    SCRATCH_2,
    SCRATCH_3,
    VECTOR,
    Node,
    gram,
    inverse,
    warm_start,
)
from regselect.linear.kernels.terms import average_by_term
from regselect.search.problem import Terms

GRADIENT = SCRATCH  # the row of the gram side that holds ν

# A column's warm start is a pack for its vector v, then these numbers.
NORM = LANES  # of v
COEFFICIENT = LANES + 1  # u_j
PULL = LANES + 2  # β_j − Σ H_ij ν_i over the other columns
MAJORANT = LANES + 3  # D_j
DELTA = LANES + 4  # 1/D_j, or 0 for a column that others span, which the relaxation takes for nothing
THRESHOLD = LANES + 5  # √(price Δ_j): a column stays out while |ν_j| is under this
PART = LANES + 6  # 0 if the column is out, ±1 if it is partly in, and ±2 if wholly, with the sign of u_j
SLOT = LANES + 7  # its row in the inverse of the active set's Hessian, or −1

PASSES = 3  # of the mixing method


@kernel
def subtract_rows(out: View, multiples: View, rows: View, n: int, start: int, stop: int) -> None:
    """out −= Σ multiples[i] × rows[i] for i under n, over the packs that hold entries `start` to `stop`."""
    source = packs(rows)
    for p in range(start // LANES, n_packs(stop)):
        a = b = c = d = fill(0.0)  # four sums, so that no addition waits for the one before
        for quartet in range(n // 4):
            i = 4 * quartet
            a += multiples[i] * source[i, p]
            b += multiples[i + 1] * source[i + 1, p]
            c += multiples[i + 2] * source[i + 2, p]
            d += multiples[i + 3] * source[i + 3, p]
        for i in range(n - n % 4, n):
            a += multiples[i] * source[i, p]
        packs(out)[p] -= (a + b) + (c + d)


@inline
def _best_norm(worth: float, coupling: float) -> float:
    """The length of √H_jj v_j at which one column's part of the relaxation is least, with all others fixed.

    `worth` is the column's drop cost over the price, and `coupling` the squared length of Σ H_ij v_i / √H_jj. With
    z = sin²θ that part is sin²θ + (√worth cos θ − √coupling sin θ)², so θ comes from a 2 × 2 eigenvector. The two small
    constants leave room for the other columns to change.
    """
    worth += 0.05
    half, cross = (coupling + 1 - worth) / 2, math.sqrt(worth * coupling)
    tangent = cross / (half + math.sqrt(half * half + cross * cross))
    length = tangent * (worth - cross * tangent) / (1 + tangent * tangent)
    return math.sqrt(length * length / worth + 0.001)


@inline
def _make_feasible(side: View, m: int, weights: View, factor: View, start: View) -> None:
    """Factorise D − H by Cholesky's method, and raise D wherever a pivot is too small."""
    multiples = side[SCRATCH]
    for i in range(m):
        row = factor[i]
        assign(row, -1.0, side[i], m)
        row[i] += start[i, MAJORANT]
        for earlier in range(i):
            multiples[earlier] = factor[earlier, i] * factor[earlier, earlier]
        subtract_rows(row, multiples, factor, i, i, m)
        load = fill(0.0)  # a small pivot is paid for by the later columns
        for p in range(i // LANES, n_packs(m)):
            load += where(before(m, p) & ~before(i + 1, p), packs(weights)[p] * packs(row)[p] * packs(row)[p], 0.0)
        pivot = max(row[i], math.sqrt(total(load) / weights[i]) / 2, start[i, MAJORANT] / 1000)
        start[i, MAJORANT] = (start[i, MAJORANT] + (pivot - row[i])) * (
            1 + 1e-6
        )  # far more than the rounding in the factorisation
        row[i] = 1 / pivot


@kernel
def choose_diagonal(node: Node, price: float, factor: View) -> int:
    """Choose a small D ⪰ H, and return the work that took.

    The least weighted sum of D is the dual of a max-cut relaxation: the most that Σ H_ij v_i'v_j can be, for vectors of
    given lengths. The mixing method turns one vector at a time. The lengths follow how much the bound gains from each
    D_j, which is most where a column is half in.
    """
    m, side, start = node.m, inverse(node), warm_start(node)
    weights, pull = gram(node)[SCRATCH_2], gram(node)[SCRATCH_3]
    for j in range(0 if node.warm else m):
        start[j, NORM], start[j, COEFFICIENT], start[j, PULL] = 0.2 / math.sqrt(side[j, j]), 0.0, side[VECTOR, j]
        packs(start)[j, 0] = where(1 << j % LANES, start[j, NORM], 0.0)
    passes = PASSES if node.warm else 2 * PASSES
    for _ in range(passes):
        for j in range(m):
            packs(start)[j, 0] *= 1e-9  # out of its own sum, unless that has nothing else
            packs(pull)[0] = fill(0.0)
            subtract_rows(pull, side[j], start, m, 0, LANES)
            squared, reciprocal = dot(pull, pull, 0, LANES), 1 / side[j, j]
            best = _best_norm(start[j, PULL] ** 2 / price * reciprocal, squared * reciprocal) * math.sqrt(reciprocal)
            norm = start[j, NORM] = (start[j, NORM] + best) / 2
            excess = math.sqrt(squared) / norm
            assign(start[j], -1 / excess, pull, LANES)
            start[j, MAJORANT], weights[j] = 1.02 * (side[j, j] + excess), norm * norm
    _make_feasible(side, m, weights, factor, start)
    node.warm = m
    return m * (passes * (60 + m // 2) + 100 + m * (2 + m // 100))


@kernel
def descend(node: Node, terms: Terms, price: float, sums: View) -> int:
    """Improve u by a few sweeps of coordinate descent, leave ν in the gram side, and return the work that took."""
    m, side, start = node.m, gram(node), warm_start(node)
    nu, shares, means = side[GRADIENT], side[SCRATCH_2], side[SCRATCH_3]
    assign(nu, 1.0, side[VECTOR], m)
    for j in range(m):
        start[j, DELTA] = 0.0 if inverse(node)[DEPENDENT, j] else 1 / start[j, MAJORANT]
        shares[j] = start[j, COEFFICIENT]
        start[j, THRESHOLD] = math.sqrt(price * start[j, DELTA])
    subtract_rows(nu, shares, side, m, 0, m)
    sweeps = 4 if terms.tied else 2
    for _ in range(sweeps):
        if terms.tied:  # a term's columns share its price in proportion to their s
            for j in range(m):
                shares[j] = (nu[j] + start[j, DELTA] * start[j, COEFFICIENT]) ** 2 / start[j, DELTA] + 1e-6 * price
            average_by_term(node, terms, shares, means, sums)
            for j in range(m):
                start[j, THRESHOLD] = math.sqrt(price * start[j, DELTA] * (shares[j] / means[j]))
        for j in range(m):
            u, diagonal = start[j, COEFFICIENT], side[j, j]
            slope = nu[j] + diagonal * u
            if u != 0 or abs(slope) > start[j, THRESHOLD]:
                partly = max(abs(slope) - start[j, THRESHOLD], 0.0) / (diagonal - start[j, DELTA])
                start[j, COEFFICIENT] = math.copysign(min(partly, abs(slope) / diagonal), slope)
                add_multiple(nu, u - start[j, COEFFICIENT], side[j], 0, m)
    return m * (40 + m // 2) * sweeps


@kernel
def _move(node: Node, j: int, part: float, hessian: View, slots: np.ndarray, n: int) -> int:
    """Give column j a new PART, and update the inverse Hessian of the n slots in use. Return their new number."""
    side, start = gram(node), warm_start(node)
    entries, y = side[SCRATCH_2], side[SCRATCH_3]
    if start[j, SLOT] < 0:
        start[j, SLOT], slots[n] = n, j
        clear(hessian[n], 0, LANES * n_packs(node.m))
        n += 1
    slot = int(start[j, SLOT])
    if start[j, PART] == 0:  # border it with a new row
        for i in range(n):
            entries[i] = side[j, slots[i]]
        for p in range(n_packs(n)):
            packs(y)[p] = fill(0.0)
        subtract_rows(y, entries, hessian, n, 0, n)
        pivot = side[j, j] - (start[j, DELTA] if abs(part) == 1 else 0.0)
        pivot += 1e-6 * side[j, j] if start[j, DELTA] == 0 else 0.0  # a ridge, as the other columns span this one
        for i in range(n):
            pivot += entries[i] * y[i]
        y[slot], scale = 1.0, 1 / pivot
    else:  # take its row out, or change its diagonal entry by Δ
        assign(y, 1.0, hessian[slot], n)
        scale = -1 / (y[slot] + (0.0 if part == 0 else (abs(part) - abs(start[j, PART])) / start[j, DELTA]))
    for i in range(n):
        add_multiple(hessian[i], scale * y[i], y, 0, n)
    start[j, PART] = part
    return n


@kernel
def converge(node: Node, hessian: View, slots: np.ndarray) -> int:
    """Finish by an active-set method, as descent stalls under collinearity. Return the work that took.

    The objective is quadratic while no column changes its PART. Each step goes to that quadratic's minimum, or as far
    as the first change.
    """
    m, side, start = node.m, gram(node), warm_start(node)
    nu, slopes, step = side[GRADIENT], side[SCRATCH_2], side[SCRATCH_3]
    n = 0
    for j in range(m):
        u, start[j, PART], start[j, SLOT] = start[j, COEFFICIENT], 0.0, -1.0
        if u != 0:
            part = 1.0 if abs(u) * start[j, DELTA] < start[j, THRESHOLD] else 2.0
            n = _move(node, j, math.copysign(part, u), hessian, slots, n)
    work = 10 * m + n * n * (3 + n // 16)
    for _ in range(2 * m):
        work += 100 + 2 * m + n * (15 + n_packs(m + n))
        for i in range(n):
            column = start[slots[i]]
            slopes[i] = 0.0 if column[PART] == 0 else -nu[slots[i]]
            if abs(column[PART]) == 1:
                slopes[i] += column[PART] * column[THRESHOLD] - column[DELTA] * column[COEFFICIENT]
        for p in range(n_packs(n)):
            packs(step)[p] = fill(0.0)
        subtract_rows(step, slopes, hessian, n, 0, n)

        length, changed, part = 1.0, -1, 0.0
        for i in range(n):
            column = start[slots[i]]
            outwards, whole = step[i] * column[PART] > 0, abs(column[PART]) == 2
            if column[PART] != 0 and not (outwards and whole):
                edge = math.copysign(column[THRESHOLD] / column[DELTA], column[PART]) if outwards or whole else 0.0
                if abs(edge - column[COEFFICIENT]) < length * abs(step[i]):
                    length, changed = abs((edge - column[COEFFICIENT]) / step[i]), slots[i]
                    part = column[PART] + math.copysign(1.0, step[i])
        for i in range(n):
            if start[slots[i], PART] != 0:
                start[slots[i], COEFFICIENT] += length * step[i]
                add_multiple(nu, -length * step[i], side[slots[i]], 0, m)

        if changed < 0:  # at the minimum, so let in the column that is furthest over its threshold
            most = 1.01
            for j in range(m):
                if abs(nu[j]) > most * start[j, THRESHOLD] > 0 and start[j, PART] == 0:
                    most, changed, part = abs(nu[j]) / start[j, THRESHOLD], j, math.copysign(1.0, nu[j])
            if changed < 0:
                break
        if part == 0:
            start[changed, COEFFICIENT] = 0.0
        n = _move(node, changed, part, hessian, slots, n)
    return work


@inline
def most_relied_on(node: Node) -> int:
    """The column to branch on. Dropping it raises the bound by up to u_j²(G_jj − Δ_j), and keeping it with 1 − z_j."""
    best, most = 0, 0.0
    for j in range(node.m):
        column = warm_start(node)[j]
        z = min(abs(column[COEFFICIENT]) * column[DELTA] / column[THRESHOLD], 1.0)
        reliance = column[COEFFICIENT] ** 2 * (gram(node)[j, j] - column[DELTA]) * (2 - z)
        if reliance > most:
            best, most = j, reliance
    return best

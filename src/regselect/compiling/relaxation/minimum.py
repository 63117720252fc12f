"""Minimise the relaxation: a few sweeps of coordinate descent, and then an active-set method. Both keep ν = c − Gu."""

import math

from regselect.compiling.decorators import kernel
from regselect.compiling.relaxation.state import COEFFICIENT, DELTA, PART, SLOT, THRESHOLD
from regselect.compiling.simd import LANES, View, add_multiple, assign, clear, fill, n_packs, packs, subtract_rows

Scratch = tuple[View, View, View, View]  # two vectors, a matrix, and a vector of column numbers


@kernel
def descend(g: View, m: int, state: View, nu: View) -> int:
    """Make one sweep, and return the work that took."""
    for j in range(m):
        u, diagonal = state[j, COEFFICIENT], g[j, j]
        slope = nu[j] + diagonal * u
        if u != 0 or abs(slope) > state[j, THRESHOLD]:
            partly = max(abs(slope) - state[j, THRESHOLD], 0.0) / (diagonal - state[j, DELTA])
            state[j, COEFFICIENT] = math.copysign(min(partly, abs(slope) / diagonal), slope)
            add_multiple(nu, u - state[j, COEFFICIENT], g[j], 0, m)
    return m * (40 + m // 2)


@kernel
def _move(g: View, m: int, state: View, scratch: Scratch, j: int, part: float, n: int) -> int:
    """Give column j a new PART, and update the inverse Hessian of the n slots in use. Return their new number."""
    entries, y, hessian, slots = scratch
    if state[j, SLOT] < 0:
        state[j, SLOT], slots[n] = n, j
        clear(hessian[n], 0, LANES * n_packs(m))
        n += 1
    slot = int(state[j, SLOT])
    if state[j, PART] == 0:  # border it with a new row
        for i in range(n):
            entries[i] = g[j, int(slots[i])]
        for p in range(n_packs(n)):
            packs(y)[p] = fill(0.0)
        subtract_rows(y, entries, hessian, n, 0, n)
        pivot = g[j, j] - (state[j, DELTA] if abs(part) == 1 else 0.0)
        pivot += 1e-6 * g[j, j] if state[j, DELTA] == 0 else 0.0  # a ridge, as the other columns may span this one
        for i in range(n):
            pivot += entries[i] * y[i]
        y[slot], scale = 1.0, 1 / pivot
    else:  # take its row out, or change its diagonal entry by Δ
        assign(y, 1.0, hessian[slot], n)
        scale = -1 / (y[slot] + (0.0 if part == 0 else (abs(part) - abs(state[j, PART])) / state[j, DELTA]))
    for i in range(n):
        add_multiple(hessian[i], scale * y[i], y, 0, n)
    state[j, PART] = part
    return n


@kernel
def converge(g: View, m: int, state: View, nu: View, scratch: Scratch) -> int:
    """Finish by an active-set method, as descent stalls under collinearity. Return the work that took.

    The objective is quadratic while no column changes its PART. Each step goes to that quadratic's minimum, or as far
    as the first change.
    """
    slopes, step, hessian, slots = scratch
    n = 0
    for j in range(m):
        u, state[j, PART], state[j, SLOT] = state[j, COEFFICIENT], 0.0, -1.0
        if u != 0:
            part = 1.0 if abs(u) * state[j, DELTA] < state[j, THRESHOLD] else 2.0
            n = _move(g, m, state, scratch, j, math.copysign(part, u), n)
    work = 10 * m + n * n * (3 + n // 16)
    for _ in range(2 * m):
        work += 100 + 2 * m + n * (15 + n_packs(m + n))
        for i in range(n):
            column = state[int(slots[i])]
            slopes[i] = 0.0 if column[PART] == 0 else -nu[int(slots[i])]
            if abs(column[PART]) == 1:
                slopes[i] += column[PART] * column[THRESHOLD] - column[DELTA] * column[COEFFICIENT]
        for p in range(n_packs(n)):
            packs(step)[p] = fill(0.0)
        subtract_rows(step, slopes, hessian, n, 0, n)

        length, changed, part = 1.0, -1, 0.0
        for i in range(n):
            column = state[int(slots[i])]
            outwards, whole = step[i] * column[PART] > 0, abs(column[PART]) == 2
            if column[PART] != 0 and not (outwards and whole):
                edge = math.copysign(column[THRESHOLD] / column[DELTA], column[PART]) if outwards or whole else 0.0
                if abs(edge - column[COEFFICIENT]) < length * abs(step[i]):
                    length, changed = abs((edge - column[COEFFICIENT]) / step[i]), int(slots[i])
                    part = column[PART] + math.copysign(1.0, step[i])
        for i in range(n):
            if state[int(slots[i]), PART] != 0:
                state[int(slots[i]), COEFFICIENT] += length * step[i]
                add_multiple(nu, -length * step[i], g[int(slots[i])], 0, m)

        if changed < 0:  # at the minimum, so let in the column that is furthest over its threshold
            most = 1.01
            for j in range(m):
                if abs(nu[j]) > most * state[j, THRESHOLD] > 0 and state[j, PART] == 0:
                    most, changed, part = abs(nu[j]) / state[j, THRESHOLD], j, math.copysign(1.0, nu[j])
            if changed < 0:
                break
        if part == 0:
            state[changed, COEFFICIENT] = 0.0
        n = _move(g, m, state, scratch, changed, part, n)
    return work

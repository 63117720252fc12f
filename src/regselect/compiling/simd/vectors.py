"""Vectors whose storage is whole packs, and the few operations on them that all kernels share."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd.pack import LANES, fill, intrinsic, total, where
from regselect.compiling.simd.view import View, packs


def padded(length: int) -> int:
    """The least whole number of packs that holds `length` numbers, as a count of numbers."""
    return -(-length // LANES) * LANES


def zeros(rows: int, length: int) -> np.ndarray:
    """A matrix whose rows are whole packs, each on its own cache line."""
    size = rows * padded(length)
    memory = np.zeros(size + LANES)
    start = -memory.__array_interface__["data"][0] // 8 % LANES
    return memory[start : start + size].reshape(rows, padded(length))


@intrinsic
def n_packs(_: Any, length: Any) -> Any:
    """How many packs hold `length` numbers."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.udiv(builder.add(args[0], args[0].type(LANES - 1)), args[0].type(LANES))

    return types.int64(types.int64), emit


@inline
def before(index: int, pack: int) -> int:
    """The bits of a pack's entries that come before an index."""
    return (1 << min(max(index - pack * LANES, 0), LANES)) - 1


@inline
def only(index: int, pack: int) -> int:
    """The bit of an index, if it is in this pack."""
    return (index // LANES == pack) << index % LANES


@inline
def dot(a: View, b: View, start: int, stop: int) -> float:
    """The inner product over the packs that hold entries `start` to `stop`."""
    products = fill(0.0)
    for p in range(start // LANES, n_packs(stop)):
        products += packs(a)[p] * packs(b)[p]
    return total(products)


@inline
def add_multiple(a: View, multiple: float, b: View, start: int, stop: int) -> None:
    """a += multiple × b, over the packs that hold entries `start` to `stop`."""
    for p in range(start // LANES, n_packs(stop)):
        packs(a)[p] += multiple * packs(b)[p]


@inline
def assign(a: View, multiple: float, b: View, stop: int) -> None:
    """a = multiple × b, over the packs that hold the first `stop` entries."""
    for p in range(n_packs(stop)):
        packs(a)[p] = multiple * packs(b)[p]


@inline
def clear(a: View, start: int, stop: int) -> None:
    """Set entries `start` to `stop` to zero."""
    for p in range(start // LANES, n_packs(stop)):
        packs(a)[p] = where(before(stop, p) & ~before(start, p), 0.0, packs(a)[p])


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

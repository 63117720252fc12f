"""SIMD arithmetic for kernels, on any processor.

A node's rows are a few dozen numbers long, too short for the compiler's own loop vectoriser. So kernels say
`packs(row)[p]` for eight numbers at once, and LLVM splits such a pack into whatever registers there are.
"""

from regselect.compiling.simd.pack import LANES, count, fill, first_lane, larger, largest, total, where
from regselect.compiling.simd.vectors import (
    add_multiple,
    assign,
    before,
    clear,
    dot,
    n_packs,
    only,
    padded,
    subtract_rows,
    zeros,
)
from regselect.compiling.simd.view import View, matrix_at, numbers, packs

__all__ = [
    "LANES", "View", "add_multiple", "assign", "before", "clear", "count", "dot", "fill", "first_lane", "larger",
    "largest", "matrix_at", "n_packs", "numbers", "only", "packs", "padded", "subtract_rows", "total", "where", "zeros",
]  # fmt: skip

"""The memory that the kernels write to. Each search, and each batch of fits, has its own."""

import numpy as np

from regselect.compiling.simd import LANES, padded, zeros
from regselect.glm.basis import Basis
from regselect.glm.kernels.losses import EXPANSION_ROWS
from regselect.glm.kernels.memory import BATCH, COLUMN_SCRATCH, N_VECTORS, QUADRATIC, ROW_SCRATCH, WORKSPACE
from regselect.glm.response import Response


class Workspace:
    """The records that kernels take, and the arrays whose addresses they hold."""

    def __init__(self, basis: Basis, n_models: int) -> None:
        n_tiles, p, tile = basis.tiles.shape
        n, width = n_tiles * tile, basis.coordinates.shape[1]
        self.basis = basis
        self.row_scratch, self.column_scratch = (
            zeros(ROW_SCRATCH, n),
            zeros(COLUMN_SCRATCH + 3 * BATCH // 8, width),
        )
        self._models = np.empty((n_models, model_size(basis) + LANES))  # most of it is never touched

        self.spaces = np.zeros(1, WORKSPACE)
        self.record = record = self.spaces[0]
        record["n"], record["p"], record["n_base"], record["width"] = n, p, basis.n_base, self.column_scratch.shape[1]
        record["tiles"], record["coordinates"] = address(basis.tiles), address(basis.coordinates)
        record["row_scratch"], record["column_scratch"] = address(self.row_scratch), address(self.column_scratch)

        self.models = np.zeros(n_models, QUADRATIC)
        self.models["own_expansion"] = -(-address(self._models) // 64) * 64 + self._models.strides[0] * np.arange(
            n_models
        )
        self.models["address"] = self.models["own_expansion"] + 8 * EXPANSION_ROWS * n

    def use(self, response: Response) -> None:
        self.response = response
        self.record["kind"] = response.kind
        self.record["response"] = self.record["whole_response"] = address(response.rows)


def model_size(basis: Basis) -> int:
    """How many numbers a quadratic model of all the columns takes."""
    n_tiles, p, tile = basis.tiles.shape
    width = padded(max(p, 1))
    return EXPANSION_ROWS * n_tiles * tile + (N_VECTORS + 2 * width) * width


def address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])

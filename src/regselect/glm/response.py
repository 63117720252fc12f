"""A response as the kernels take it: one of four convex losses, and its amounts and offset for each row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regselect.compiling.simd import zeros
from regselect.glm.kernels.losses import AT, EXPANSION_ROWS, EXPONENTIAL, OFFSET, A, B, expand_rows
from regselect.glm.kernels.memory import TILE


@dataclass(frozen=True, eq=False)
class Response:
    kind: int
    rows: np.ndarray  # A, B and OFFSET, padded to whole tiles by rows with no loss
    n: int  # before padding
    saturated_loss: float  # if every observation had a mean of its own

    @classmethod
    def of(cls, kind: int, a: np.ndarray, b: np.ndarray, offset: np.ndarray, saturated_loss: float = 0.0) -> Self:
        rows = zeros(3, -(-len(a) // TILE) * TILE)
        rows[A, : len(a)], rows[B, : len(a)], rows[OFFSET, : len(a)] = a, b, offset
        return cls(kind, rows, len(a), saturated_loss)

    def deviance(self, loss: float) -> float:
        return max(2 * (loss - self.saturated_loss), 0.0)

    def expand(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The total loss and each row's expansion, where Xβ has these values."""
        out = np.zeros((EXPANSION_ROWS, self.rows.shape[1]))
        np.add(scores, self.rows[OFFSET, : self.n], out=out[AT, : self.n])
        return expand_rows(self.kind, self.rows, out), out[:, : self.n]

    @property
    def sides(self) -> np.ndarray:
        """For each row, 1 or −1 if its loss falls for ever as its predictor goes that way, and otherwise 0."""
        return np.sign(self.rows[A, : self.n]) - np.sign(self.rows[B, : self.n])

    def rough_scores(self) -> np.ndarray:
        """Values of Xβ near those that would suit each row best. Regressing them on X gives a fit its start."""
        a, b, offset = self.rows[:, : self.n]
        if self.kind == EXPONENTIAL:
            return -1.0 * (a == 0) - offset
        half = np.minimum(a + b, 1.0) / 2
        return np.log((a + half) / (b + half)) - offset

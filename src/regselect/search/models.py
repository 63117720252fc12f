"""A batch of models, and the order of those that tie."""

from typing import NamedTuple

import numpy as np

from regselect.search.problem import Problem

TIE = 1e-11  # fits that differ by less than this fraction may be the same but for rounding
SLACK = 100 * TIE  # and those that differ by more than this never tie


class Models(NamedTuple):
    members: np.ndarray  # a row for each model, with 1 for each of its free terms
    deviance: np.ndarray
    ranks: np.ndarray

    def take(self, which: np.ndarray) -> "Models":
        return Models(self.members[which], self.deviance[which], self.ranks[which])

    def plus(self, others: "Models") -> "Models":
        return Models(*map(np.concatenate, zip(self, others, strict=True)))

    def lacking(self, members: np.ndarray) -> np.ndarray:
        """Which rows of `members` are not among these models, each once."""
        places = dict(zip(_keys(members), range(len(members)), strict=True))
        for key in _keys(self.members):
            places.pop(key, None)
        return np.fromiter(places.values(), np.int64, len(places))

    def in_order(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """The order by rank, deviance and earlier terms; and the deviances in that order, made equal within ties."""
        order = np.lexsort((self.deviance, self.ranks))
        deviance, ranks = self.deviance[order], self.ranks[order]
        floor = problem.full_deviance  # is the same number in every deviance, so rounding acts on the rest
        rounding = TIE / 10 * np.sqrt(abs(deviance - floor)) * abs(problem.null_deviance - floor) ** 0.5
        rounding = np.minimum(rounding + 5e-16 * deviance, SLACK * deviance)
        tied = (deviance[1:] <= (deviance + rounding)[:-1]) & (ranks[1:] == ranks[:-1])
        if not tied.any():
            return order, deviance
        head = np.maximum.accumulate(np.where(np.r_[False, tied], 0, np.arange(len(deviance))))
        return order[np.lexsort((*-self.members[order].T[::-1], head))], deviance[head]


def _keys(members: np.ndarray) -> list[bytes]:
    return members.view(f"V{members.shape[1]}").ravel().tolist() if members.size else [b""] * len(members)

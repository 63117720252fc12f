"""What a likelihood supplies for averaging, and the exact sum. Times are estimates, the same on every machine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from regselect.search.averaging.weights import Pool, Weighting
from regselect.search.enumeration import models
from regselect.search.resources import Clock
from regselect.search.workers import run_in_order

_TASK_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Averager(ABC):
    weighting: Weighting

    chains_per_task: ClassVar[int] = 1
    least_burn_in: ClassVar[int] = 0  # sweeps
    fewest_draws: ClassVar[int] = 0  # however precise the inclusion weights are

    @property
    @abstractmethod
    def most_seconds(self) -> float:
        """Of one core: for a sum, and for sampling unless the user names the draws."""

    @abstractmethod
    def summation(self, seconds: float) -> "Summation | None":
        """The quickest way to sum over all models; None if it would take longer than that."""

    @property
    @abstractmethod
    def seconds_per_sweep(self) -> float:
        """For one chain to offer a change of each term."""

    @abstractmethod
    def advance(
        self, members: np.ndarray, rngs: Sequence[np.random.Generator], sweeps: int
    ) -> tuple[np.ndarray, list[list[Pool]]]:
        """Where some chains end after so many sweeps; and for each, the pool of its draws if they have any weight."""


@dataclass(frozen=True, eq=False)
class Summation(ABC):
    """Lists the models a batch at a time, for workers to add up."""

    weighting: Weighting
    n_listed: float  # at most

    @property
    @abstractmethod
    def seconds_each(self) -> float:
        """For one listed model."""

    @abstractmethod
    def add_up(self, members: np.ndarray, ranks: np.ndarray) -> tuple[list[Pool], int]:
        """The pool of a batch, unless it has no weight; and how many more models it has that are too light to fit."""

    def prepared(self) -> "Summation":
        """The same, after any work that is worth doing only once it has been chosen."""
        return self

    @property
    def listed_terms(self) -> np.ndarray:
        return np.arange(len(self.weighting.goal.problem.free))

    @property
    def seconds(self) -> float:
        return self.n_listed * self.seconds_each

    def run(self, clock: Clock, on_progress: Callable[[float], None]) -> tuple[Pool | None, bool]:
        """The pool of all models, or None if there is none; and whether the clock allowed the sum to finish."""
        unfinished, size = 1, math.ceil(_TASK_SECONDS / self.seconds_each)  # the listing itself is unfinished

        def tasks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            nonlocal unfinished
            for batch in self._batches(size):
                unfinished += 1
                yield batch
            unfinished -= 1

        pools: list[Pool] = []
        n_light = 0
        for done, (found, light) in enumerate(run_in_order(self.prepared().add_up, tasks(), clock), 1):
            unfinished, n_light = unfinished - 1, n_light + light
            pools = [Pool.of(pools + found, self.weighting.goal.top)] if found else pools
            on_progress(min(done * size / self.n_listed, 1.0))
        return replace(pools[0], n_models=pools[0].n_models + n_light) if pools else None, not unfinished

    def _batches(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        waiting = []
        for batch in models(self.weighting.goal, self.listed_terms):
            waiting.append(batch)
            if sum(len(ranks) for _, ranks in waiting) >= size:
                members, ranks = map(np.concatenate, zip(*waiting, strict=True))
                whole = len(ranks) // size * size
                yield from ((members[i : i + size], ranks[i : i + size]) for i in range(0, whole, size))
                waiting = [(members[whole:], ranks[whole:])]
        members, ranks = map(np.concatenate, zip(*waiting, strict=True))
        yield members, ranks

"""How long a job may take, where it runs, and who hears of it."""

import math
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple, Self

from numba.core import event


class Progress(NamedTuple):
    best: float  # the first criterion's least score so far; NaN if there is none
    lower_bound: float
    seconds: float


@dataclass(frozen=True)
class Resources:
    """The time limit counts from when this is made, so that it covers the set-up too."""

    time_limit: float | None = None
    threads: int | None = None  # all cores by default
    executor: Any = None  # a concurrent.futures.Executor or a Dask client
    on_progress: Callable[[Progress], None] | None = None
    quiet_seconds: float = 0.0  # before `on_progress` first hears
    started: float = field(default_factory=time.perf_counter)


class _Compilations(event.Listener):
    """When Numba has been compiling in this process. It compiles one function at a time, with those that it calls."""

    def __init__(self) -> None:
        self.running: list[float] = []
        self._spans: list[tuple[float, float]] = []

    def on_start(self, _: event.Event) -> None:
        self.running.append(time.perf_counter())

    def on_end(self, _: event.Event) -> None:
        if len(self.running) == 1:
            self._spans.append((self.running[0], time.perf_counter()))
        del self.running[-1:]

    def seconds_since(self, moment: float) -> float:
        recent = takewhile(lambda span: span[0] >= moment, reversed(self._spans))
        return sum(end - start for start, end in recent)


_COMPILATIONS = _Compilations()
event.register("numba:compile", _COMPILATIONS)


class Clock:
    """Says when to stop. While it is entered, a first Ctrl-C asks for that instead of raising in mid-update.

    Compiling kernels, which happens once after installation, is not counted.
    """

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._stop: str | None = None

    @property
    def elapsed(self) -> float:
        started = self.resources.started
        return time.perf_counter() - started - _COMPILATIONS.seconds_since(started)

    @property
    def remaining(self) -> float:
        """Seconds left: infinite without a limit, and zero after `stop`."""
        if self._stop:
            return 0.0
        return math.inf if self.resources.time_limit is None else max(self.resources.time_limit - self.elapsed, 0.0)

    @property
    def stopped_by(self) -> str:
        """In words, what ended a job that is unfinished."""
        return self._stop or "the time limit"

    def stop(self, cause: str) -> None:
        """Leave no more time."""
        self._stop = self._stop or cause

    def __enter__(self) -> Self:
        in_main = threading.current_thread() is threading.main_thread()
        self._catches = in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._catches:
            signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._catches:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _interrupt(self, *_: object) -> None:
        if self._stop or _COMPILATIONS.running:
            raise KeyboardInterrupt
        self.stop("Ctrl-C")

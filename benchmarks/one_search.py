"""Time one search for `records`, with whichever regselect is on the path. A job comes pickled on standard input."""

import json
import pickle
import signal
import sys
import time
from typing import Any

import numpy as np

import regselect as rs
from benchmarks.memory import own_peak_bytes


def search(arguments: tuple[Any, ...], criterion: str | None, max_size: int | None) -> list[float]:
    options = {"top": 1, "max_size": max_size, "threads": 1, "progress": False}
    found = (
        rs.select(*arguments, criterion=criterion, **options) if criterion else rs.best_subsets(*arguments, **options)
    )
    assert found.proven
    return [model.rss for model in found.models]


def stop(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    """The best of the runs that fit in a third of a second. An alarm stops it, as `time_limit` changes the search."""
    arguments, criterion, max_size, cutoff, policy = pickle.load(sys.stdin.buffer)
    if policy:
        from regselect.linear import explorer
        from regselect.linear import policy as policies

        explorer._FIXED_POLICY = getattr(policies, policy)
    x = np.random.default_rng(0).standard_normal((50, 100))
    for columns in (20, 100):  # load the kernels, or compile them
        search((x[:, 1:columns], x[:, 0]), "ebic", 2)

    signal.signal(signal.SIGALRM, stop)
    seconds: list[float] = []
    try:
        while sum(seconds) < 1 / 3:
            signal.setitimer(signal.ITIMER_REAL, cutoff)
            started = time.perf_counter()
            rss = search(arguments, criterion, max_size)
            seconds.append(time.perf_counter() - started)
    except TimeoutError:
        pass
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps([min(seconds, default=cutoff), rss if seconds else None, own_peak_bytes() / 2**20]))


if __name__ == "__main__":
    main()

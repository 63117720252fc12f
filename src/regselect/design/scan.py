"""One pass over the data, here or on a Dask cluster. Data in memory is the case of one chunk."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pandas as pd

from regselect.data import Reinterpreted
from regselect.design.census import faults
from regselect.design.digest import Digest, Request, digest
from regselect.design.feed import Chunk, Feed

_FAN_IN = 8  # digests that one task adds up


def scan(feed: Feed, request: Request) -> tuple[Digest, dict[str, str], Chunk | None]:
    """Return the digest of all rows, the columns left out with the reasons, and the chunk if there is just one.

    The first chunk suggests what to leave out. In the rare case that the whole shows otherwise, it is read again.
    """
    left_out = None
    while True:
        with suppress(Reinterpreted):
            partitions = feed.partitions()
            if partitions is None:
                whole, only = _in_turn(feed, request, left_out)
            else:
                whole, only = _on_cluster(partitions, request, left_out), None
            left_out = faults(whole.tallies, request.intercept)
            carried = left_out.keys() - whole.left_out
            if left_out.keys() >= set(whole.left_out) and carried.isdisjoint(whole.missing):
                return whole, left_out, only


def _in_turn(feed: Feed, request: Request, left_out: Collection[str] | None) -> tuple[Digest, Chunk | None]:
    chunks = iter(feed)
    chunk, following = next(chunks), next(chunks, None)
    whole = digest(chunk, request, left_out, alone=following is None)
    if following is None:
        return whole, chunk
    with ThreadPoolExecutor(1) as reader:  # reads the next chunk while this one is reduced
        while following is not None:
            chunk, pending = following, reader.submit(next, chunks, None)
            whole += digest(chunk, request, whole.left_out)
            following = pending.result()
    return whole, None


def _on_cluster(partitions: list[Any], request: Request, left_out: Collection[str] | None) -> Digest:
    """Only digests travel, and they are added up on the way."""
    from dask import delayed

    def reduce_one(frame: pd.DataFrame, first: Digest | None = None) -> Digest:
        return digest(Chunk.of(frame), request, left_out if first is None else first.left_out)

    first = delayed(reduce_one)(partitions[0])
    tasks = [first, *(delayed(reduce_one)(partition, first) for partition in partitions[1:])]
    while len(tasks) > 1:
        tasks = [delayed(sum)(tasks[at + 1 : at + _FAN_IN], tasks[at]) for at in range(0, len(tasks), _FAN_IN)]
    return tasks[0].compute()

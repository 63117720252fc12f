"""One pass over the data, here or on a Dask cluster. Data in memory is the case of one chunk."""

from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regselect.data import Chunk, Reinterpreted, Table
from regselect.design.encoding.chunks import ChunkReader
from regselect.design.scanning.plan import Plan
from regselect.design.scanning.screening import faults
from regselect.design.scanning.summary import NeedsAllRows, Summary, summarise

COPIED_CELLS = 2**23  # data up to this size is copied; larger data is only referred to, and checked when read again
_FAN_IN = 8  # summaries that one task adds up


@dataclass(frozen=True, eq=False)
class Scan:
    """The result of the pass."""

    plan: Plan  # without the columns that were left out
    summary: Summary  # of all rows
    left_out: dict[str, str]  # the reason for each such column
    chunks: Iterable[Chunk]  # for later passes: a copy of small data, or else a ChunkReader
    whole: Chunk | None = None  # all rows, where effects are still to be absorbed


def scan(table: Table, arrays: Mapping[str, np.ndarray], plan: Plan, threads: int | None) -> Scan:
    """The first chunk suggests what to leave out. In the rare case that the whole shows otherwise, it is read again."""
    names = [name for name in plan.columns if name not in arrays]
    reader = ChunkReader(table, names, arrays, plan.needs_all_rows, plan.only_implied, plan.labels)
    left_out = None
    while True:
        try:
            if (partitions := reader.partitions()) is None:
                summary, only = _in_this_process(reader, plan, left_out, threads)
            else:
                summary, only = _on_cluster(partitions, plan, left_out), None
        except Reinterpreted:
            continue
        except NeedsAllRows:
            reader = replace(reader, gathered=True)
            continue
        left_out = faults(summary.profiles, plan.intercept)
        carried = left_out.keys() - summary.left_out  # these were read in vain, which is harmless if it cost no rows
        if left_out.keys() >= set(summary.left_out) and carried.isdisjoint(summary.missing):
            break
    plan = plan.without(left_out)
    chunks: Iterable[Chunk] = replace(reader, names=[name for name in plan.columns if name not in arrays])
    if only is not None and len(only) * len(plan.columns) <= COPIED_CELLS:
        chunks = [replace(only, columns={name: only.columns[name].copy() for name in plan.columns})]
    return Scan(plan, summary, left_out, chunks, only if plan.first.absorbed else None)


def _in_this_process(
    reader: ChunkReader, plan: Plan, left_out: Collection[str] | None, threads: int | None
) -> tuple[Summary, Chunk | None]:
    """The summary of all chunks, and the chunk if there is just one."""
    chunks = iter(reader)
    chunk, following = next(chunks), next(chunks, None)
    summary = summarise(chunk, plan, left_out, alone=following is None)
    if following is None:
        return summary, chunk
    with ThreadPoolExecutor(1) as pool:  # reads the next chunk while this one is reduced
        while following is not None:
            pending = None if threads == 1 else pool.submit(next, chunks, None)
            summary += summarise(following, plan, summary.left_out)
            following = next(chunks, None) if pending is None else pending.result()
    return summary, None


def _on_cluster(partitions: list[Any], plan: Plan, left_out: Collection[str] | None) -> Summary:
    """Only summaries travel, and they are added up on the way."""
    from dask import delayed

    def reduce_one(chunk: Chunk, first: Summary | None = None) -> Summary:
        return summarise(chunk, plan, left_out if first is None else first.left_out)

    first = delayed(reduce_one)(partitions[0])
    tasks = [first, *(delayed(reduce_one)(partition, first) for partition in partitions[1:])]
    while len(tasks) > 1:
        tasks = [delayed(sum)(tasks[at + 1 : at + _FAN_IN], tasks[at]) for at in range(0, len(tasks), _FAN_IN)]
    return tasks[0].compute()

"""Reading a table, beside plain pandas with as many threads, and predicting from it: time and peak memory."""

import io
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.memory import peak_megabytes
from benchmarks.timing import header, row
from regselect import cli
from regselect.data import open_table

BLOCK_ROWS = 50_000
N_ROWS = 1_000_000
CORES = min(4, os.cpu_count() or 1)  # the most that the reader uses
MTCARS = Path(__file__).parents[1] / "src" / "regselect" / "datasets" / "mtcars.csv"


def read(data: object, threads: int | None = None) -> int:
    table = open_table(data, threads=threads)
    return sum(map(len, table.chunks(table.columns)))


def read_with_pandas(path: Path, threads: int, **dialect: str) -> int:
    has_threads = hasattr(pd.options.mode, "max_threads")
    with pd.option_context("mode.max_threads", threads) if has_threads else nullcontext():
        return len(pd.read_csv(path, **dialect))


def predict(path: Path | str, threads: int = CORES) -> None:
    """The command, from the model that is saved beside the file."""
    model, output = (str(Path(path).with_name(name)) for name in ("model.json", "predictions.csv"))
    with redirect_stdout(io.StringIO()):
        if cli.main(["predict", model, str(path), "--threads", str(threads), "--output", output]):
            raise RuntimeError("The prediction failed.")


def numbers(n_rows: int, n_columns: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def write_csv(path: Path, block: pd.DataFrame, n_rows: int, **dialect: object) -> Path:
    """The block, repeated: a parser takes as long over a repeat as over new rows."""
    header, _, body = block.to_csv(index=False, **dialect).partition("\n")
    with path.open("w") as file:
        file.writelines([header + "\n", *[body] * (n_rows // len(block))])
    return path


def best_times(*calls: Callable[[], object], repeats: int) -> np.ndarray:
    """The least wall and CPU seconds of each call, taken in turns."""
    times = np.empty((repeats, len(calls), 2))
    for repeat, at in np.ndindex(repeats, len(calls)):
        start = time.perf_counter(), time.process_time()
        calls[at]()
        times[repeat, at] = time.perf_counter() - start[0], time.process_time() - start[1]
    return times.min(axis=0)


def compare(name: str, threads: int, ours: Callable[[], object], other: Callable[[], object], repeats: int = 3) -> None:
    times = best_times(ours, other, repeats=repeats)
    row(name, threads, *(f"{1e3 * each:,.1f}" for each in times.T.flat), *(f"{x:.2f}" for x in times[0] / times[1]))


def start_table(ours: str, other: str) -> None:
    times = (f"{name}, {clock} ms" for clock in ("wall", "CPU") for name in (ours, other))
    header("Input", "Threads", *times, "Wall ratio", "CPU ratio")


def main(data: Path | None) -> None:
    block = numbers(BLOCK_ROWS, 20).round(6)
    rng = np.random.default_rng(1)
    survey = block.assign(x0=rng.choice(["North", "South", "East"], BLOCK_ROWS), x19=block.x19.mask(block.x1 > 2))
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "data.csv"), Path(folder, "data.parquet")
        start_table("regselect", "pandas")
        for name, frame, dialect in (
            ("6 decimals", block, {}),
            ("17 digits", numbers(BLOCK_ROWS, 20), {}),
            ("decimal commas", block, {"sep": ";", "decimal": ","}),
            ("a factor and missing values", survey, {}),
        ):
            write_csv(csv, frame, N_ROWS, **dialect)
            for threads in sorted({1, CORES}):
                peer = partial(read_with_pandas, csv, threads, **dialect)
                compare(f"CSV, {N_ROWS:,} x 20, {name}", threads, partial(read, csv, threads), peer)
        compare("mtcars.csv", 1, partial(read, MTCARS), partial(pd.read_csv, MTCARS), repeats=100)
        for shape in ((32, 11), (100, 1_000), (N_ROWS, 20)):
            frame = numbers(*shape)
            compare("Frame, {:,} x {:,}, beside a copy".format(*shape), 1, partial(read, frame), frame.copy, repeats=10)

        rs.fit("x1 ~ .", survey).save(Path(folder, "model.json"))
        start_table("predict", "reading")
        for threads in sorted({1, CORES}):
            name = f"CSV, {N_ROWS:,} x 20, a model of 19 terms"
            compare(name, threads, partial(predict, csv, threads), partial(read, csv, threads))

        sizes = (N_ROWS // 2, 5 * N_ROWS)
        header("Peak memory, MB", *(f"{n_rows:,} x 20" for n_rows in sizes))
        peaks = [[peak_megabytes(job, write_csv(csv, survey, n_rows)) for n_rows in sizes] for job in (read, predict)]
        for name, megabytes in zip(("Reading CSV", "Predicting from CSV"), peaks, strict=True):
            row(name, *map(round, megabytes))
        if not find_spec("pyarrow"):
            print("\nParquet was not measured: pyarrow is not installed.")
            return
        megabytes = []
        for n_rows in sizes:
            numbers(n_rows, 20).to_parquet(parquet)
            megabytes.append(peak_megabytes(read, parquet))
        row("Reading Parquet", *map(round, megabytes))

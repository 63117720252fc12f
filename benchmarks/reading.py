"""Reading a table, beside plain pandas: time, and peak memory as the rows grow."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.memory import peak_megabytes
from regselect.data import open_table

BLOCK_ROWS = 50_000
MTCARS = Path(__file__).parents[1] / "src" / "regselect" / "datasets" / "mtcars.csv"


def read(data: object) -> int:
    table = open_table(data)
    return sum(map(len, table.chunks(table.columns)))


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


def compare(name: str, data: object, peer: Callable[[], object], repeats: int = 3) -> None:
    ours, theirs = best_times(partial(read, data), peer, repeats=repeats)
    wall, cpu = ours / theirs
    print(f"| {name} | {1e3 * ours[0]:,.1f} | {1e3 * theirs[0]:,.1f} | {wall:.2f} | {cpu:.2f} |", flush=True)


def main(data: Path | None) -> None:
    block = numbers(BLOCK_ROWS, 20).round(6)
    rng = np.random.default_rng(1)
    survey = block.assign(x0=rng.choice(["North", "South", "East"], BLOCK_ROWS), x19=block.x19.mask(block.x1 > 2))
    european = {"sep": ";", "decimal": ","}
    print("| Input | regselect, ms | pandas, ms | Ratio | Ratio of CPU time |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "data.csv"), Path(folder, "data.parquet")
        for name, frame, dialect in (
            ("6 decimals", block, {}),
            ("17 digits", numbers(BLOCK_ROWS, 20), {}),
            ("a factor and missing values", survey, {}),
            ("decimal commas", block, european),
        ):
            write_csv(csv, frame, 1_000_000, **dialect)
            compare(f"CSV, 1,000,000 x 20, {name}", csv, partial(pd.read_csv, csv, **dialect))
        compare("mtcars.csv", MTCARS, partial(pd.read_csv, MTCARS), repeats=100)
        for shape in ((32, 11), (100, 1_000), (1_000_000, 20)):
            frame = numbers(*shape)
            compare("Frame, {:,} x {:,}, beside a copy".format(*shape), frame, frame.copy, repeats=10)

        print("\n| Peak memory, MB | 500,000 x 20 | 5,000,000 x 20 |\n| --- | --- | --- |")
        sizes = (500_000, 5_000_000)
        print("| CSV | {:.0f} | {:.0f} |".format(*(peak_megabytes(read, write_csv(csv, block, n)) for n in sizes)))
        if not find_spec("pyarrow"):
            print("\nParquet was not measured: pyarrow is not installed.")
            return
        peaks = []
        for n_rows in sizes:
            numbers(n_rows, 20).to_parquet(parquet)
            peaks.append(peak_megabytes(read, parquet))
        print("| Parquet | {:.0f} | {:.0f} |".format(*peaks))

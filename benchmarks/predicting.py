"""`regselect predict` on a million rows, beside reading them, and its peak memory at two lengths."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import regselect as rs
from benchmarks.memory import peak_megabytes
from benchmarks.timing import duration, header, row, times
from regselect.cli import main as command
from regselect.data import open_table

N_ROWS, BLOCK_ROWS = 1_000_000, 50_000
OPTIONS = {"none": [], "`--id`": ["--id", "id"], "`--id --interval mean`": ["--id", "id", "--interval", "mean"]}


def predict(path: str, *options: str) -> None:
    model = str(Path(path).with_name("model.json"))
    assert command(["predict", model, path, "--output", os.devnull, "--threads", "1", *options]) == 0


def read(path: str, *options: str) -> None:
    """The same columns, and no more."""
    table = open_table(path, threads=1)
    for _ in table.chunks([name for name in table.columns if name.startswith("x")], verbatim=options[1:2]):
        pass


def cpu_seconds(job, *arguments: str) -> float:
    runs = []
    for _ in range(2):
        started = time.process_time()
        job(*arguments)
        runs.append(time.process_time() - started)
    return min(runs)


def write(path: Path, block: pd.DataFrame, n_rows: int) -> None:
    names, _, body = block.to_csv(index=False, float_format="%.6f").partition("\n")
    with path.open("w") as file:
        file.writelines([f"{names}\n", *[body] * (n_rows // len(block))])


def main(data: Path | None) -> None:
    rng = np.random.default_rng(0)
    header("Columns", "Options", "CPU time", "Over our reading", "Over `pandas.read_csv`")
    with TemporaryDirectory() as folder:
        path = Path(folder, "new.csv")
        for n_columns in 3, 20:
            block = pd.DataFrame(rng.standard_normal((BLOCK_ROWS, n_columns))).add_prefix("x")
            rs.fit(block, block.sum(axis=1) + rng.standard_normal(BLOCK_ROWS)).save(Path(folder, "model.json"))
            block.insert(0, "id", [f"c{number:07}" for number in range(BLOCK_ROWS)])
            write(path, block, N_ROWS)
            theirs = cpu_seconds(pd.read_csv, str(path))
            for name, options in OPTIONS.items():
                seconds, ours = (cpu_seconds(job, str(path), *options) for job in (predict, read))
                row(n_columns, name, duration(seconds), times(seconds / ours), times(seconds / theirs))
        header("Rows", "Peak memory")
        for n_rows in N_ROWS, 3 * N_ROWS:
            write(path, block, n_rows)
            row(f"{n_rows:,}", f"{peak_megabytes(predict, path):.0f} MB")

"""Data in many chunks gives what it gives in one."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.data import Table
from regselect.design import Specification, build_design


def write(folder, data, cuts, suffix="csv"):
    for number, rows in enumerate(np.split(np.arange(len(data)), cuts)):
        getattr(data.iloc[rows], f"to_{suffix}")(folder / f"part{number}.{suffix}", index=False)
    return folder


def assert_same(chunked, whole):
    assert (chunked.terms, chunked.column_names, chunked.n_obs) == (whole.terms, whole.column_names, whole.n_obs)
    assert set(whole.notes) <= set(chunked.notes)
    assert chunked.triangle.log_weights == pytest.approx(whole.triangle.log_weights)
    assert_allclose(
        chunked.triangle.r.T @ chunked.triangle.r, whole.triangle.r.T @ whole.triangle.r, rtol=1e-9, atol=1e-8
    )
    assert_allclose(np.vstack([rows.x for rows in chunked.rows()]), next(whole.rows()).x, atol=1e-10)


@pytest.fixture
def late(mixed):
    """Much that first appears in the last rows."""
    data = mixed.assign(count=np.arange(120.0) % 7, flat=1.0, name=[f"row {i}" for i in range(120)], blank=np.nan)
    data.loc[115:117, "a"] = "first of all"
    data.loc[117:, "c"] = "zed"
    data.loc[119, "z"], data.loc[118, "count"], data.loc[116, "flat"] = np.nan, 1.5, 2
    return data


FORMULAS = [
    "y ~ .",
    "y ~ . - 1",
    "log(y) ~ a*c + a:x + I(z^2)",
    "y ~ a:b + C(count)",
    "y ~ center(x):a + scale(z) + bs(x, df=4) + lag(y) + I(z - z.mean()):c",
    "y ~ C(a, Treatment('first of all'))",
]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_equals_the_frame(late, tmp_path, formula, suffix):
    assert_same(build_design(formula, write(tmp_path, late, [3, 60, 110], suffix)), build_design(formula, late))


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_dask_frame_equals_the_frame(late, formula):
    assert_same(build_design(formula, dd.from_pandas(late, npartitions=11)), build_design(formula, late))


def test_dates_and_typed_cells_are_gathered_from_all_chunks(mixed, tmp_path):
    data = mixed.assign(day=pd.date_range("2024-01-01", periods=120), id=[f"{row:04}" for row in range(120)])
    formula, spec = "y ~ lag(x) + I(day.dt.month)", Specification(time="day")
    design = build_design(formula, write(tmp_path, data, [3, 60]), spec)
    assert_same(design, build_design(formula, data, spec))
    batches = design.encoder.batches(tmp_path, verbatim=["id"])
    assert pd.concat(batch.verbatim for batch in batches)["id"].tolist() == data["id"].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_what_is_left_out_does_not_depend_on_the_chunks(mixed, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = np.arange(120)
    data = mixed.assign(
        starts_empty=mixed.z.pow(2).where(rows > rng.integers(30)),
        starts_distinct=[f"n{i % rng.choice([20, 500])}" for i in rows] if seed % 2 else [f"n{i}" for i in rows],
        constant_with_a_late_gap=np.where(rows == rng.integers(120), np.nan, 3),
        weight=rng.integers(3, size=120),
    )
    folder = write(tmp_path, data, np.sort(rng.choice(rows[2:], 3, replace=False)), "parquet")
    weights = "weight" if seed % 3 else rng.random(120)
    assert_same(
        build_design("y ~ .", folder, Specification(weights=weights)),
        build_design("y ~ .", data, Specification(weights=weights)),
    )


def test_a_typed_order_of_levels_survives_chunks_that_lack_some(mixed):
    data = mixed.assign(a=pd.Categorical(mixed.a, list("rpq"))).sort_values("a", ascending=False, ignore_index=True)
    assert_same(build_design("y ~ a", dd.from_pandas(data, npartitions=6)), build_design("y ~ a", data))


def test_a_late_level_or_a_constant_column_costs_no_second_pass(late, tmp_path, monkeypatch):
    passes, chunks = [], Table.chunks
    monkeypatch.setattr(Table, "chunks", lambda *args, **how: passes.append(1) or chunks(*args, **how))
    build_design("y ~ .", write(tmp_path, late.assign(one=1), [60, 110], "parquet"))
    assert len(passes) == 1


def test_dask_partitions_are_not_fetched(late, monkeypatch):
    monkeypatch.delattr(Table, "chunks")
    assert build_design("y ~ . + a:x", dd.from_pandas(late, npartitions=3)).n_obs == 119


@pytest.mark.parametrize(
    "edit", [lambda path: path.unlink(), lambda path: pd.read_csv(path).round(2).to_csv(path, index=False)]
)
def test_a_changed_file_is_noticed(mixed, tmp_path, edit):
    design = build_design("y ~ .", write(tmp_path, mixed, [60]))
    edit(tmp_path / "part1.csv")
    with pytest.raises(RegselectError, match="changed"):
        list(design.rows())


def test_a_tall_frame_is_not_expanded_all_at_once():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.random(100_000), "a": pd.Categorical(rng.integers(100, size=100_000))})
    tracemalloc.start()
    design = build_design("y ~ a", data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < design.n_obs * len(design.column_names) * 8 / 4

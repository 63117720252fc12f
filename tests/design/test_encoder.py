"""A row's X depends on that row alone: not on its batch, its format, or a save and load."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.data import ReadOptions
from regselect.design import Encoder, Specification, build_design

VARIABLES = [
    *("a", "b", "x", "z", "flag", "C(count)", "C(a, Treatment('r'))", "scale(x)", "poly(z, 2)", "bs(x, df=4)"),
    *(
        "I(x - x.mean())",
        "I(x > median(z))",
        "I(c == 'w')",
        "cut(z, 3)",
        "C(day.dt.month)",
        "I((day - min(day)).dt.days)",
    ),
]


@pytest.fixture
def data(mixed):
    rows = np.arange(len(mixed))
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows % 70, "D")
    shop = np.array(["41007", "4108S", "007", "12"])[rows // 3 % 4]
    return mixed.assign(count=rows % 3 + 4, flag=rows % 5 == 0, day=day, shop=shop, x=mixed.x.mask(rows % 31 == 7))


def encoded(encoder, data):
    """X, the offset and the codes side by side."""
    return np.vstack([np.column_stack([batch.x, batch.offset, *batch.codes]) for batch in encoder.batches(data)])


def reloaded(encoder):
    return Encoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))


@pytest.mark.parametrize("seed", range(24))
def test_a_row_is_encoded_as_it_was_when_fitting(data, tmp_path, seed):
    rng = np.random.default_rng(seed)
    terms = [":".join(rng.choice(VARIABLES, rng.choice([1, 1, 2]), replace=False)) for _ in range(4)]
    design = build_design(f"y ~ {' + '.join(terms)} + offset(log(z)){' | shop + count:b' * (seed % 3 == 0)}", data)
    rows = design.absorbed.raw_rows() if design.absorbed else design.all_rows()
    chosen = np.flatnonzero(rng.random(len(design.terms)) < 0.7).tolist()
    codes = design.absorbed.codes if design.absorbed else ()
    expected = np.column_stack([rows.x[:, design.layout.columns(chosen)], rows.offset, *codes])

    encoder = design.encoder.only(chosen)
    assert reloaded(encoder).to_dict() == encoder.to_dict()
    for size in 1, 2, 9:
        picks = rng.choice(len(expected), size)
        new = data.iloc[rows.positions[picks]].drop(columns="y")
        new.to_csv(tmp_path / "new.csv", index=False)
        new.to_parquet(tmp_path / "new.parquet", index=False)
        for form in new, new.to_dict("list"), tmp_path / "new.csv", tmp_path / "new.parquet":
            assert_allclose(encoded(encoder if size == 2 else reloaded(encoder), form), expected[picks], atol=1e-12)


def test_one_models_encoder_knows_only_its_own_terms(data):
    encoder = build_design("y ~ C(a, Treatment('r')) + scale(x) + b + c", data).encoder.only([0, 2])
    assert (encoder.terms, encoder.term_of.tolist()) == (("C(a, Treatment('r'))", "b"), [0, 0, 1])
    assert encoder.references == {"C(a, Treatment('r'))": "r", "b": "s"}
    assert not any(text in json.dumps(encoder.to_dict()) for text in ("scale", '"w"'))


def test_a_declared_factor_is_still_one_in_a_loaded_formula(data):
    design = build_design("y ~ count * x", data, Specification(read=ReadOptions(categorical=["count"])))
    assert reloaded(design.encoder).formula == "y ~ C(count) + x + C(count):x"


def test_new_rows_stream_with_their_labels_as_they_were_typed(data, tmp_path):
    encoder = build_design("y ~ a + x", data).encoder
    new = pd.concat([data] * 600, ignore_index=True).assign(id=lambda d: d.index.map("{:07}".format))
    new.loc[:4, "x"] = new.loc[len(new) - 3 :, "x"] = np.nan
    for part in range(2):
        new[part * 36_000 :][:36_000][["id", "a", "x"]].to_csv(
            tmp_path / f"{part}.csv", index=False, sep=";", decimal=","
        )
    batches = list(encoder.batches(tmp_path, ReadOptions(sep=";", decimal=","), verbatim=["id"]))
    assert len(batches) > 1
    assert pd.concat(batch.verbatim for batch in batches)["id"].tolist() == new.id.tolist()
    assert_allclose(np.concatenate([batch.x[:, -1] for batch in batches]), new.x)


def test_no_new_rows_give_one_empty_batch(data):
    (batch,) = build_design("y ~ a + x | b", data).encoder.batches(data[:0])
    assert (batch.x.shape, batch.codes[0].shape) == ((0, 3), (0,))


def test_new_rows_need_the_offset(data):
    encoder = build_design("y ~ a", data, Specification(offset=data.z.to_numpy())).encoder
    with pytest.raises(RegselectError, match=r"offset.*need the column 'offset'"):
        list(encoder.batches(data))
    assert next(encoder.batches(data.assign(offset=2.0))).offset[0] == 2


def places(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value))[:3] if isinstance(value, list) else ():
        yield from places(value[key], (*path, key))


def test_damage_to_any_part_of_a_saved_encoder_gives_a_plain_error(data):
    text = json.dumps(build_design("y ~ a * poly(z, 2) + a:b + offset(z) | shop + count:b", data).encoder.to_dict())
    wrong, rng, refused = (
        [None, -1, 7, 10**12, 1e300, "", "z", True, [], [[]], {}, ["z"], {"a": 1}],
        np.random.default_rng(0),
        0,
    )
    for *path, last in list(places(json.loads(text)))[1:]:
        for at in rng.choice(len(wrong), 3):
            parent = saved = json.loads(text)
            for key in path:
                parent = parent[key]
            parent[last] = wrong[at]
            try:
                encoder = Encoder.from_dict(saved)
            except (ValueError, TypeError, KeyError, IndexError):
                refused += 1
                continue
            try:
                assert encoder.formula and sum(len(batch.x) for batch in encoder.batches(data[:5])) == 5
            except RegselectError:
                refused += 1
    assert refused > 300


def test_encoding_does_not_load_numba():
    code = (
        "import sys; from regselect.design import build_design;"
        "d = {'y': [1, 2, 4, 3], 'x': [1, 3, 4, 9], 'g': [1, 1, 2, 2]};"
        "list(build_design('y ~ x | g', d).encoder.batches(d)); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

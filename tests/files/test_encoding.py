"""A frozen encoding gives a row the same numbers from any file, in any company."""

import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tabular import ROWS, assert_same, batches_of, changed, clean, cycle, said, saved, study_of, study_under, x_of

from causalcli import workers
from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.serialize import deserialize, serialize
from causalcli.tables import column_cache
from causalcli.tables.sources import open_table
from causalcli.tables.writers import table_writer


@pytest.fixture
def fitted(tmp_path):
    return study_of(saved(tmp_path, clean(), "training.csv"))


def typed():
    table = clean()
    return pa.table(
        {
            "id": [int(cell) for cell in table["id"]],
            "income": [Decimal(cell) for cell in table["income"]],
            "visits": pa.array([int(cell) if cell else None for cell in table["visits"]], pa.int8()),
            "region": pa.array(table["region"]).dictionary_encode(),
            "member": [cell == "yes" for cell in table["member"]],
            "joined": pa.array(np.array(table["joined"], "datetime64[ns]"), pa.timestamp("ns", "Asia/Tokyo")),
            "treatment": [float(cell) for cell in table["treatment"]],
            "outcome": [float(cell) for cell in table["outcome"]],
        }
    )


def test_csv_parquet_and_frames_agree(tmp_path, fitted):
    pq.write_table(typed(), tmp_path / "t.parquet", row_group_size=25)
    mixed = pd.DataFrame(clean()).astype(object)
    mixed.loc[0, "income"] = float(mixed.loc[0, "income"])
    frames = [typed().to_pandas(), typed().to_pandas().convert_dtypes(), pd.read_csv(tmp_path / "training.csv"), mixed]
    for source in [tmp_path / "t.parquet", typed(), *frames]:
        other = study_of(source)
        assert_same(other, fitted)
        assert_same(study_under(fitted.encoding, source), fitted)
        np.testing.assert_array_equal(x_of(source, fitted.encoding), fitted.study.x)
        np.testing.assert_array_equal(x_of(tmp_path / "training.csv", other.encoding), fitted.study.x)


def test_codes_agree_between_text_and_numbers(tmp_path):
    inputs = study_of(
        saved(tmp_path, clean() | {"zip": cycle("02134", "7", "1.5")}), features=("zip",), categorical=("zip",)
    )
    np.testing.assert_array_equal(x_of(pa.table({"zip": cycle(2134.0, 7.0, 1.5)}), inputs.encoding), inputs.study.x)


def test_a_partitioned_folder(tmp_path, fitted):
    folder = tmp_path / "parts"
    pq.write_to_dataset(typed(), folder, partition_cols=["region"])
    (folder / "_SUCCESS").touch()
    table = open_table(folder)
    order = np.array(table.read(["id"])["id"]) - 1
    np.testing.assert_array_equal(x_of(folder, fitted.encoding), fitted.study.x[order])
    parts = [x_of(pickle.loads(pickle.dumps(part)), fitted.encoding) for part in table.parts]
    assert len(parts) == 3
    np.testing.assert_array_equal(np.concatenate(parts), fitted.study.x[order])


def test_parts_may_differ_in_type_but_not_in_columns(tmp_path):
    for number, cells in enumerate([[1, 2], [2.5], [None]]):
        pq.write_table(pa.table({"a": cells}), tmp_path / f"{number}.parquet")
    assert open_table(tmp_path).read()["a"].to_pylist() == [1, 2, 2.5, None]
    pq.write_table(pa.table({"a": [1], "b": [1]}), tmp_path / "other.parquet")
    with pytest.raises(DataError, match=r"other\.parquet has 'b'"):
        open_table(tmp_path)


def test_parts_with_their_own_dictionaries(tmp_path):
    for part in range(3):
        pd.DataFrame({"a": pd.Categorical([f"{part}-{n}" for n in range(100)])}).to_parquet(
            tmp_path / f"{part}.parquet"
        )
    assert len(set(open_table(tmp_path).read()["a"].to_pylist())) == 300
    whole = open_table(tmp_path).read()
    with table_writer(tmp_path / "whole.parquet") as write:
        write(whole)
    assert pq.read_table(tmp_path / "whole.parquet").to_pydict() == whole.to_pydict()


def test_a_row_alone_with_its_columns_reversed(tmp_path, fitted):
    for row in range(0, ROWS, 7):
        alone = {name: cells[row : row + 1] for name, cells in reversed(clean().items())}
        np.testing.assert_array_equal(x_of(saved(tmp_path, alone), fitted.encoding)[0], fitted.study.x[row])


def test_new_categories_and_gaps_are_kept_and_counted(tmp_path, fitted):
    table = changed("income", {3: "n/a"}, changed("region", {0: "mars", 1: "moon", 2: "NORTH. "}))
    batches = batches_of(saved(tmp_path, table), fitted.encoding, keep=["ID"])
    [(kept, x)] = batches
    assert kept.to_pydict() == {"id": table["id"]}
    assert np.isnan(x[:4, [0, 2]]).tolist() == [[False, True], [False, True], [False, False], [True, False]]
    assert "'region' in 2 rows" in said(batches, "unseen-categories")
    assert batches.novelties.newly_missing == {"income": 1}


def test_a_later_table_must_fit_the_model(tmp_path, fitted):
    with pytest.raises(DataError, match=r"no column 'income'.*also needs 'region'"):
        x_of(typed().drop_columns(["income", "region"]), fitted.encoding)
    with pytest.raises(DataError, match="'joined': '45000' is not a date"):
        x_of(pa.table(clean() | {"joined": cycle(45000)}), fitted.encoding)
    with pytest.raises(DataError, match="line 4, column 'treatment': '5' is not one of the model's levels"):
        study_under(fitted.encoding, saved(tmp_path, changed("treatment", {2: "5"})))


def test_the_model_remembers_the_words_for_missing(tmp_path):
    path = saved(tmp_path, changed("income", {0: "-999"}))
    encoding = study_of(path, ReadOptions(missing=("-999",))).encoding
    assert np.isnan(x_of(path, encoding)[0, 0])
    assert np.isnan(x_of(pd.read_csv(path), encoding)[0, 0])


def test_the_encoding_is_plain_and_names_nobody(tmp_path):
    table = changed("region", {0: "Secret Street 1"}) | {"email": [f"secret{n}@example.com" for n in range(ROWS)]}
    inputs = study_of(saved(tmp_path, table), features=("income:joined", "email"))
    assert deserialize(serialize(inputs.encoding)) == inputs.encoding
    assert "secret" not in repr(serialize(inputs.encoding)).lower()
    assert "'email'" in said(inputs, "identifier-left-out")


def test_a_kind_is_decided_over_the_whole_column(tmp_path, monkeypatch):
    path = saved(tmp_path, clean() | {"code": cycle("01", "2.50", rows=20) + cycle("A", "B", rows=40)})
    whole = study_of(path)
    monkeypatch.setattr(column_cache, "_BATCH_CELLS", 1)
    monkeypatch.setattr(column_cache, "_MIN_BATCH_ROWS", 7)
    with workers.budget(2):
        in_pieces = study_of(path)
    assert_same(in_pieces, whole)
    assert in_pieces.encoding.covariates[-1].values == ("A", "B", "01", "2.50")


def test_files_are_read_and_written_without_pandas(tmp_path):
    script = """
import sys
from causalcli.options import *
from causalcli.tables.writers import *
from causalcli.study.batches import *
from causalcli.study.loading import *
for source, target in [("table.csv", "out.parquet"), ("out.parquet", "out.csv")]:
    encoding = read_study(source, ReadOptions(), StudyOptions(features=("all",))).encoding
    with table_writer(target) as write:
        for kept, x in CovariateBatches(open_for(encoding, source, ReadOptions()), encoding, None):
            write(with_columns(kept, {"cate_1": x[:, 1], "best": ["a"] * len(x), "supported": x[:, 0] > 0}))
sys.exit("pandas" in sys.modules)
"""
    saved(tmp_path, clean())
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

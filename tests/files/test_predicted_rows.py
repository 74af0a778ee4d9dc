"""`predict` loses no row, changes no cell, and gives a row the same effects in any company."""

import csv
import io
import json
import subprocess
import sys
from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from running import run, succeed
from tabular import as_text, changed, clean, cycle, saved, study_of, write_workbook

from causalcli.decisions import allocation
from causalcli.errors import DataError
from causalcli.options import ReadOptions
from causalcli.serialize import serialize
from causalcli.tables import spool
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.sources import open_table

QUICK = ["-x", "all", "--learner", "t", "--base", "linear", "--no-summary"]


def fitted(folder, text, *flags):
    succeed("fit", saved(folder, text, "training.csv"), *QUICK, *flags, "-o", folder / "model.pkl")
    return folder / "model.pkl"


def predicted(path, model, *flags):
    return list(csv.DictReader(io.StringIO(succeed("predict", path, "-m", model, *flags).stdout, newline="")))


def training(levels=("0", "1"), spell=str):
    """The effect is a thousandth of x."""
    x = np.arange(1400, 61400, 1000)
    return {
        "x": list(map(spell, x.tolist())),
        "z": cycle(1, 2, 3, 4, 5),
        "treatment": cycle(*levels),
        "outcome": (x // 1000 * (np.arange(60) % len(levels) > 0)).tolist(),
    }


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("model"), training())


def write(path, columns):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    match path.suffix:
        case ".csv" | ".tsv":
            saved(path.parent, as_text(columns, "," if path.suffix == ".csv" else "\t", "\r\n"), path.name)
        case ".jsonl":
            path.write_text("\n".join(map(json.dumps, rows)))
        case ".xlsx":
            write_workbook(path, [list(columns), *(list(row.values()) for row in rows)])
        case ".dta":
            pd.DataFrame(columns).to_stata(path, write_index=False, version=118)
        case ".feather":
            pd.DataFrame(columns).to_feather(path)
        case _:
            pq.write_table(pa.table(columns), path)
    return path


TRAPS = ["Total", "Total Wine", "Mean", "007", "1,5", "1.250", ' "best" buy', ' "a"', "  in", "NA", "-", "2024-01-31"]
NOTES = st.sampled_from(TRAPS) | st.text('a0 ,;|"\n\té', max_size=6).map("n{}.".format)
NUMBERS = st.sampled_from(["", "NA", "7", "80.400", "0.125", "-3.5", "1e3", "$12", "1,234.5", " 40"])
ROWS = st.lists(st.tuples(NOTES, NUMBERS, NUMBERS, NOTES), min_size=1, max_size=8)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".feather", ".jsonl", ".xlsx", ".dta"])
@settings(
    max_examples=10,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(rows=ROWS, output=st.sampled_from(["out.csv", "out.parquet"]), data=st.data())
def test_rows_and_cells_pass_through_and_a_row_is_the_same_alone(tmp_path, model, suffix, rows, output, data):
    def through(rows):
        columns = dict(zip(["name", "x", "z", "note"], map(list, zip(*rows, strict=True)), strict=True))
        ran = run("predict", write(tmp_path / f"in{suffix}", columns), "-m", model, "-o", tmp_path / output)
        assume("Give the decimal mark" not in ran.stderr)
        assert ran.code == 0, ran.stderr
        if output == "out.parquet":
            found = pd.read_parquet(tmp_path / output).fillna("")
        else:
            found = pd.read_csv(tmp_path / output, dtype=str, na_filter=False)
        assert found[list(columns)].to_dict("list") == columns
        return found["cate_1"].astype(float).tolist()

    row = data.draw(st.integers(0, len(rows) - 1))
    assert through(rows)[row] == pytest.approx(through(rows[row : row + 1])[0], rel=1e-9)


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Total Wine,0.2,", 3),
        ("Total Wine,,", 3),
        ("Total,1501,9", 3),
        ("Mean Bean,750.5,2", 3),
        ("Total,1501,4", 2),
        ('Grand total,"$1,501.00",', 2),
        ("Average,750.5,2", 2),
    ],
)
def test_a_last_row_is_totals_only_if_its_figures_say_so(tmp_path, model, last, rows):
    assert len(predicted(saved(tmp_path, f"name,x,z\nAcme,$1,1\nBolt,1500,3\n{last}\n"), model)) == rows


@pytest.mark.parametrize(
    ("spell", "mark", "sep"), [(german, ",", "\t"), (german, ",", ";"), (german, ",", ","), ("{:,}".format, ".", ";")]
)
def test_the_model_remembers_how_its_numbers_were_written(tmp_path, spell, mark, sep):
    model = fitted(tmp_path, as_text(training(spell=spell), sep), "--decimal", mark)
    [alone] = predicted(saved(tmp_path, as_text({"x": [spell(30400)], "z": [2]}, sep)), model)
    [plain] = predicted(saved(tmp_path, "x,z\n30400.0,2\n"), model)
    assert float(alone["cate_1"]) == float(plain["cate_1"]) == pytest.approx(30, abs=1)


def test_a_table_that_contradicts_the_remembered_mark_needs_the_flag(tmp_path):
    model = fitted(tmp_path, training(spell=german), "--decimal", ",")
    path = saved(tmp_path, "x,z\n30.400,2\n1.5,2\n")
    ran = run("predict", path, "-m", model)
    assert ran.code == 3 and "--decimal" in ran.stderr
    assert float(predicted(path, model, "--decimal", ".")[0]["cate_1"]) == pytest.approx(0, abs=1)


def test_another_cells_comma_does_not_turn_a_plain_models_point_into_thousands(tmp_path, model):
    ran = run("predict", saved(tmp_path, "x\tz\tnote\n30.400\t2\t1,5\n"), "-m", model)
    assert ran.code == 3 and "--decimal" in ran.stderr
    [german_file] = predicted(saved(tmp_path, "x;z\n30.400;2,5\n"), model)
    assert float(german_file["cate_1"]) == pytest.approx(30, abs=1)


def test_a_mark_that_training_never_used_needs_proof(tmp_path):
    model = fitted(tmp_path, training(spell=lambda value: f"{value},25"))
    assert run("predict", saved(tmp_path, "x,z\n30.400,2\n"), "-m", model).code == 3
    assert len(predicted(saved(tmp_path, "x,z\n30.400,2.5\n"), model)) == 1


@pytest.mark.parametrize("dash", ["-", " \N{EN DASH} "])
def test_a_dash_among_numbers_without_a_zero_is_in_doubt(tmp_path, dash):
    def check(cells, missing=()):
        table = open_table(saved(tmp_path, {"id": cycle(1), "y": cycle(*cells)}), ReadOptions(missing=missing))
        column = ColumnCache(table, ["y"], numeric=["y"]).column("y")
        column.refuse_dashes_for_zero()
        return int(column.dashes().sum())

    with pytest.raises(DataError, match=f"line 3.*Write 0 for it, or give --missing {dash.strip()}"):
        check(["4.5", dash])
    assert [check(["4.5", dash, "0.00"]), check(["email", dash]), check(["4.5", dash], (dash,))] == [20, 30, 0]


@pytest.mark.parametrize("others", ["", "0"])
@pytest.mark.parametrize("cells", [{7: "48213.77"}, {0: "48213.77", 1: "48213.77"}, {3: "48213.77", 9: "5"}])
def test_a_column_that_only_one_or_two_rows_fill_is_not_kept(tmp_path, others, cells):
    inputs = study_of(saved(tmp_path, changed("bonus", cells, clean() | {"bonus": cycle(others)})))
    assert inputs.left_out["bonus"].startswith("nearly")
    assert "48213" not in repr(serialize(inputs.encoding))


def test_spaces_and_quotes_within_a_cell_stay(tmp_path, model):
    rows = predicted(saved(tmp_path, 'x,z,note\n1,1,  indented\n1,1, "best" buy\n1,1, "whole"\n'), model)
    assert [row["note"] for row in rows] == ["  indented", ' "best" buy', ' "whole"']


def test_values_that_are_no_text_go_to_csv_in_standard_forms_and_to_parquet_as_they_are(tmp_path, model):
    cells = {
        "list": (pa.array([["a", None]]), '["a", null]'),
        "struct": (pa.array([{"on": date(2024, 1, 31), "n": Decimal("1.50")}]), '{"on": "2024-01-31", "n": 1.50}'),
        "map": (pa.array([[("k", np.nan)]], pa.map_(pa.string(), pa.float64())), '[["k", "nan"]]'),
        "bytes": (pa.array([b"ab"]), "6162"),
        "uuid": (pa.array([UUID(int=1).bytes], pa.uuid()), str(UUID(int=1))),
        "wait": (pa.array([90_500], pa.duration("ms")), "PT90.5S"),
        "view": (pa.array(["a,b"], pa.string_view()), "a,b"),
    }
    path = write(tmp_path / "t.parquet", {"x": [1], "z": [1]} | {name: array for name, (array, _) in cells.items()})
    [row] = predicted(path, model)
    assert {name: row[name] for name in cells} == {name: text for name, (_, text) in cells.items()}
    succeed("predict", path, "-m", model, "-o", tmp_path / "out.parquet")
    before, after = (pq.read_table(each, columns=list(cells)) for each in (path, tmp_path / "out.parquet"))
    assert (after.schema.types, repr(after.to_pylist())) == (before.schema.types, repr(before.to_pylist()))


def test_periods_stay_periods_in_a_process_that_has_not_loaded_pandas(tmp_path, model):
    frame = pd.DataFrame({"x": [1], "z": [1], "month": pd.period_range("2020-01", periods=1, freq="M")})
    frame.to_parquet(tmp_path / "t.parquet")
    command = ["predict", tmp_path / "t.parquet", "-m", model]
    assert b",2020-01," in subprocess.check_output([sys.executable, "-m", "causalcli", *command])
    succeed(*command, "-o", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["month"].equals(frame["month"])


@pytest.mark.parametrize(
    ("label", "written"),
    [("=1+1", "'=1+1"), ("@A1", "'@A1"), ("-1+A1", "'-1+A1"), ("a\x1b[2J", r"a\x1b[2J"), ("-2.5", "-2.5")],
)
def test_a_levels_name_stays_text_and_is_known_again(tmp_path, label, written):
    model = fitted(tmp_path, training(levels=("none", label)), "--control", "none")
    [row] = predicted(saved(tmp_path, {"x": [9000], "z": [1], "note": [label]}), model, "--recommend")
    assert (row["recommended"], row["note"]) == (written, label)
    assert "cate_" + written.removeprefix("'") in row
    succeed("predict", tmp_path / "training.csv", "-m", model, "-o", tmp_path / "out.csv")
    flags = ["--control", "none", "--propensity", "randomized", "--json"]
    assert succeed("evaluate", tmp_path / "out.csv", *flags).json["levels"][0]["level"] == label


@pytest.mark.parametrize("z", [cycle(1, 2, 3, 4, 5, 6, 7), cycle(1)], ids=["varied", "tied"])
def test_a_budget_is_spent_alike_in_blocks_and_from_a_temporary_file(tmp_path, monkeypatch, z):
    model = fitted(tmp_path, training(levels=("0", "a", "b")), "--control", "0")
    path = saved(tmp_path, {"x": [9000 * cell for cell in z], "z": z})
    flags = ["--recommend", "--cost", "a=1,b=2.5", "--budget", 31]
    at_once = predicted(path, model, *flags)
    monkeypatch.setattr(allocation, "BLOCK_ROWS", 7)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1)
    assert predicted(path, model, *flags) == at_once
    assert 29 < sum({"0": 0, "a": 1, "b": 2.5}[row["recommended"]] for row in at_once) <= 31

"""Workbooks, Stata, JSON Lines, Arrow and Parquet folders give the clean file's study, or a refusal by name."""

import gzip
import tarfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tabular import ROWS, assert_same, clean, cycle, said, saved, study_of, write_workbook, x_of

from causalcli.errors import DataError, UsageError
from causalcli.options import ReadOptions
from causalcli.tables import names, parquet, table
from causalcli.tables.column_cache import ColumnCache
from causalcli.tables.sources import open_table


@pytest.fixture
def expected(tmp_path):
    return study_of(saved(tmp_path, clean()))


@pytest.fixture
def frame(tmp_path):
    return pd.read_csv(saved(tmp_path, clean()), parse_dates=["joined"])


WRITERS = {
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "t.dta": lambda frame, path: frame.astype({"region": "category"}).to_stata(path, write_index=False, version=118),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.ndjson.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.feather": lambda frame, path: frame.to_feather(path, chunksize=7),
    "T.ARROW": lambda frame, path: frame.to_feather(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_study_of_the_csv(tmp_path, frame, expected, name):
    WRITERS[name](frame, tmp_path / name)
    assert_same(study_of(tmp_path / name), expected)
    np.testing.assert_array_equal(x_of(tmp_path / name, expected.encoding), expected.study.x)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_that_is_cut_off_is_refused(tmp_path, frame, name, kept):
    WRITERS[name](frame, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    with pytest.raises(DataError, match=name):
        study_of(saved(tmp_path, data[: int(kept * len(data))], name))


def test_a_sheet_is_the_first_visible_or_the_one_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for name in ("May", "June"):
        for row in (["month"], [name]):
            (book[name] if name in book else book.create_sheet(name)).append(row)
    book.active = 1
    book.save(path := tmp_path / "t.xlsx")
    first = open_table(path)
    assert first.read().to_pylist() == [{"month": "May"}] and "--sheet" in said(first, "first-sheet")
    assert open_table(path, ReadOptions(sheet="june")).read().to_pylist() == [{"month": "June"}]
    with pytest.raises(DataError, match=r"no sheet 'July'.*'May', 'June'"):
        open_table(path, ReadOptions(sheet="July"))
    with pytest.raises(DataError, match="--sheet can choose"):
        first.require("age")
    with pytest.raises(UsageError, match="--sheet"):
        open_table(saved(tmp_path, clean()), ReadOptions(sheet="May"))


def test_a_sheet_has_titles_totals_and_errors_like_its_export(tmp_path):
    rows = [
        [],
        ["Sales"],
        ["name", "x", "day"],
        ["007", 1.25, date(2024, 1, 31)],
        ["b", "#DIV/0!", None],
        ["c", 2, True],
    ]
    sheet = open_table(write_workbook(tmp_path / "t.xlsx", [*rows, ["Total", 3.25]]), ReadOptions(decimal=","), ["x"])
    assert sheet.read().to_pydict() == {
        "name": ["007", "b", "c"],
        "x": ["1.25", "#DIV/0!", "2"],
        "day": ["2024-01-31", None, "true"],
    }
    assert (sheet.decimal("x"), sheet.place(1)[-6:]) == (".", "line 5")


def test_a_number_that_a_sheet_holds_as_text_may_be_in_doubt(tmp_path):
    columns = clean() | {"income": cycle("53.400", "7"), "outcome": cycle(1.125, 2)}
    path = write_workbook(tmp_path / "t.xlsx", [list(columns), *zip(*columns.values(), strict=True)])
    with pytest.raises(DataError, match=r"'53\.400' could be"):
        study_of(path)
    assert study_of(path, ReadOptions(decimal=",")).study.y[0] == 1.125


def test_stata_gives_value_labels(tmp_path, frame):
    labels = {"treatment": {0: "placebo", 1: "low", 2: "high"}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, version=118, value_labels=labels)
    assert study_of(tmp_path / "t.dta").encoding.labels == ("placebo", "low", "high")


def test_json_lines_keep_their_spelling_and_may_omit_keys(tmp_path):
    text = '\ufeff{"a": 1.10, "b": "2024-01-31"}\r\n\n{"c": {"d": [1.50, null]}, "a": 123456789012345678901}'
    assert open_table(saved(tmp_path, text, "t.jsonl")).read().to_pydict() == {
        "a": ["1.10", "123456789012345678901"],
        "b": ["2024-01-31", None],
        "c": [None, '{"d": [1.50, null]}'],
    }
    with pytest.raises(DataError, match="line 4 is not a JSON object"):
        open_table(saved(tmp_path, text + "\n[1]", "t.jsonl"))


@pytest.mark.parametrize("packing", ["", "gz"])
def test_a_tar_archive_is_named(tmp_path, packing):
    with tarfile.open(tmp_path / "t.tar.gz", f"w:{packing}") as archive:
        archive.add(saved(tmp_path, clean()), "table.csv")
    with pytest.raises(DataError, match="a tar archive"):
        open_table(tmp_path / "t.tar.gz")


def test_a_file_compressed_twice_is_named(tmp_path):
    with pytest.raises(DataError, match="compressed twice"):
        open_table(saved(tmp_path, gzip.compress(gzip.compress(b"a,b\n1,2\n"))))


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["parts/a.parquet", "parts/b.parquet.gzip", "parts/c.0001", "far/d.parquet"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"n": [number]}), tmp_path / name)
    (tmp_path / "parts/linked").symlink_to(tmp_path / "far")
    return tmp_path / "parts"


def test_a_folder_gives_every_file_under_any_name_and_through_links(folder):
    (folder / ".a=1.crc").touch()
    assert open_table(folder).read()["n"].to_pylist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("target", "message"), [(".", "twice"), ("a.parquet", "twice"), ("gone", "No such file")])
def test_a_link_that_would_double_or_lose_rows_is_named(folder, target, message):
    (folder / "odd").symlink_to(target)
    with pytest.raises(DataError, match=f"odd.*{message}"):
        open_table(folder)


def test_a_file_of_another_kind_in_a_folder_is_named(folder):
    with pytest.raises(DataError, match=r"more\.csv is not a Parquet file"):
        open_table(saved(folder, "n\n4\n", "more.csv").parent)


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), (".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_with_a_log_is_named_from_above_and_from_within(folder, log, kind):
    (folder / log).parent.mkdir()
    (folder / log).touch()
    (folder / "data").mkdir()
    for source in (folder, folder / "data", folder.parent):
        with pytest.raises(DataError, match=kind):
            open_table(source)


def test_string_views_are_text(tmp_path, expected):
    views = pa.table({name: pa.array(cells, pa.string_view()) for name, cells in clean().items()})
    unused = pa.table({name: pa.array([""], pa.string_view()) for name in clean()})
    pq.write_table(pa.concat_tables([views, unused]), tmp_path / "t.parquet")
    assert_same(study_of(tmp_path / "t.parquet"), expected)


@pytest.mark.parametrize(
    "moment", [pa.scalar(datetime(9999, 12, 31)), pa.scalar(123456789, pa.timestamp("ns"))], ids=str
)
def test_int96_times_keep_their_year_and_their_nanoseconds(tmp_path, moment):
    times = pa.table({"at": [moment]})
    pq.write_table(times, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert open_table(tmp_path / "t.parquet").read().equals(times)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "feather", "repeated.parquet", "dictionary.parquet"])
def test_batches_are_bounded_in_bytes(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(table, "BATCH_BYTES", 200_000)
    monkeypatch.setattr(parquet, "_ROWS_WITH_TEXT", 8)
    frame = pd.DataFrame({"n": range(ROWS), "text": "x" * 20_000})
    path = tmp_path / f"t.{kind}"
    if kind.endswith("parquet"):
        frame.astype({"text": "category" if "dictionary" in kind else str}).to_parquet(path)
    else:
        WRITERS.get(path.name, pd.DataFrame.to_csv)(frame, path)
    batches = list(open_table(path).batches())
    assert max(map(len, batches)) <= 20
    assert [int(n) for batch in batches for n in batch["n"].to_pylist()] == list(range(ROWS))


def test_equal_column_names_are_told_apart_in_linear_time():
    class Counting(str):
        formatted = 0

        def __format__(self, spec):
            Counting.formatted += 1
            return str(self)

    assert names.Header("t", [Counting("a")] * 500).columns[-1] == "a.499"
    assert Counting.formatted < 1000


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_a_quoted_line_end_at_the_edge_of_a_block_is_kept(tmp_path, shift):
    filler = f"0,{'x' * 997}\n" * 1048
    cell = "y" * ((1 << 20) - len(filler) - len('1,"\r') + shift) + "\r\r\nz"[1 - abs(shift) :]
    assert open_table(saved(tmp_path, f'a,b\n{filler}1,"{cell}"\n')).read()["b"][-1].as_py() == cell


def test_stata_gives_the_stored_number_where_a_label_stands_for_an_amount(tmp_path, frame):
    frame = frame.assign(visits=cycle(0, 1, 2, 3), outcome=cycle(0, 1), years=cycle(-9, 30, 40, 50, 60))
    labels = {"visits": {0: "None", 3: "3 or more"}, "outcome": {0: "stayed", 1: "left"}, "years": {-9: "Refused"}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, version=118, value_labels=labels)
    frame.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(DataError, match="'Refused' is not a number"):
        study_of(tmp_path / "t.dta")
    labelled, plain = (study_of(tmp_path / name, ReadOptions(missing=("-9",))).study for name in ("t.dta", "t.parquet"))
    np.testing.assert_array_equal(labelled.x[:, -2:], plain.x[:, -2:])
    np.testing.assert_array_equal(labelled.y, plain.y)


def test_a_number_in_quotes_follows_the_decimal_flag_beside_a_true_number(tmp_path):
    table = open_table(saved(tmp_path, '{"a": "80.400"}\n{"a": 1.125}', "t.jsonl"), ReadOptions(decimal=","))
    assert ColumnCache(table, ["a"]).column("a").numbers().tolist() == [80_400, 1.125]


@pytest.mark.parametrize(
    ("end", "rows"),
    [
        ("Total,3,6\nSource: a survey,,\n", 2),
        ("Total,3,6\nAverage,1.5,3\n", 2),
        ("Total Wine,3,3\n", 3),
        ("Total,3,6\nCole,,\n", 4),
    ],
)
def test_only_totals_and_their_notes_leave_the_end_of_a_table(tmp_path, end, rows):
    assert open_table(saved(tmp_path, "name,a,b\nAcme,1,2\nBolt,2,4\n" + end)).read().num_rows == rows


def test_a_first_row_with_hardly_any_values_is_no_row_of_units(tmp_path):
    assert open_table(saved(tmp_path, "id,a,b\nC1,,NA\n" + "7,1,2\n" * 9)).read().num_rows == 10

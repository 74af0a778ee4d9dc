"""Text files as people save them give the clean file's study, or a message that names the cause."""

import csv
import gzip
import io
import os
import sys
import threading
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tabular import ROWS, as_text, assert_same, changed, clean, cycle, said, saved, study_of, x_of

from causalcli.errors import DataError, UsageError
from causalcli.options import ReadOptions
from causalcli.tables.layout import end_of_rows
from causalcli.tables.sources import open_table

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

NUMBERS = {
    "plain": lambda value: f"{value:.2f}",
    "grouped": lambda value: f"{value:,.2f}",
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "grouped comma": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    "spaced comma": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\u202f,")),
    "accounts": lambda value: f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})",
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%m/%d/%Y 12:00 AM"]
PACKED = [bytes, gzip.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


@settings(seeded, max_examples=80)
@given(st.data())
def test_any_dialect_gives_the_same_study(tmp_path, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    table = clean(pick(0, 1, 2))
    expected = study_of(saved(tmp_path, table))
    spell, form, gap = NUMBERS[pick(*NUMBERS)], pick(*DATES), pick("", "NA", "#N/A", "null", " ")
    table |= {name: [spell(float(cell)) for cell in table[name]] for name in ("income", "outcome")}
    table["joined"] = [np.datetime64(cell).item().strftime(form) for cell in table["joined"]]
    table["visits"] = [cell or gap for cell in table["visits"]]
    words = dict(zip(("yes", "no"), pick(("Yes", "NO"), ("TRUE", "False"), ("1", "0"), ("t", "f")), strict=True))
    table["member"] = [words[cell] for cell in table["member"]]
    pad, case, accents = pick("{}", " {} "), pick(str.lower, str.upper), pick("NFC", "NFD")
    table = {
        pad.format(case(name)): [pad.format(unicodedata.normalize(accents, cell)) for cell in cells]
        for name, cells in table.items()
    }
    sep, end = pick(*",;\t|"), pick("\n", "\r\n", "\r")
    lines = as_text(table | pick({}, {"": [""] * ROWS}), sep, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    lines = lines.splitlines()
    lines.insert(pick(1, 7, ROWS + 1), pick("", "   ", sep * 7, sep * 2))
    titles = pick([], ["Income, by region; 2024", ""], [f"sep={sep}"], [f"Exported{sep}today{sep * 6}", sep * 7])
    text = pick("", "\ufeff") + end.join(titles + lines) + pick("", end, end * 3)
    path = saved(tmp_path, pick(*PACKED)(text.encode()))
    assert_same(study_of(path), expected)
    np.testing.assert_array_equal(x_of(path, expected.encoding, rows=pick(1, 7, 1000)), expected.study.x)


@settings(seeded, max_examples=60)
@given(st.lists(st.lists(st.text('a0 ,;|"\n\r\té', max_size=5), min_size=2, max_size=2), max_size=6), st.data())
def test_cells_come_back_as_typed(tmp_path, rows, data):
    columns = {"a": [row[0] for row in rows], "id": [str(n) for n in range(len(rows))], "b": [row[1] for row in rows]}
    path = saved(tmp_path, as_text(columns, data.draw(st.sampled_from(",;\t|")), "\r\n"))
    read = open_table(path, ReadOptions(), ["a", "b"]).read()
    assert {name: [cell or "" for cell in cells] for name, cells in read.to_pydict().items()} == columns


@settings(seeded, max_examples=300)
@given(st.text('a,"\n', max_size=14))
def test_a_block_is_cut_only_where_a_row_ends(text):
    def rows(text):
        return [row for row in csv.reader(io.StringIO(text, newline="")) if row]

    end = end_of_rows(text.encode(), ",")
    assert rows(text[:end]) + rows(text[end:]) == rows(text)
    assert len(rows(text[end:])) <= 1


def test_the_clean_study_has_the_values_typed(tmp_path):
    table = clean()
    inputs = study_of(saved(tmp_path, table))
    income, _, region, member, joined = inputs.encoding.covariates
    x = inputs.study.x
    np.testing.assert_allclose(income.decode(x[:, 0]), [float(cell) for cell in table["income"]], atol=0.01)
    assert np.isnan(x[:, 1]).tolist() == [not cell for cell in table["visits"]]
    assert [region.describe(value) for value in x[:, 2]] == table["region"]
    assert member.decode(x[:, 3]).tolist() == [cell == "yes" for cell in table["member"]]
    assert [joined.describe(value) for value in x[:, 4]] == table["joined"]
    assert inputs.study.y.tolist() == [float(cell) for cell in table["outcome"]]
    assert (inputs.study.categories, x.dtype, inputs.notices) == ((0, 0, 3, 0, 0), np.float32, [])


def test_standard_input_and_pipes_can_be_read_twice(tmp_path, monkeypatch):
    expected = study_of(saved(tmp_path, clean()))
    data = gzip.compress(as_text(clean()).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(data,), daemon=True).start()
    for source in ("-", tmp_path / "pipe"):
        inputs = study_of(source)
        assert_same(inputs, expected)
        assert inputs.table.read(["id"])["id"].to_pylist() == clean()["id"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(tmp_path, encoding):
    expected = study_of(saved(tmp_path, clean()))
    path = saved(tmp_path, as_text(clean()).encode(encoding))
    with pytest.raises(DataError, match="--encoding"):
        study_of(path)
    assert_same(study_of(path, ReadOptions(encoding=encoding)), expected)


def test_spaces_before_quotes(tmp_path):
    expected = study_of(saved(tmp_path, clean()))
    text = as_text(clean(), quoting=csv.QUOTE_ALL).replace('","', '", "')
    assert_same(study_of(saved(tmp_path, text)), expected)


@pytest.mark.parametrize(("sep", "cells"), [(";", ("1.250", "7")), (",", ("1,250", "7"))])
def test_an_ambiguous_decimal_mark_is_refused(tmp_path, sep, cells):
    path = saved(tmp_path, as_text({"x": cycle(*cells), "treatment": cycle(0, 1), "outcome": cycle(1, 2, 3)}, sep))
    with pytest.raises(DataError, match=r"line 2, column 'x'.*--decimal"):
        study_of(path)
    largest = {mark: study_of(path, ReadOptions(decimal=mark), also=["x"]).column("x").numbers()[0] for mark in ".,"}
    assert largest[cells[0][1]] == 1.25
    assert sorted(largest.values()) == [1.25, 1250]


def test_ambiguous_dates_are_refused_until_the_order_is_given(tmp_path):
    path = saved(tmp_path, clean() | {"joined": cycle("01/02/2024", "03/04/2024")})
    with pytest.raises(DataError, match=r"line 2.*--date-order"):
        study_of(path)
    inputs = study_of(path, ReadOptions(date_order="dmy"))
    assert inputs.encoding.covariates[4].describe(inputs.study.x[0, 4]) == "2024-02-01"
    np.testing.assert_array_equal(x_of(path, inputs.encoding), inputs.study.x)


def test_a_stray_word_is_named_with_its_line(tmp_path):
    table = changed("income", {20: "about 40"}, changed("region", {3: "two\nlines"}))
    path = saved(tmp_path, "A title\n\n" + as_text(table))
    with pytest.raises(DataError, match="line 25, column 'income': 'about 40' is not a number"):
        study_of(path)
    assert np.isnan(study_of(path, ReadOptions(missing=("About 40",))).study.x[20, 0])


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("treatment", ["", "1", "60"])
def test_totals_are_no_unit(tmp_path, labelled, treatment):
    expected = study_of(saved(tmp_path, clean()))
    total = f"{'Total' if labelled else ''},,,,,,{treatment},{expected.study.y.sum():.2f}\n"
    path = saved(tmp_path, as_text(clean()) + total)
    inputs = study_of(path)
    assert_same(inputs, expected)
    assert said(inputs, "totals-row") or said(inputs, "no-treatment")


@pytest.mark.parametrize("units", [",EUR,n,,,,,kg", ",-,-,,,,,-"])
def test_a_row_of_units_is_no_unit(tmp_path, units):
    expected = study_of(saved(tmp_path, clean()))
    path = saved(tmp_path, as_text(clean()).replace("\n", f"\n{units}\n", 1))
    np.testing.assert_array_equal(x_of(path, expected.encoding), expected.study.x)
    for gaps in ("NA,NA,NA", ",NA,null"):
        assert open_table(saved(tmp_path, f"a,b,c\n{gaps}\n" + "1,2,3\n" * 9)).read().num_rows == 10


def test_a_customer_called_total_is_a_unit(tmp_path):
    table = {"name": [*(f"firm {n}" for n in range(59)), "Total"], "x": cycle(1, 2, 3, 4, 5)}
    assert len(study_of(saved(tmp_path, table | {"treatment": cycle(0, 1), "outcome": cycle(1, 2, 4)})).study) == 60


def test_a_row_of_gaps_is_kept_where_every_column_has_gaps(tmp_path):
    assert open_table(saved(tmp_path, "a,b,c\n1,,\n,,\n,2,3\n")).read().num_rows == 3
    assert open_table(saved(tmp_path, 'a\n1\n""\n2\n')).read().num_rows == 3
    assert open_table(saved(tmp_path, "a,b,c\n1,,\n,,\n3,2,1\n")).read().num_rows == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,treatment,outcome\n", "no rows"),
        (b"PK\x03\x04....", "workbook"),
        (b'[{"x": 1}]', "JSON"),
        (b"PAR1\x15\x04....", "not a complete Parquet file"),
        (gzip.compress(as_text(clean()).encode())[:-200], "cut off"),
        (as_text(clean()) + "061,3.5\n", "line 62 has 2 cells"),
        (as_text(clean()) + "061,1,2,3,4,5,6,7,8\n", "line 62 has 9 cells"),
        ('treatment,outcome,x\n0,1,a\n1,2,"b\n0,3,c\n1,4,d\n', "line 3 opens a quote"),
        ('treatment,x,outcome\n0,"big,1\n1,b,2\n0,c,3\n1,5",4\n', "line 2 opens a quote"),
        (b"treatment,outcome,x\n" + b"0,1,abcdef\n" * 100_000 + b"1,2,\xe9\n", "--encoding"),
        ("treatment,outcome,x\n0,1," + "a" * 3_000_000 + "\n", "1 MB"),
        (",".join(f"x{n}" for n in range(20_001)), "limit is 20,000"),
        ("x,x,treatment,outcome\n1,2,3,4\n", "2 columns named 'x'"),
        (changed("income", {2: "inf"}), "line 4.*infinite"),
        (changed("income", {2: "no"}), "line 4.*not a number"),
        (changed("joined", {2: "soon"}), "line 4.*not a date"),
        (clean() | {"income": [f"{n} kg" for n in range(ROWS)]}, "line 2.*unit 'kg'"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        study_of(saved(tmp_path, content))


@pytest.mark.parametrize("flag", ["sep", "decimal", "encoding", "date_order"])
def test_wrong_reading_flags(tmp_path, flag):
    with pytest.raises(UsageError, match=f"--{flag.replace('_', '-')}"):
        study_of(saved(tmp_path, clean()), ReadOptions(**{flag: "rot13"}))

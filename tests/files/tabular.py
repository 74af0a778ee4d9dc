"""A small study as rows of text, to be written again in other ways."""

import csv
import io

import numpy as np
import openpyxl

from causalcli.options import ReadOptions, StudyOptions
from causalcli.study.batches import CovariateBatches, open_for
from causalcli.study.loading import read_study
from causalcli.workflows.evaluate.reading import read_under

ROWS = 60


def clean(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    return {
        "id": [f"{row + 1:03d}" for row in range(rows)],
        "income": [f"{value:.2f}" for value in random.normal(2000, 3000, rows)],
        "visits": [str(value) if value else "" for value in random.integers(0, 9, rows)],
        "region": [["north", "São Paulo", 'the "east", upper'][value] for value in random.integers(0, 3, rows)],
        "member": [["yes", "no"][value] for value in random.integers(0, 2, rows)],
        "joined": [
            str(np.datetime64("2023-01-01") + np.timedelta64(value, "D")) for value in random.integers(0, 700, rows)
        ],
        "treatment": [str(row % 3) for row in range(rows)],
        "outcome": [f"{value:.2f}" for value in random.normal(5, 2, rows)],
    }


def as_text(columns, sep=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=end, quoting=quoting)
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def saved(folder, content, name="table.csv"):
    content = as_text(content) if isinstance(content, dict) else content
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def changed(column, cells, base=None):
    """The table with some cells of one column replaced, by row."""
    table = base or clean()
    return table | {column: [cells.get(row, cell) for row, cell in enumerate(table[column])]}


def cycle(*cells, rows=ROWS):
    return [cells[row % len(cells)] for row in range(rows)]


def study_of(source, read=None, also=(), **options):
    return read_study(source, read or ReadOptions(), StudyOptions(**{"features": ("all",), **options}), also)


def study_under(encoding, source):
    return read_under(encoding, open_for(encoding, source, ReadOptions()), [], optional=False).inputs


def batches_of(source, encoding, read=None, **options):
    return CovariateBatches(open_for(encoding, source, read or ReadOptions()), encoding, **options)


def x_of(source, encoding, read=None, rows=None):
    return np.concatenate([x for _, x in batches_of(source, encoding, read, rows=rows)])


def assert_same(found, expected):
    np.testing.assert_array_equal(found.study.x, expected.study.x)
    np.testing.assert_array_equal(found.study.y, expected.study.y)
    np.testing.assert_array_equal(found.study.level, expected.study.level)
    assert found.encoding.labels == expected.encoding.labels


def said(result, code):
    return next((notice.message for notice in result.notices if notice.code == code), "")

"""What a column's cells mean."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import fold, read_table


@pytest.fixture
def column(tmp_path):
    """A table with these cells in column x: text in a file with semicolons, a typed Series in Parquet."""

    def column(cells, **options):
        path = tmp_path / "table"
        if isinstance(cells, pl.Series):
            pl.DataFrame({"row": range(len(cells)), "x": cells}).write_parquet(path)
        else:
            path.write_text("row;x\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells)), "utf-8")
        return read_table(path, options=options)

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", " 7 ", "", "NA"], ["007", "7", None, "NA"]),
        (["99000001.0", "99000002.0"], ["99000001", "99000002"]),
        (["99999", "1e+05"], ["99999", "100000"]),
        (["250.0", "250.10"], ["250.0", "250.10"]),
        (["TRUE", "False"], ["true", "false"]),
        (["2024-01-02T10:00:00.000-0500"], ["2024-01-02 10:00:00-05:00"]),
        (["2024-01-02T00:00:00"], ["2024-01-02"]),
        (pl.Series([99000001.0, float("nan")]), ["99000001", None]),
        (pl.Series([2**53 + 1, 2**53]), ["9007199254740993", "9007199254740992"]),
        (pl.Series([b"a", None]), ["a", None]),
        (pl.Series([90_000]).cast(pl.Duration("ms")), ["0:01:30"]),
        (pl.Series([" a", ""], dtype=pl.Categorical), ["a", None]),
    ],
)
def test_text(column, cells, expected):
    assert column(cells).text("x").to_list() == expected


@pytest.mark.parametrize("cells", [["1", "1,23457E+15"], pl.Series([1.0, 2.0**53])])
def test_an_id_that_has_lost_digits_is_refused(column, cells):
    with pytest.raises(ClingateError, match="last digits were lost"):
        column(cells).text("x")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", ".", "NaN", "", "#N/A"], [1, None, None, None, None, None]),
        (["0,5", "1,234", "1.000,5", "\u22122"], [0.5, 1.234, 1000.5, -2]),
        (["0.5", "1,234", " 1e-3 "], [0.5, 1234, 0.001]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["TRUE", "false"], [1, 0]),
        (["007", "8"], ["007", "8"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["NA"], ["NA"]),
        (pl.Series([0.9, None], dtype=pl.Float32), [0.9, None]),
        (pl.Series(["0.90"]).cast(pl.Decimal(3, 2)), [0.9]),
        (pl.Series([2**53 + 1]), ["9007199254740993"]),
    ],
)
def test_values(column, cells, expected):
    assert column(cells).values("x") == expected


def test_a_mark_that_could_be_either_is_never_guessed(column):
    with pytest.raises(ClingateError, match="Set `decimal"):
        column(["1,234", "5"]).numbers("x")
    assert column(["1,234"], decimal=",").values("x") == [1.234]
    assert column(["1,234"], decimal=".").values("x") == [1234]
    assert column(["1.234"], decimal=",").values("x") == [1234]


def test_other_columns_settle_the_mark(tmp_path):
    (tmp_path / "a.csv").write_text("risk;dose;count\n0,5;1,234;1.234\n")
    table = read_table(tmp_path / "a.csv")
    assert table.values("dose") + table.values("count") == [1.234, 1234]


@pytest.mark.parametrize(
    ("cell", "fault"), [("Ruiz", "not a number"), ("5%", "not a number"), ("inf", "infinite"), ("NA", "empty or NaN")]
)
def test_a_fault_gives_the_files_row_and_never_the_cell(column, cell, fault):
    table = column(["1", cell, "2"])
    with pytest.raises(ClingateError, match=f"row 3 of column 'x' is {fault}") as caught:
        table.take(np.array([2, 0, 1])).take(np.array([2, 0])).numbers("x")
    assert cell not in str(caught.value).partition("row 3")[2].replace(fault, "")
    assert table.take(np.array([2, 0])).numbers("x").tolist() == [2, 1]


def test_levels(column):
    table = column([" f", "M ", "", "F"])
    assert table.levels("x", ["M", "F", "missing"], missing=2).tolist() == [1, 0, 2, 1]
    with pytest.raises(ClingateError, match="row 4 of column 'x' is empty"):
        table.levels("x", ["M", "F"])
    with pytest.raises(ClingateError, match=r"row 2 \(and 1 more\) of column 'x' holds a value that is not among"):
        table.levels("x", ["M"], missing=1)


@pytest.mark.parametrize(
    "cells", [["1.0", "0", ""], pl.Series([1, 0, None]), pl.Series([1.0, -0.0, np.nan]), pl.Series([True, False, None])]
)
def test_categories(column, cells):
    codes, keys = column(cells).categories("x")
    assert (codes.tolist(), keys) == ([1, 0, -1], ["0", "1"])
    codes, keys = column(cells).take(np.array([2, 0])).categories("x")
    assert (codes.tolist(), keys) == ([-1, 0], ["1"])


@pytest.mark.parametrize("cells", [["", ""], pl.Series([None, None]), pl.Series([None, None], dtype=pl.Int64)])
def test_an_empty_column(column, cells):
    table = column(cells)
    assert table.values("x") == table.raw("x") == table.nested("x") == [None, None]
    assert table.categories("x")[0].tolist() == [-1, -1]
    assert table.content("x") == column(["", ""]).content("x")


def test_fold():
    assert fold(" Site  A ") == fold("site a")
    assert fold("1.0") == fold("TRUE") == fold("1")
    assert len({fold(level) for level in ["007", "7", "10", "10.5", "1", "0"]}) == 6


def test_content_tells_different_columns_apart(column):
    columns = [["ab", "c"], ["a", "bc"], ["Ab", "c"], ["7", "8"], ["07", "8"], ["8", "7"], ["7", ""], ["7", "0"]]
    assert len({bytes(column(cells).content("x")) for cells in columns}) == len(columns)


def test_a_cell_that_is_not_json_is_refused(column):
    with pytest.raises(ClingateError, match="row 3 of column 'x' is not valid JSON"):
        column(["[]", "[{'start': 1}]"]).nested("x")


@pytest.mark.parametrize("cell", ["2024-03-25", "25/03/2024", "3/25/2024 1:05 PM", "25MAR2024", "March 25, 2024"])
def test_dates(column, cell):
    assert column([cell]).dates("x").astype(str).tolist() == ["2024-03-25"]


def test_the_order_of_day_and_month_is_never_guessed(column):
    with pytest.raises(ClingateError, match="`date_order"):
        column(["01/02/2024"]).dates("x")
    assert str(column(["01/02/2024"], date_order="dmy").dates("x")[0]) == "2024-02-01"


def test_a_clean_table_needs_only_polars_and_numpy(tmp_path):
    (tmp_path / "a.csv").write_text("id,site\n1,Zürich\n", "utf-8")
    code = (
        "import sys; from pytest_clingate.tables import read_table; read_table('a.csv').content('site');"
        "print({'scipy', 'pandas', 'charset_normalizer', 'python_calamine', 'pyreadstat'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"

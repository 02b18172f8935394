"""One table in every format, read and written."""

import datetime
import sys
import traceback
from pathlib import Path

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import read_table, write_table

WRITTEN = [".csv", ".tsv", ".csv.gz", ".jsonl", ".jsonl.gz", ".json", ".parquet", ".xlsx"]
DAY = datetime.date(2024, 3, 25)
TABLE = {
    "id": ["007", "7", "9007199254740993"],
    "code": [99000001, 99000002, None],
    "label": [True, False, True],
    "score": [0.1 + 0.2, -1e-7, 0.0],
    "site": ["Zürich", "NA", None],
    "seen": [DAY, DAY, None],
}
SPANS = [[{"start": 0, "end": 3, "type": "NAME"}], [], [{"end": 2, "start": 1}]]


def contents(path):
    table = read_table(path, list(TABLE))
    return [bytes(table.content(name)) for name in TABLE], [table.values(name) for name in TABLE]


@pytest.fixture
def reference(tmp_path):
    path = tmp_path / "reference.csv"
    path.write_text(
        "id,code,label,score,site,seen\n007,99000001,1,0.30000000000000004,Zürich,2024-03-25\n"
        "7,99000002,0,-0.0000001,NA,2024-03-25\n9007199254740993,,1,0,,\n",
        "utf-8",
    )
    return contents(path)


@pytest.mark.parametrize("suffix", WRITTEN)
def test_every_written_format_has_the_same_content(tmp_path, reference, suffix):
    write_table(tmp_path / f"a{suffix}", TABLE)
    assert contents(tmp_path / f"a{suffix}") == reference


def write_xport(path, version):
    frame = pl.DataFrame(TABLE).with_columns(pl.col("label", "code").cast(float)).rename(str.upper)
    pyreadstat.write_xport(frame, str(path), file_format_version=version)


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_has_the_same_content(tmp_path, reference, version):
    write_xport(tmp_path / "a.xpt", version)
    assert contents(tmp_path / "a.xpt") == reference


def test_sas7bdat():
    table = read_table(Path(__file__).with_name("invented.sas7bdat"), ["id", "code", "site"])
    assert table.text("id").to_list() == ["007", "7"]
    assert table.text("code").to_list() == ["99000001", None]
    assert table.values("site") == ["Zürich", "NA"]


@pytest.mark.parametrize("suffix", [".xpt", ".parquet", ".xlsx", ".jsonl", ".csv.gz"])
def test_a_file_that_is_cut_short_is_refused_without_a_cell(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write_xport(path, 8) if suffix == ".xpt" else write_table(path, TABLE)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ClingateError, match=r"cut short|line 3 is not valid JSON") as caught:
        read_table(path)
    assert "9007199" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_file_or_extra_is_named(tmp_path, monkeypatch):
    with pytest.raises(ClingateError, match="no such file"):
        read_table(tmp_path / "a.xlsx")
    write_table(tmp_path / "a.xlsx", TABLE)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ClingateError, match=r"\[excel\] extra"):
        read_table(tmp_path / "a.xlsx")


def test_the_sheet_is_the_one_with_the_columns_or_must_be_named(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("About").write(0, 0, "Read me")
        for name, header in (("Train", ["id"]), ("Test", ["id", "score"])):
            sheet = book.add_worksheet(name)
            sheet.write(1, 1, "Study 4")
            sheet.write_row(3, 1, header)
            sheet.write_row(5, 1, [name, 0.5][: len(header)])
    table = read_table(path, ["id", "score"])
    assert (table.values("id"), table.row_number(0)) == (["Test"], 6)
    with pytest.raises(ClingateError, match=r"sheets 3 and 4 could both be the table\. Set `sheet`"):
        read_table(path, ["id"])
    assert read_table(path, ["id"], options={"sheet": "train"}).values("id") == ["Train"]
    assert read_table(path, options={"sheet": 4}).columns == ["id", "score"]


@pytest.mark.parametrize("suffix", WRITTEN)
def test_spans_come_back(tmp_path, suffix):
    write_table(tmp_path / f"a{suffix}", {"id": [1, 2, 3], "spans": SPANS})
    pl.DataFrame({"id": [1, 2, 3], "spans": SPANS}).write_parquet(tmp_path / "structs.parquet")
    table = read_table(tmp_path / f"a{suffix}")
    assert table.nested("spans") == SPANS
    assert table.content("spans") == read_table(tmp_path / "structs.parquet").content("spans")


def pass_through(source, target):
    table = read_table(source, ["id"], rest=True)
    write_table(target, {name: table.stored(name) for name in table.columns})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'n,id,dose,note\n1.50,007,-2," a, b"\n+3,8,NA,\n'),
        ("a.jsonl", '{"id": 1, "any": [1, {"a": null}], "b": true}\n{"id": "x", "any": 2.5, "b": null}\n'),
    ],
)
def test_other_columns_of_a_text_file_pass_through_unharmed(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    pass_through(tmp_path / name, tmp_path / f"out-{name}")
    assert (tmp_path / f"out-{name}").read_bytes() == text.encode()


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(TABLE | {"spans": SPANS}).with_columns(pl.col("score").cast(pl.Float32))
    frame.write_parquet(tmp_path / "a.parquet")
    pass_through(tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert pl.read_parquet(tmp_path / "b.parquet").equals(frame)


def test_a_formula_stays_text(tmp_path):
    write_table(tmp_path / "a.csv", {"=x": ["=1+1", "@a", "- pain", "-1.5"]})
    assert (tmp_path / "a.csv").read_text().splitlines() == ["'=x", "'=1+1", "'@a", "'- pain", "-1.5"]


def test_markup_stays_text_in_a_workbook(tmp_path):
    notes = ["=1+1", "<r><t>a & b</t></r>", "_x0041_"]
    write_table(tmp_path / "a.xlsx", {"note": notes})
    assert read_table(tmp_path / "a.xlsx").raw("note") == notes


@settings(max_examples=25)
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
@given(notes=st.lists(st.text("a1 é🙂\"',;\t\r\n=-_\u2028", min_size=1, max_size=6), min_size=1, max_size=20))
def test_any_text_comes_back(tmp_path_factory, suffix, notes):
    path = tmp_path_factory.getbasetemp() / f"notes{suffix}"
    write_table(path, {"id": range(len(notes)), "note": notes})
    assert read_table(path, ["id", "note"]).raw("note") == notes


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "longer than the 32,767"), ("a.doc", "must end in one of")])
def test_a_refused_write_leaves_the_old_file(tmp_path, name, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(ClingateError, match=cause):
        write_table(tmp_path / name, {"note": ["x" * 40_000]})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

"""CSV as people save it."""

import csv
import gzip
import io
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import delimited, read_table

CLEAN = "id,label,score,site\n007,1,0.25,Zürich\n7,0,0.5,NA\n8,1,1.125,Évry\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
NAMES = ["id", "label", "score", "site"]
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "mixed line ends": CLEAN.replace("NA\n", "NA\r").encode(),
    "no last line end": CLEAN.strip().encode(),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": SEMICOLONS.encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "sep line": f"sep=;\r\n{SEMICOLONS}".encode(),
    "title": f"Étude 4, exported on Monday\n\n{CLEAN}".encode(),
    "padded title": f"Study 4;;;\n;;;\n{SEMICOLONS}".encode(),
    "comments": f"# made by a, b, c, d and e\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n , ,,\n  \n").encode(),
    "header case and spaces": CLEAN.replace("id,label", " ID ,Label\u00a0").encode(),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "trailing commas": CLEAN.replace("\n", ",\n").encode(),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()).encode(),
    "ids as formulas": CLEAN.replace("007", '="007"').encode(),
    "TRUE and FALSE": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",False,").encode(),
    "WAHR and FALSCH": SEMICOLONS.replace(";1;", ";WAHR;").replace(";0;", ";FALSCH;").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(data, columns=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_table(path, columns, options=options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_alike(read, way):
    table, clean = read(SAVED[way], NAMES), read(CLEAN, NAMES)
    assert table.text("id").to_list() == ["007", "7", "8"]
    assert table.levels("label", ["0", "1"]).tolist() == [1, 0, 1]
    assert table.numbers("score").tolist() == [0.25, 0.5, 1.125]
    assert table.values("site") == ["Zürich", "NA", "Évry"]
    assert [table.content(name) for name in NAMES] == [clean.content(name) for name in NAMES]


@pytest.mark.parametrize("way", SAVED)
def test_the_header_is_found_with_no_names_to_go_by(read, way):
    table = read(SAVED[way])
    assert ([name.lower() for name in table.columns], len(table)) == (NAMES, 3)


def test_row_numbers_are_the_spreadsheets(read):
    table = read('Title\n\nid,note\n1,"two\nlines"\n\n2,x\n', ["id"])
    assert [table.row_number(0), table.row_number(1)] == [4, 6]


def test_a_row_that_is_filled_only_in_other_columns_is_kept(read):
    assert read("id,note\n1,a\n,b\n,\n", ["id"]).text("id").to_list() == ["1", None]


def test_stray_quotes_lose_no_row(read):
    text = 'id,note\n1,5" tall\n2,6" tall\n3,z\n'
    assert read(text, ["id"]).values("id") == [1, 2, 3]
    assert read(text).raw("note") == ['5" tall', '6" tall', "z"]


@pytest.mark.parametrize("cell", ["pain; nausea", "pain, nausea"])
def test_a_single_column_is_not_split(read, cell):
    assert read(f"verbatim\n{cell}\n{cell}\n", ["verbatim"]).raw("verbatim") == [cell, cell]


def test_empty_last_cells_may_be_left_out(read):
    assert read("id,a,b,c\n1,x,y\n2,x,y,z\n").values("c") == [None, "z"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,note\n1,ok\n2,Ruiz, Ana\n", "row 3 has 3 cells, but the header has 2"),
        ("id,note\n1,seen by\nAna Ruiz\n", "row 3 has only 1 of the header's 2 cells"),
        ("id,note,site\n1,seen by\nAna Ruiz,A\n", "row 3 has only 2 of the header's 3 cells"),
        ("id,note,site\n1,a,A\n2,Ana Ruiz", "last row, 3, stops after 2 of 3"),
        ('id,note\n1,ok\n2,"Ana Ruiz\n3,x\n', "row 3 has a cell that opens with a double quote"),
        ("id,note,note\n1,Ana Ruiz,x\n", "columns 2 and 3 are both called 'note'"),
        ("1,Ana Ruiz\n2,Luis Ruiz\n", "no column 'id' among its 2 columns"),
        ("1,Ana Ruiz\nid,note\n2,x\n", "set `header_row = 2`"),
        ("id,notes\n1,Ana Ruiz\n", "Did you mean 'notes'?"),
        ("\n\n", "it is empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (gzip.compress(b"id,note\n1,Ana Ruiz\n", mtime=0)[:-9], "cut short"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause_and_no_cell(read, text, cause):
    with pytest.raises(ClingateError) as caught:
        read(text, ["id", "note"])
    assert cause in str(caught.value)
    assert "Ruiz" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_near_match_never_offers_an_id(read):
    with pytest.raises(ClingateError) as caught:
        read("encounter-47,1\n", ["encounter"])
    assert "47" not in str(caught.value).partition("table.csv")[2]


def test_options_settle_what_is_ambiguous(read):
    assert read("Subject,Remark\nid,note\n1,x\n", ["id"], header_row=2).values("id") == [1]
    assert read("id note\n1 x\n", ["note"], separator=" ").values("note") == ["x"]
    assert read("site\nŁódź\n".encode("cp1250"), encoding="cp1250").values("site") == ["Łódź"]


@pytest.mark.parametrize(
    "options", [{"header_row": 0}, {"header_row": 9}, {"separator": ";;"}, {"encoding": "nil"}, {"encoding": "ascii"}]
)
def test_a_wrong_option_is_named(read, options):
    with pytest.raises(ClingateError, match=f"`{next(iter(options))}`"):
        read(CLEAN, **options)


def test_a_header_wider_than_the_first_block(read):
    names = [f"gene_expression_level_{number}" for number in range(12_000)]
    text = ",".join(names) + "\n" + ",".join(map(str, range(12_000))) + "\n"
    assert read(text, names[-1:]).values(names[-1]) == [11_999]


@settings(max_examples=400)
@given(
    rows=st.lists(st.lists(st.text('ab ,"\r\n', max_size=3), min_size=3, max_size=3), max_size=4),
    quote=st.booleans(),
    end=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(1, 20),
)
def test_rows_are_those_of_the_standard_library_or_the_file_is_refused(tmp_path_factory, rows, quote, end, block):
    def line(row):
        return ",".join('"' + cell.replace('"', '""') + '"' if quote else cell for cell in row) + end

    text = "x,y,z" + end + "".join(map(line, rows))
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        try:
            table = read_table(path, ["y"])
        except ClingateError:
            assert not quote
            return
    expected = [row for row in csv.reader(io.StringIO(text, newline="")) if "".join(row).strip()]
    assert table.raw("y") == [row[1] or None for row in expected[1:]]

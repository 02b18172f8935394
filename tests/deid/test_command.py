"""`clingate deid` on the files that users bring."""

import csv
import json
import os
from pathlib import Path

import pytest

from pytest_clingate.cli import main

NOTE, REDACTED = "Spoke with Linda Miller on 3/14/2024.", "Spoke with [NAME] on [DATE]."


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"id": "007", "text": NOTE, "patient": "Linda Miller"}, {"id": "8", "text": None}]
    Path("notes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("notes").mkdir()
    Path("notes/a.txt").write_bytes(f"{NOTE}\r\nNo fever.\r\n".encode())
    Path("notes/b.txt").write_bytes("Seen by Dr. Núñez.".encode("utf-16"))


def deid(arguments):
    return main(["deid", *arguments.split()])


def lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_json_lines_give_id_text_and_spans_and_nothing_holds_a_removed_value(capsys):
    assert deid("notes.jsonl --out out.jsonl --audit audit.json") == 0
    first, empty = lines("out.jsonl")
    assert (first["id"], first["text"], empty["text"], empty["spans"]) == ("007", REDACTED, "", [])
    assert [(span["start"], span["end"], span["type"]) for span in first["spans"]] == [
        (11, 23, "NAME"),
        (27, 36, "DATE"),
    ]
    record = Path("audit.json").read_text()
    assert json.loads(record)["removed"] == {"NAME": 1, "DATE": 1}
    assert json.loads(record)["tiers"]["gate"]["mode"] == "real"
    everything = Path("out.jsonl").read_text() + record + "".join(capsys.readouterr())
    assert not any(value in everything for value in ("Linda", "Miller", "3/14"))


def test_chosen_columns_of_a_table():
    Path("t.csv").write_text(f"Case;Story;Comment;Arm;Phone\nA1;{NOTE};=Call 617-555-0142;B;617-555-0199\n")
    assert deid("t.csv --out out.csv --id case --text story --text comment --keep arm") == 0
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (row["case"], row["arm"], row["story"], row["comment"]) == ("A1", "B", REDACTED, "'=Call [PHONE]")
    assert [span["type"] for span in json.loads(row["comment_spans"])] == ["PHONE"]
    assert "0199" not in Path("out.csv").read_text()


def test_rows_without_ids_are_numbered():
    Path("t.csv").write_text(f"text\n{NOTE}\nNo fever.\n")
    assert deid("t.csv --out out.jsonl") == 0
    assert [(row["id"], row["text"]) for row in lines("out.jsonl")] == [(1, REDACTED), (2, "No fever.")]


def test_text_files_to_a_file_a_folder_and_a_table():
    assert deid("notes/a.txt --out a.txt") == deid("notes --out clean") == deid("notes --out out.jsonl") == 0
    assert Path("a.txt").read_bytes() == Path("clean/a.txt").read_bytes() == f"{REDACTED}\r\nNo fever.\r\n".encode()
    assert Path("clean/b.txt").read_text() == "Seen by [NAME]."
    assert [row["id"] for row in lines("out.jsonl")] == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("notes.jsonl --out notes/../notes.jsonl", "overwrite an input"),
        ("notes.jsonl --out link.jsonl", "overwrite an input"),
        ("notes.jsonl --out out.jsonl --audit notes.jsonl", "overwrite an input"),
        ("notes --out notes", "overwrite an input"),
        ("notes.jsonl --out out.jsonl --audit out.jsonl", "a file each"),
        ("notes.jsonl --out out.jsonl --keep patient", "row 1 of column 'patient' holds a value that was removed"),
        ("notes.jsonl --out out.jsonl --id patient", "Use --renumber"),
        ("notes.jsonl --out out.jsonl --keep TEXT", "two columns named 'text'"),
        ("notes.jsonl --out out.jsonl --text story", "story"),
        ("notes.jsonl --out out.doc", "must end in"),
        ("notes.jsonl --out out.jsonl --models nowhere", "real path cannot load"),
        ("notes.jsonl notes.jsonl --out out.jsonl", "one table at a time"),
        ("notes --out out.txt", "cannot go in one text file"),
        ("notes/a.txt Linda.txt --out clean", "Cannot read text file 2"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_no_file(arguments, message, capsys):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    os.link("notes.jsonl", "link.jsonl")
    before = files()
    assert deid(arguments) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "Linda" not in error
    assert files() == before


def test_a_file_named_after_its_patient_is_refused_until_renumbered(capsys):
    Path("notes/linda_miller_1.txt").write_text(NOTE)
    assert deid("notes --out clean") == 1
    assert "The name of file 3" in capsys.readouterr().err
    assert deid("notes --out clean --renumber") == 0
    assert sorted(path.name for path in Path("clean").iterdir()) == ["1.txt", "2.txt", "3.txt"]


def test_the_stand_in_runs_by_name_and_says_so(capsys):
    assert deid("notes.jsonl --out out.jsonl --stand-in --audit audit.json") == 0
    assert lines("out.jsonl")[0]["text"] == "Spoke with Linda Miller on [DATE]."
    assert "stand-in" in capsys.readouterr().err
    assert {tier["mode"] for tier in json.loads(Path("audit.json").read_text())["tiers"].values()} == {"stand-in"}

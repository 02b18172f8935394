import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding.sources import read_dictionary

HEADER = "code,term,preferred_code,preferred_term\n"
# Invented terms and codes, in the layout of a release.
RELEASE = {
    "llt.asc": [
        "99000001$Headache$99000001$$$$$$$Y$$",
        "99000002$Sore head$99000001$$$$$$$N$$",
        '99000003$Ménière\'s "spells"$99000004$$$$$$$Y$$',
        "99000004$Vertigo$99000004$$$$$$$Y$$",
    ],
    "pt.asc": ["99000001$Headache$$99900001$$$$$$$$", "99000004$Vertigo$$99900002$$$$$$$$"],
    "mdhier.asc": [
        "99000001$1$2$99900001$Headache$a$b$Nerves$N$$99900001$Y$",
        "99000004$1$2$99900002$Vertigo$a$b$Ears$E$$99900002$Y$",
        "99000004$1$2$99900001$Vertigo$a$b$Nerves$N$$99900002$N$",
    ],
    "meddra_release.asc": ["99.1$English$$$$"],
}


@pytest.fixture(params=["cp1252", "utf-8"])
def release(tmp_path, request):
    (tmp_path / "MedAscii").mkdir()
    for name, lines in RELEASE.items():
        (tmp_path / "MedAscii" / name).write_bytes("".join(f"{line}\r\n" for line in lines).encode(request.param))
    return tmp_path


def test_a_release_gives_current_terms_primary_groups_and_its_version(release):
    coder = coding.load(release, stand_in=True)
    assert coder.dictionary.terms == ["headache", "vertigo", 'meniere\'s "spells"']
    assert coder.dictionary.groups == ["Nerves", "Ears"]
    assert coder.audit["dictionary"]["version"] == "99.1"
    assert [each.status for each in coder.code(["sore head", "Ménière's spells"])] == ["review", "auto"]


def test_a_damaged_release_is_refused(release):
    (release / "MedAscii" / "pt.asc").write_text("99000001\n")
    with pytest.raises(ClingateError, match="line 1 has fewer than 2 fields"):
        read_dictionary(release)
    (release / "MedAscii" / "llt.asc").unlink()
    with pytest.raises(ClingateError, match=r"has no llt\.asc"):
        read_dictionary(release)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1,Rash,1,Rash\n2,,1,Rash\n", "row 3 of column 'term' is empty"),
        ("1,Rash,1,Rash\n1,Rash,2,Itch\n", "row 3 of column 'code' is already under another preferred code"),
        ("1,Rash,1,Rash\n2,Itch,1,Itch\n", "row 3 of column 'preferred_term' differs"),
        (f"1,{'a' * 2000},1,Rash\n", "row 2 of column 'term' has over 1,000 characters"),
    ],
    ids=["empty", "two homes", "two names", "long"],
)
def test_a_faulty_table_names_the_row(save, body, message):
    with pytest.raises(ClingateError, match=message):
        read_dictionary(save("terms.csv", HEADER + body))


def test_the_digest_follows_content_and_not_form(save):
    def digest(text):
        return read_dictionary(save("terms.csv", text)).digest

    plain = digest(HEADER + "1,Rash,1,Rash\n2,Itch,2,Itch\n")
    assert digest((HEADER + "2,ITCH,2,Itch\n1,Rash,1,Rash\n").replace(",", ";")) == plain
    assert digest(HEADER + "1,Rash,1,Rash\n2,Itch,1,Rash\n") != plain


def test_a_new_version_resembles_the_old_and_a_stranger_does_not(data, save, small):
    lines = (data / "dictionary.csv").read_text().splitlines(keepends=True)
    sketch = read_dictionary(data / "dictionary.csv").sketch
    assert read_dictionary(save("older.csv", "".join(lines[:-300]))).resembles(sketch)
    assert not read_dictionary(small).resembles(sketch)

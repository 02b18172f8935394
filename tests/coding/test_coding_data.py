import runpy
from collections import Counter
from itertools import combinations

SPLITS = ("train", "calibration", "test")


def test_the_generator_gives_the_committed_bytes(data, tmp_path):
    runpy.run_path(str(data.parents[1] / "coding" / "generate.py"))["write"](tmp_path)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {
        each.name: each.read_bytes() for each in data.iterdir()
    }


def test_the_dictionary_is_large_and_its_codes_are_placeholders(data, rows):
    terms = rows(data / "dictionary.csv")
    assert len({row["term"] for row in terms}) == len(terms) >= 3000
    assert all(row["code"].startswith("99") for row in terms)


def test_splits_share_no_term_and_each_has_enough_of_every_family(data, rows):
    terms = {split: {(row["term_code"], row["family"]) for row in rows(data / f"{split}.csv")} for split in SPLITS}
    assert not any(first & second for first, second in combinations(terms.values(), 2))
    assert min(Counter(family for _, family in terms["test"]).values()) > 100

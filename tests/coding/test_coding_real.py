"""The shipped real path. gates/coding.toml holds its accuracy, its wiring and its properties."""

import subprocess
import sys

import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding.encoder import Encoder


def test_everyday_words_give_the_direction(real):
    down, up = real.code(["calcium down on bloods", "calcium up on bloods"])
    assert (down.terms[0], up.terms[0]) == ("Blood calcium decreased", "Blood calcium increased")
    assert len(set(down.codes)) == 3


@pytest.mark.parametrize(
    ("verbatim", "reason"),
    [
        ("denies headache", "may be negated"),
        ("headache years ago", "may be historical"),
        ("possible headache", "uncertain wording"),
        ("headache " * 50 + "was never seen", "too long"),
        (" - ", "blank"),
        (None, "blank"),
        (float("nan"), "blank"),
    ],
    ids=range(7),
)
def test_no_threshold_lets_these_through(encoder, data, verbatim, reason):
    (proposal,) = coding.load(data / "dictionary.csv", threshold=1e-9).code([verbatim])
    assert (proposal.status, proposal.reason) == ("review", reason)


def test_a_verbatim_gets_the_same_answer_alone_and_in_a_batch(real, data, rows):
    verbatims = [row["verbatim"] for row in rows(data / "calibration.csv")[::25]] + [
        "头痛",
        "\ud800 x",
        "1",
        "a" * 9999,
    ]
    assert real.code(verbatims) == [real.code([verbatim])[0] for verbatim in verbatims]


def test_any_named_sibling_is_scored_and_naming_changes_no_proposal(real, data):
    calcium, fall = ["99000001", "99000004", "99000007"], real.code(["fall"])[0].codes[0]
    batch = {"verbatim": ["calcium down on bloods"], "candidates": [[*calcium, fall]]}
    (output,) = coding.predict(batch, dictionary=data / "dictionary.csv")
    assert max(output["scores"]) == output["scores"][1]
    assert 0 < output["scores"][3] < 0.001
    assert output["probability"] == real.code(batch["verbatim"])[0].probability


def test_a_similar_precedent_helps(real, data, save):
    nausea = real.code(["nausea"])[0].codes[0]
    history = save("history.csv", f"verbatim,gold_code\ngreen around the gills,{nausea}\n")
    coder = coding.load(data / "dictionary.csv", history=history)
    assert real.code(["greenish around the gills"])[0].codes[0] != nausea
    assert coder.code(["greenish around the gills"])[0].codes[0] == nausea


def test_on_another_dictionary_only_matches_are_auto_coded(encoder, small):
    coder = coding.load(small, threshold=0.01)
    exact, near = coder.code(["nausea", "calcium down on bloods"])
    assert (exact.status, near.status, near.codes[0]) == ("auto", "review", "5")
    assert near.reason == "not calibrated for this dictionary"
    assert coder.audit["calibrated"] is False


def test_the_cache_holds_terms_only_and_mends_itself(encoder, small, save, tmp_path, monkeypatch):
    before = coding.load(small).code(["sick"])
    (entry,) = (tmp_path / "cache").iterdir()
    content = entry.read_bytes()
    entry.write_bytes(content[:2000] + b"damage" + content[2006:])
    assert coding.load(small, precision=0.9).code(["sick"]) == before
    embedded, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts, *rest: embedded.extend(texts) or encode(self, texts, *rest)
    )
    coding.load(small, history=save("history.csv", "verbatim,gold_code\nAna Ruiz sick,2\n"))
    assert embedded == ["ana ruiz sick"]
    assert list((tmp_path / "cache").iterdir()) == [entry]


def test_a_withheld_family_goes_to_review_until_it_is_restored(models, data):
    keywords = {"dictionary": data / "dictionary.csv", "models": models}
    verbatims = ["Blood calcium decreased", "low calcium", "swollen knee", "headache"]
    coding.set_policy(models, withhold=["lab"])
    assert [each.status for each in coding.load(**keywords).code(verbatims)] == ["review", "review", "auto", "auto"]
    assert coding.audit(**keywords, withhold=["site"])["withheld"] == ["auto-code:lab", "auto-code:site"]
    coding.set_policy(models, withhold=[])
    assert [each.status for each in coding.load(**keywords).code(verbatims)] == ["auto"] * 4


def test_a_precision_that_cannot_be_proven_switches_auto_coding_off(encoder, data):
    coder = coding.load(data / "dictionary.csv", precision=0.9999)
    assert coder.code(["pounding headche"])[0].reason == "precision not proven"
    assert coder.audit["threshold"] is None


def test_a_missing_encoder_stops_and_never_falls_back(models, data):
    (models / "encoder" / "model.onnx").unlink()
    with pytest.raises(ClingateError, match="clingate fetch --out"):
        coding.load(data / "dictionary.csv", models=models)


def test_coding_imports_no_training_library(encoder, data):
    script = (
        "import sys; from pytest_clingate.tiers import coding; coding.load(sys.argv[1]).code(['sick']);"
        "print(*{'scipy', 'sklearn', 'xgboost', 'huggingface_hub'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script, data / "dictionary.csv"], capture_output=True, check=True)
    assert done.stdout.strip() == b""

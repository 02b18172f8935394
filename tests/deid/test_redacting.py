"""What the real path and the stand-in remove, and what they leave."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers import shipped_models
from pytest_clingate.tiers.deid import audit, predict, proposer, redact, redact_all, redactor, status

FORMS = [
    ("Write to o'neil.j+x@mail.example.org.", "Write to [EMAIL]."),
    ("See (https://portal.example.org/a?b=7), then call.", "See ([URL]), then call."),
    ("Logged in from 203.0.113.9.", "Logged in from [IP]."),
    ("Logged in from 2001:db8::8a2e:7334.", "Logged in from [IP]."),
    ("SSN 000-12-3456 on file", "SSN [SSN] on file"),
    ("SSN: 078051120", "SSN: [SSN]"),
    ("Call (617) 555-0142 ext. 12 today", "Call [PHONE] today"),
    ("Call 617‑555‑0142 today", "Call [PHONE] today"),
    ("Call +44 20 7946 0958 today", "Call [PHONE] today"),
    ("Seen 2024-03-05T10:00", "Seen [DATE]T10:00"),
    ("Seen on 5.3.2024 and on 05MAR2024.", "Seen on [DATE] and on [DATE]."),
    ("Seen on March\u00a05th, 2024.", "Seen on [DATE]."),
    ("A 94-year-old and an 89-year-old.", "A [AGE]-year-old and an 89-year-old."),
    ("92F with a fall", "[AGE]F with a fall"),
    ("Aged ninety-two, lives alone.", "Aged [AGE], lives alone."),
    ("MRN: A-0042917", "MRN: [MRN]"),
    ("Policy number XJ4-220913 is active", "Policy number [ID] is active"),
    ("Lives at 12 Elm Street, Dayton, OH 45402.", "Lives at [LOCATION]."),
    ("Seen by Dr. O'Hara today.", "Seen by [NAME] today."),
    ("The patient, J.R., is well.", "The patient, [INITIALS], is well."),
]


@pytest.mark.parametrize("stand_in", [False, True])
@pytest.mark.parametrize(("note", "expected"), FORMS)
def test_identifiers_with_a_form(note, expected, stand_in):
    assert redact(note, stand_in=stand_in).text == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Spoke with Marisol about the biopsy.", "Spoke with [NAME] about the biopsy."),
        ("spoke with linda miller at mercy general on 3/14", "spoke with [NAME] at [LOCATION] on [DATE]"),
        ("LIVES IN TULSA WITH HER SON DEREK", "LIVES IN [LOCATION] WITH HER SON [NAME]"),
        ("Her son Will is here and will bring the chart.", "Her son [NAME] is here and will bring the chart."),
        ("Bell's palsy was noted by Adaeze Obuya.", "Bell's palsy was noted by [NAME]."),
        ("Patient: Jose\u0301 Nu\u0301n\u0303ez", "Patient: [NAME]"),
        ("Spoke with Иван Петров today.", "Spoke with [NAME] today."),
        ("Seen on March\n5, 2024 by Linda\nMiller.", "Seen on [DATE] by [NAME]."),
    ],
)
def test_the_real_path_finds_what_patterns_cannot(note, expected):
    assert redact(note).text == expected
    assert redact(note, stand_in=True).text != expected


@pytest.mark.parametrize(
    "note",
    [
        "Negative Lachman and McMurray tests. Parkinson's disease is stable on Sinemet.",
        "Start Eliquis 5 mg BID and Allegra; BP 128/82, platelets 250000, pain 7/10.",
        "3/7 hx of cough, review in 2/52. Will call if worse. May need a chest X-ray.",
        "A 67-year-old from Ohio, diagnosed in 2019, seen on Tuesday in the Cardiology clinic.",
        "CHIEF COMPLAINT\n\nHospital follow-up.",
        "",
        " \n",
    ],
)
def test_clinical_meaning_stays(note):
    assert redact(note).text == note


@pytest.mark.parametrize(
    ("known", "doubtful", "value"),
    [
        ("Patient: Allegra Dunn.", "Tylenol and Allegra are on the list.", "Allegra"),
        ("MRN: 48213.", "Count was 48213 today.", "48213"),
    ],
)
def test_a_found_value_is_carried_to_its_other_mentions_in_that_note_only(known, doubtful, value):
    filler = " The wound is clean and dry, and there is no fever or swelling at all. "
    together, _, alone = redact_all([known + filler + doubtful, known, filler + doubtful])
    assert value not in together.text
    assert value in alone.text


def test_indirect_attributes_go_only_by_choice_and_only_where_they_combine():
    combined, single = "She is a 47-year-old Somali pilot with asthma.", "She is a 47-year-old with asthma."
    assert redact(combined).text == combined
    assert redact(combined, policy="indirect").text == "She is a [AGE]-year-old [ORIGIN] [OCCUPATION] with asthma."
    assert redact(single, policy="indirect").text == single
    assert redact(combined).indirect > 0.5 > redact(single).indirect


def test_the_note_probability_tells_a_note_with_an_identifier_from_one_without():
    assert redact("Mrs. Okafor has a cough.").direct > 0.9
    assert redact("She has a cough.").direct < 0.1


def test_a_long_note_is_read_to_its_end():
    sentence = "No fever or cough today. Spoke with Linda Miller about it.\n"
    assert redact(sentence * 3000).text == sentence.replace("Linda Miller", "[NAME]") * 3000


def test_windows_and_batches_change_nothing(monkeypatch):
    notes = [note for note, _ in FORMS] + [" ".join(note for note, _ in FORMS)]
    whole = redact_all(notes)
    monkeypatch.setattr(proposer, "WINDOW", 7)
    monkeypatch.setattr(redactor, "BATCH", 1)
    for cut, expected in zip(redact_all(notes), whole, strict=True):
        assert cut.text == expected.text
        assert [s.probability for s in cut.spans] == pytest.approx([s.probability for s in expected.spans], abs=1e-3)


@given(st.lists(st.text(st.characters(exclude_categories=()) | st.sampled_from("\0 \n1A.-@")), max_size=4))
def test_any_text_gives_ordered_spans_inside_it(notes):
    for note, done in zip(notes, redact_all(notes, policy="indirect"), strict=True):
        edges = [0, *(edge for span in done.spans for edge in span[:2]), len(note)]
        assert edges == sorted(edges)
        assert all(span.start < span.end and 0 <= span.probability <= 1 for span in done.spans)


def test_bad_input_is_refused_by_its_number(monkeypatch):
    monkeypatch.setattr(redactor, "LONGEST_NOTE", 10)
    with pytest.raises(ClingateError, match=r"^Note 2 has more than 10 characters. Split it.$"):
        redact_all(["short", "Linda Miller is here"])
    with pytest.raises(ClingateError, match="Note 1 is bytes"):
        redact(b"Linda")
    with pytest.raises(ClingateError, match="list of notes"):
        redact_all("Linda")
    with pytest.raises(ClingateError, match="policy must be"):
        redact("x", policy="none")
    with pytest.raises(ClingateError, match="needs the real path"):
        redact("x", policy="indirect", stand_in=True)


def test_without_artifacts_it_stops_and_never_falls_back(tmp_path):
    assert set(status(tmp_path).values()) == {"stand-in"}
    with pytest.raises(ClingateError, match="real path cannot load"):
        predict({"text": ["Call 617-555-0142"]}, models=tmp_path)


def test_a_damaged_artifact_stops_it(tmp_path):
    folder = shutil.copytree(shipped_models("deid"), tmp_path / "models")
    (folder / "gate.onnx").write_bytes(b"damaged")
    with pytest.raises(ClingateError, match=r"gate\.onnx"):
        redact("Call 617-555-0142", models=folder)


def test_each_mode_says_what_it_is():
    assert status() == dict.fromkeys(["patterns", "proposer", "calibration", "gate"], "real")
    assert set(status(stand_in=True).values()) == {"stand-in"}
    assert "onnx" not in json.dumps(audit(stand_in=True))


def test_the_artifacts_are_under_ten_megabytes():
    assert sum(path.stat().st_size for path in shipped_models("deid").iterdir()) < 10_000_000

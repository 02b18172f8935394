import csv
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from importlib import resources
from itertools import pairwise

import jsonschema
import pytest
from projects import SENSITIVITY, encounters
from reports import studies

from pytest_clingate.reports import html

SCHEMA = json.loads((resources.files("pytest_clingate.reports") / "result.schema.json").read_text())
CHARTS = ["ROC curve", "Operating curve", "Calibration", "Risks by outcome", "Decision curve", "PPV and NPV"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self._words = set(), [], []
        self.feed(re.sub(r"<style>.*</style>", "", source, count=1, flags=re.DOTALL))
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._words.append("" if tag in ("b", "code", "a", "span") else " ")

    def handle_data(self, data):
        self._words.append(data)


def report(project, *arguments):
    """Run the gates. Whatever happened, the result fits its schema."""
    project.pytest("--clingate-report", *arguments)
    jsonschema.validate(project.result, SCHEMA)
    return Page(project.read("clingate-report/report.html"))


def page_one(page):
    return page.text.partition("How to read this report")[0]


def missing(text, *phrases):
    return [phrase for phrase in phrases if phrase not in text]


def test_page_one_says_what_a_signer_must_know(project):
    studies.binary(project, noise=2).commit()
    text = page_one(report(project))
    commit = project.git("rev-parse", "HEAD")[:12]
    assert not missing(text, "FAIL", "Complete", "Supplied predictions", "Real or synthetic: not provided", commit)
    assert not missing(text, "Clean tree", "The system falls short", "Adult inpatients", "deteriorating-patient")
    project.write("scratch.py", "")
    assert not missing(page_one(report(project, "-k", "specificity")), "PARTIAL", "DIRTY", "NOT RUN")


def test_every_section_is_there_and_nothing_is_fetched(project):
    studies.everything(project)
    jsonschema.validate(project.result, SCHEMA)
    source = project.read("clingate-report/report.html")
    page = Page(source)
    assert not missing(page.text, *CHARTS, "Error against coverage", "Drift signals over time", "Too small to tell")
    assert not missing(page.text, "Requirement SR-12", "1 earlier look at this test set failed", "Compared with main")
    assert not missing(page.text, "The committee raised the floor", "Monitoring not provided", "Inadvisable")
    assert not missing(page.text, "The plan sepsis has the same row ids", "Wiring checks None is registered")
    assert not missing(page.text, "NAME 15% 5 10 100", "auto-coded 100, 10 of them wrongly")
    assert {gate["id"] for gate in project.result["gates"]} <= {value for _, value in page.attributes}
    assert not page.tags & {"script", "link", "img", "iframe", "object"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert not re.search(r"url\(|@import|\bnan\b|\bNone\b(?! is)", source)
    assert "says" not in project.clingate("verify").output  # the page follows from the result alone


def test_outcomes_per_thousand(project):
    """Sensitivity and specificity of 95% at 5 in 1,000 give a PPV of 475 / 5,450."""
    gate = '[gates.ppv]\nmetric = "ppv"\nfloor = 0.01\nprevalence = 0.005'
    page = report(project.locked(gate, encounters(missed=10, false_alarms=10)))
    assert re.search(r"0\.5% \(registered\) 4\.[78] 0\.[23] 49\.[78] 945\.[23] 8\.7% 99\.97%", page.text)


@pytest.mark.parametrize(
    ("change", "system", "absent"),
    [
        ({"risk": 0}, "threshold = 0", []),
        ({"risk": 1}, "threshold = 1", []),
        ({"risk": 0.2}, 'threshold = 50\nscale = "percent"', []),
        ({"risk": -140}, "threshold = -3", ["Calibration", "Decision curve", "Risks by outcome"]),
        ({"sepsis": "yes"}, "threshold = 0.5", [name for name in CHARTS if name != "Calibration"]),
        ({"risk": "high"}, "threshold = 0.5", CHARTS),
    ],
)
def test_odd_data_still_gets_a_report(project, change, system, absent):
    project.locked(rows=[row | change for row in encounters(20)], system=f'score = "risk"\n{system}')
    drawn = " ".join(value for name, value in report(project).attributes if name == "aria-label")
    assert missing(drawn, *CHARTS) == [name for name in CHARTS if name in absent]


@pytest.mark.parametrize("fault", ["no plan", "not locked", "invalid", "spent"])
def test_a_run_that_judged_nothing_gets_a_report(project, fault):
    if fault == "spent":
        project.locked(top="looks = 1").pytest()
        project.table(encounters(missed=3))
    elif fault != "no plan":
        project.plan(top="alpha = 2" if fault == "invalid" else "")
    assert not missing(page_one(report(project)), "FAIL", "ERROR", "No predictions were judged")


def test_a_check_that_does_not_apply_does_not_read_as_a_pass(project):
    project.write("model.py", "def predict(batch):\n    return batch['risk']")
    system = 'call = "model:predict"\ninputs = ["risk"]\nthreshold = 0.5'
    project.locked(SENSITIVITY + '[wiring]\nnot_applicable = {RW01 = "It has no tiers."}', system=system)
    page = report(project, "-k", "RW01 or RW10")
    assert not missing(page.text, "The real system", "RW01 – Not applicable", "RW10 ✓ Pass", "1 not applicable")


def test_anyones_text_stays_text(project):
    title, level, reason = "<script>alert(1)</script> {{ 7 * 7 }}", '"><img src=x> [a](b)', "</td><iframe> **bold**"
    project.table([row | {"sex": level} if row["sex"] == "F" else row for row in encounters(missed=40)])
    project.plan(SENSITIVITY + 'requirement = "=HYPERLINK(1)"')
    project.edit("gates/sepsis.toml", '"F"', f"'{level}'")
    project.lock("--author", "<video>")
    project.edit("gates/sepsis.toml", "Sepsis alert", title)
    project.lock("--reason", reason)
    page = report(project)
    assert not missing(page.text, title, level, reason, "<video>")
    assert not page.tags & {"script", "img", "iframe", "video"}
    assert not re.search(r"<(script|img|iframe)|(?<!\\)\[a\]|\*\*bold", project.read("clingate-report/summary.md"))
    rows = list(csv.DictReader(project.read("clingate-report/gates.csv").splitlines()))
    assert {row["requirement"] for row in rows} == {"'=HYPERLINK(1)"}


def test_a_name_in_backticks_becomes_code_and_stays_text():
    assert html.words.with_code("No `<b>` here:\n- x") == "No <code>&lt;b&gt;</code> here:<br>- x"


def test_curves_are_made_on_request_and_set_no_row_apart(project):
    studies.binary(project, count=300).pytest()
    assert "description" not in project.result["plans"][0]
    report(project)
    found = project.result["plans"][0]["description"]
    for table in (found["curve"], found["bands"]):
        flagged = [300, *(true + false for _, true, false in table), 0]
        assert not {above - below for above, below in pairwise(flagged)} & {1, 2, 3, 4}
    written = project.read("clingate-report/result.json")
    assert not [row for row in studies.visits(300) if f"{row['risk']:.9f}"[:9] in written]


def test_a_huge_result_stays_under_a_megabyte_and_keeps_its_failure(project):
    report(project.locked(rows=encounters(missed=40)))
    result = project.result
    gate = result["gates"][1]
    result["gates"] = [gate | {"id": f"sepsis::g{n // 9}[{n}]", "verdict": "pass"} for n in range(5000)] + [gate]
    source = html.render(result)
    assert len(source.encode()) < 1_000_000
    assert not missing(Page(source).text, gate["message"], "are not listed")


def test_the_schema_is_valid_and_refuses_a_false_pass(project):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    report(project.locked(rows=encounters(missed=40)))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(project.result | {"verdict": "pass"}, SCHEMA)


BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.skipif(not (BROWSER and shutil.which("pdftotext")), reason="chromium or pdftotext is not on PATH")
@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_browser_prints_it(project, tmp_path, paper):
    studies.everything(project)
    page, printed = tmp_path / "page.html", tmp_path / "page.pdf"
    source = project.read("clingate-report/report.html")
    page.write_text(source.replace("@page {", f"@page {{ size: {paper};"), encoding="utf-8")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", "--no-pdf-header-footer", *(f"--disable-{each}" for each in quiet)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--print-to-pdf={printed}"]
    subprocess.run([BROWSER, *flags, page.as_uri()], check=True, capture_output=True, timeout=180)

    def extracted(*options):
        return subprocess.run(["pdftotext", *options, printed, "-"], check=True, capture_output=True).stdout.decode()

    first, *rest = (" ".join(text.split()) for text in extracted().split("\f"))
    assert not missing(first, "FAIL", "DIRTY", "What failed", "Adult inpatients", "5. Weekly watch")
    assert not missing(" ".join(rest), *CHARTS, "Misses by type", "Week beginning", "Comparison with the base")
    # A browser shrinks a page whose content is too wide, and the title would show it.
    boxes = extracted("-bbox")
    top, bottom = map(float, re.search(r'yMin="([\d.]+)" xMax="[\d.]+" yMax="([\d.]+)">evaluation<', boxes).groups())
    assert bottom - top > 19
    width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < width - 35

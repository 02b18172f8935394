import hashlib
import json
import shutil
import subprocess

import pytest
from projects import encounters

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not on PATH")

NAMES = {"ana": "Ana Ruiz", "ben": "Ben Okafor", "eve": "Eve Novak"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in NAMES:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    return folder


class Desk:
    def __init__(self, project, keys):
        self.project, self.keys = project, keys
        self.folder = project.path / "clingate-report"
        self.list = project.path.parent / "signers"

    def sign(self, who, *more, name=None, meaning="Approved for release"):
        person = ("--key", self.keys / who, "--name", name or NAMES[who])
        return self.project.clingate("sign", *person, "--meaning", meaning, *more)

    def line(self, who, principal=None):
        return f"{principal or f'{who}@example.org'} {(self.keys / f'{who}.pub').read_text()}"

    def verify(self, *people, more=(), text=None):
        self.list.write_text(text or "".join(map(self.line, people)))
        return self.project.clingate("verify", self.folder, "--signers", self.list, *more)


@pytest.fixture
def desk(project, keys):
    return Desk(project, keys)


@pytest.fixture
def passed(desk):
    desk.project.locked(top="looks = 2").commit()
    assert desk.project.pytest("--clingate-report").code == 0
    return desk


def is_refused(done, words):
    return done.code == 1 and words in done.output


def test_two_people_sign_and_the_folder_verifies_alone(passed, tmp_path, monkeypatch):
    assert passed.sign("ana").code == passed.sign("ben", meaning="Statistics reviewed").code == 0
    passed.folder = passed.folder.rename(tmp_path / "archive")
    monkeypatch.chdir(tmp_path)
    done = passed.verify("ana", "ben")
    assert done.code == 0, done.output
    for words in ("Approved by Ana Ruiz (ana@example.org)", "Statistics reviewed", "covers: result.json, report.html"):
        assert words in done.output


def test_the_statement_is_in_toto_and_openssh_alone_can_check_it(passed):
    passed.sign("ana")
    (path,) = (passed.folder / "signatures").glob("*.json")
    statement = json.loads(path.read_text())
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicate"].items() >= {"name": "Ana Ruiz", "meaning": "Approved for release"}.items()
    for subject in statement["subject"]:
        assert hashlib.sha256((passed.folder / subject["name"]).read_bytes()).hexdigest() == subject["digest"]["sha256"]
    passed.list.write_text(passed.line("ana"))
    command = ["ssh-keygen", "-Y", "verify", "-n", "clingate", "-I", "ana@example.org", "-f", passed.list]
    subprocess.run([*command, "-s", f"{path}.sig"], input=path.read_bytes(), check=True, capture_output=True)


def test_any_changed_or_removed_file_fails(passed):
    passed.sign("ana")
    files = [path for path in passed.folder.rglob("[!.]*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".html", ".md", ".csv", ".lock", ".ledger", ".sig"}
    for path in files:
        content = path.read_bytes()
        middle = len(content) // 2
        path.write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])
        assert passed.verify("ana").code == 1, path.name
        if path.suffix != ".sig":
            path.write_bytes(content + b" ")
            assert passed.verify("ana").code == 1, path.name
        path.unlink()
        assert passed.verify("ana").code == 1, path.name
        path.write_bytes(content)
    assert passed.verify("ana").code == 0


def test_an_unknown_or_missing_signer_fails(passed):
    assert is_refused(passed.verify("ana"), "signature of ana@example.org is missing")
    passed.sign("ana")
    assert is_refused(passed.verify("ana", "ben"), "signature of ben@example.org is missing")
    assert passed.verify("ana", "ben", more=["--at-least", 1]).code == 0
    assert is_refused(passed.verify("ana", "ben", more=["--at-least", 2]), "1 approved, and 2 must")
    assert is_refused(passed.verify(text=passed.line("ana", 'ana valid-before="20200101"')), "unknown signer")
    passed.sign("eve")
    assert is_refused(passed.verify("ana"), "Eve Novak is an unknown signer")


def test_signers_are_distinct_people_and_keys(passed):
    passed.sign("ana")
    assert is_refused(passed.sign("ana", name="Ben Okafor"), "This key has already signed")
    assert is_refused(passed.sign("ben", name="ana  RUÍZ"), "Ana Ruiz has already signed")
    assert is_refused(passed.verify(text=passed.line("ana") + passed.line("ana", "ben")), "is missing")
    passed.sign("ben")
    assert is_refused(passed.verify(text=passed.line("ana") + passed.line("ben", "ana@example.org")), "more than once")


def test_nobody_signs_in_the_name_of_another_on_the_list(passed):
    passed.sign("ben", name="Ana Ruiz")
    done = passed.verify(text=passed.line("ana", '"Ana Ruiz"') + passed.line("ben"), more=["--at-least", 1])
    assert is_refused(done, "in the name of Ana Ruiz was made with the key of ben@example.org")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_signer_list_as_windows_saves_it(passed, encoding):
    passed.sign("ana")
    passed.list.write_text("# QA\n\n" + passed.line("ana", '"Ana Ruiz"'), encoding=encoding, newline="\r\n")
    assert passed.project.clingate("verify", "--signers", passed.list).code == 0


def test_a_bad_signer_list_is_refused(passed):
    passed.sign("ana")
    assert is_refused(passed.verify(text=passed.line("ana", "Ana Ruiz")), "line 1")
    assert is_refused(passed.verify(text="# nobody\n"), "lists nobody")
    passed.list = passed.folder / "signers"
    assert is_refused(passed.verify("ana"), "inside the folder")


@pytest.mark.parametrize(("meaning", "flags"), [("Too few women", ["--reject"]), ("Rejected: too few women", [])])
def test_a_rejection_is_listed_and_fails(passed, meaning, flags):
    passed.sign("ana")
    assert passed.sign("ben", *flags, meaning=meaning).code == 0
    assert is_refused(passed.verify("ana", "ben", more=["--at-least", 1]), "REJECTED by Ben Okafor")
    assert is_refused(passed.project.clingate("verify"), "Ben Okafor signed a rejection")


def test_a_doubtful_meaning_needs_a_flag(passed):
    assert is_refused(passed.sign("ana", meaning="This is not fit for use"), "--approve or --reject")
    assert passed.sign("ana", "--approve", meaning="Approved, but not for children").code == 0


@pytest.mark.parametrize("state", ["FAIL", "PARTIAL", "dirty", "not of a git commit", "release plans"])
def test_only_a_rejection_can_be_signed_on_an_unfit_run(desk, state, monkeypatch):
    project = desk.project.locked(rows=encounters(missed=40 if state == "FAIL" else 4))
    if state == "release plans":
        project.plan(top="looks = 2", name="release")
        project.lock()
        monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    if "git" not in state:
        project.commit()
    if state == "dirty":
        project.write("model.py", "")
    project.pytest(*["-k", "sex-F"] * (state == "PARTIAL"))
    assert is_refused(desk.sign("ana"), state)
    assert not list(desk.folder.glob("signatures/*"))
    assert desk.sign("ana", "--reject").code == 0


def test_an_altered_folder_or_a_bad_key_signs_nothing(passed):
    assert is_refused(passed.sign("nobody", name="N"), "There is no key")
    passed.keys = passed.project.path
    assert is_refused(passed.sign("data.csv", name="N"), "could not sign")
    passed.project.edit("clingate-report/report.html", "Sepsis", "Stroke")
    assert is_refused(passed.sign("ana"), "was altered")
    assert not list(passed.folder.glob("signatures/*"))


def test_a_later_run_keeps_the_signed_result_apart(passed):
    passed.sign("ana")
    done = passed.project.pytest()
    assert not list(passed.folder.glob("signatures/*"))
    assert not (passed.folder / "report.html").exists()
    assert is_refused(passed.verify("ana"), "is missing")
    (passed.folder,) = passed.folder.glob("signed/*")
    assert passed.folder.name in done.output
    assert passed.verify("ana").code == 0

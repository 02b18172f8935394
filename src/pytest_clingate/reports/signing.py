"""Signatures on an output folder: one in-toto Statement for each person, with a detached SSH signature."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.gates.registration import now
from pytest_clingate.plan.lock import digest_of
from pytest_clingate.reports import ssh
from pytest_clingate.reports.folder import SIGNATURES, OutputFolder
from pytest_clingate.reports.record import Record
from pytest_clingate.reports.verify import Outcome, alterations, shortfalls

STATEMENT = "https://in-toto.io/Statement/v1"
PREDICATE = "urn:pytest-clingate:sign-off:v1"


@dataclass(frozen=True, kw_only=True)
class Signature:
    """A statement whose signature is valid. Whether its key belongs to a known person is for a signer list to say."""

    path: Path
    content: bytes
    key: str
    name: str
    signed_at: str
    meaning: str
    approves: bool
    subjects: dict[str, str]

    @property
    def detached(self) -> Path:
        return _detached(self.path)


def _detached(statement: Path) -> Path:
    return statement.with_name(f"{statement.name}.sig")


def folded(name: str) -> str:
    """A person's name, whatever its case, accents, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def read(folder: OutputFolder) -> tuple[list[Signature], list[str]]:
    """The folder's valid signatures, oldest first, and what is wrong with any of them."""
    statements = {path.with_name(path.name.removesuffix(".sig")) for path in folder.signature_files()}
    found = {path: _read_one(path) for path in sorted(statements)}
    faults = [
        f"{SIGNATURES}/{path.name} has no valid signature: it, or its .sig file, was changed or is missing."
        for path, signature in found.items()
        if signature is None
    ]
    signatures = sorted(filter(None, found.values()), key=lambda each: each.signed_at)
    present = folder.digests(folder.outputs()) if signatures else {}
    for signature in signatures:
        for name in sorted(present.keys() | signature.subjects.keys()):
            if present.get(name) != signature.subjects.get(name):
                how = "removed" if name not in present else "changed" if name in signature.subjects else "added"
                faults.append(f"{name} was {how} after {signature.name} signed.")
    return signatures, faults


def _read_one(path: Path) -> Signature | None:
    content = path.read_bytes() if path.is_file() else b""
    if not (key := ssh.fingerprint(content, _detached(path))):
        return None
    try:
        statement = json.loads(content)
        if (statement["_type"], statement["predicateType"]) != (STATEMENT, PREDICATE):
            return None
        said = statement["predicate"]
        return Signature(
            path=path,
            content=content,
            key=key,
            approves=said["decision"] == "approved",
            subjects={each["name"]: each["digest"]["sha256"] for each in statement["subject"]},
            **{field: _one_line(said[field]) for field in ("name", "signed_at", "meaning")},
        )
    except (ValueError, TypeError, KeyError):
        return None


def _one_line(text: str) -> str:
    """Text that cannot pose as another line of the listing."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def sign(path: Path, *, key: Path, name: str, meaning: str, approves: bool) -> tuple[Path, list[str]]:
    """Add one person's signature. Returns the statement's file, and the names of the files that it covers."""
    name, meaning = _one_line(name), _one_line(meaning)
    if not (folded(name) and meaning):
        raise ClingateError("A signature needs the signer's --name and its --meaning.")
    with Outcome.read(path).folder as folder:
        subjects = folder.digests(folder.outputs())
        outcome, (earlier, faults) = Outcome.read(path), read(folder)
        if faults := [*alterations(outcome), *faults]:
            raise ClingateError(_listed("This folder was altered, so it cannot be signed:", faults))
        if approves and (reasons := list(unfit_for_approval(outcome.record))):
            text = _listed("This result cannot be approved:", reasons)
            raise ClingateError(f"{text}\nMend that and run the gates again, or sign a rejection with --reject.")
        said = {"name": name, "signed_at": now(), "meaning": meaning}
        text = _statement(subjects, said | {"decision": "approved" if approves else "rejected"}, outcome.record)
        detached, fingerprint = ssh.sign(text.encode(), key)
        # Someone who approved may still reject: that can only make verification fail.
        for other in (each for each in earlier if approves or not each.approves):
            if other.key == fingerprint or folded(other.name) == folded(name):
                whose = f"This key has already signed, as {other.name}" if other.key == fingerprint else None
                raise ClingateError(f"{whose or f'{other.name} has already signed'}. Signers must be distinct people.")
        slug = re.sub(r"[^a-z0-9]", "", folded(name))[:40] or "signer"
        statement = path / SIGNATURES / f"{slug}-{digest_of([text, fingerprint])[:8]}.json"
        _write_both(statement, text, detached)
    return statement, list(subjects)


def unfit_for_approval(record: Record) -> Iterator[str]:
    yield from shortfalls(record)
    if record["deferred"]:
        yield f"The run was partial: it left out the release plans {', '.join(record['deferred'])}."
    if not record["commit"]:
        yield "The run was not of a git commit, so its tree cannot be called clean. Commit the project first."
    elif not record["clean"]:
        yield "The tree was dirty: it had uncommitted changes, so the commit does not say what was evaluated."


def _statement(subjects: dict[str, str], said: dict[str, str], record: Record) -> str:
    statement = {
        "_type": STATEMENT,
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in subjects.items()],
        "predicateType": PREDICATE,
        "predicate": said | {key: record[key] for key in ("verdict", "complete", "commit", "clean")},
    }
    return json.dumps(statement, indent=1, ensure_ascii=False) + "\n"


def _write_both(statement: Path, text: str, detached: str) -> None:
    write_text(_detached(statement), detached)
    try:
        write_text(statement, text)
    except BaseException:
        _detached(statement).unlink()
        raise


def _listed(heading: str, lines: list[str]) -> str:
    return heading + "".join(f"\n  - {line}" for line in lines)

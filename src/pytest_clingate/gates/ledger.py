"""A release plan's ledger: JSON Lines, each holding the digest of the line before.

A chain shows an edit, but not a lost ending. So every line can also be checked by itself, and is looked for wherever
a copy may survive: in other plans' ledgers, in a local copy that git ignores, and in git's history.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from pytest_clingate import repository
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import make_ignored_folder, write_text
from pytest_clingate.plan.load import PLANS_FOLDER
from pytest_clingate.plan.lock import digest_of
from pytest_clingate.plan.model import LEDGER, Plan

Entry = dict[str, Any]

_LOCAL = ".looks"
_CHAIN = ("previous", "digest")


def path_of(plan: Plan) -> Path:
    return plan.path.with_suffix(LEDGER)


def text(entries: Iterable[Entry]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def event(entry: Entry) -> str:
    """Identifies what an entry says, in whichever ledger and at whatever time."""
    return digest_of([entry["look"], *([entry["lock"], entry["failed"]] if "verdict" in entry else [])])


def _is_sound(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("digest") == digest_of(entry | {"digest": None})


def is_chain(entries: list[Any]) -> bool:
    return all(map(_is_sound, entries)) and all(
        entry["previous"] == (entries[place - 1]["digest"] if place else None) for place, entry in enumerate(entries)
    )


def _parse(lines: Iterable[str]) -> Iterator[Any]:
    for line in filter(str.strip, lines):
        try:
            yield json.loads(line)
        except ValueError:
            yield None


def _lines(path: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return []


def read(plan: Plan) -> list[Entry]:
    entries = list(_parse(_lines(path_of(plan))))
    if not is_chain(entries):
        raise ClingateError(
            f"{path_of(plan).name} was edited, or merged by hand: its chain of digests is broken. Restore any one "
            "version of it from version control; the next run adds what the other versions hold."
        )
    return entries


def traces(root: Path) -> list[Entry]:
    """Every entry of which this project still has a trace, each once, oldest first."""
    plain = ("--text", "--no-color", "--no-ext-diff", "--no-textconv", "--format=", "--patch")
    log = repository.git(root, "log", "--all", "--reflog", "--full-history", *plain, "--", f"{PLANS_FOLDER}/*.ledger")
    lines = [line for path in sorted((root / PLANS_FOLDER).rglob("*.ledger")) for line in _lines(path)]
    lines += [line[1:] for line in reversed((log or "").splitlines()) if line.startswith("+{")]
    found: dict[str, Entry] = {}
    for entry in sorted(filter(_is_sound, _parse(lines)), key=lambda entry: entry["at"]):
        found.setdefault(event(entry), entry)
    return list(found.values())


@contextmanager
def held(plan: Plan) -> Iterator[list[Entry]]:
    """The ledger's entries, while no other worker or run of this project can add to any ledger."""
    folder = plan.root / PLANS_FOLDER / _LOCAL
    make_ignored_folder(folder)
    with FileLock(folder / "mutex"):
        yield read(plan)


def add(plan: Plan, entries: list[Entry], more: Iterable[Entry]) -> None:
    """Chain on those of `more` that `entries` lack, and write the ledger. Call it while the ledger is held."""
    known, before = set(map(event, entries)), len(entries)
    for each in more:
        if event(each) not in known:
            known.add(event(each))
            entry = {key: value for key, value in each.items() if key not in _CHAIN}
            entry |= {"previous": entries[-1]["digest"] if entries else None, "digest": None}
            entries.append(entry | {"digest": digest_of(entry)})
    if len(entries) > before:
        write_text(path_of(plan), text(entries))
        with (plan.root / PLANS_FOLDER / _LOCAL / "all.ledger").open("a", encoding="utf-8") as copy:
            copy.write(text(entries[before:]))

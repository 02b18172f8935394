"""Looks at a release plan's test set. A look is one set of predictions, with its threshold, judged at one alpha.

Each look spends the share 1 / `looks` that held when it was taken, so no amendment hands one back.
"""

import hashlib
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from pytest_clingate import repository
from pytest_clingate.errors import ClingateError
from pytest_clingate.gates import ledger
from pytest_clingate.gates.ledger import Entry
from pytest_clingate.gates.registration import now
from pytest_clingate.gates.result import GREEN
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.lock import Lock, digest_of
from pytest_clingate.plan.model import Plan
from pytest_clingate.systems.scoring import Predictions

# Sketches of unrelated ids differ in 128 of 256 bits, give or take 8; with half of the ids in common, in about 85.
_SKETCH_BYTES, _MOST_BITS_APART = 32, 96
_FAILURES_KEPT = 20


def names(plan: Plan) -> list[str]:
    return []


def admit(run: PlanRun, predictions: Predictions) -> None:
    """Spend the look, or refuse it, before any gate sees the predictions. A run that is then killed has still paid."""
    plan, wanted = run.plan, _wanted(run, predictions)
    with ledger.held(plan) as entries:
        taken = _on_test_set(wanted, [*entries, *ledger.traces(plan.root)])
        if plan.looks:
            ledger.add(plan, entries, [each | {"restored": True} for each in taken])
        looks = _looks(taken)
        if looks and not plan.looks:
            raise ClingateError(
                f"This test set was sealed, and has had {count(len(looks), 'looks')}. Restore `looks` in {plan.file}. "
                "To use the set for development from now on, write a plan with another name."
            )
        if not plan.looks:
            return
        this = _earlier(wanted, looks) or wanted
        if not is_affordable(this, looks):
            raise ClingateError(
                f"This test set is spent: it has had {count(len(looks), 'looks')}, and there is no alpha left for "
                "other predictions or another threshold, so nothing was judged. Lock a new test set, whose rows have "
                f"new ids, or go back to a system that {ledger.path_of(plan).name} lists."
            )
        ledger.add(plan, entries, [this])
    run.memory[__name__] = {"this": this["look"], "ledger": entries}


def facts(run: PlanRun) -> dict[str, Any]:
    return {"looks": run.memory[__name__]} if run.plan.looks else {}


@once
def _sketch(run: PlanRun) -> str:
    """The majority of each bit of the ids' hashes. It moves little when a few rows do, and holds no row's hash."""
    ids = run.cohort.ids.str.to_lowercase().to_list()
    hashes = b"".join(hashlib.blake2s(each.encode()).digest() for each in ids)
    columns = np.frombuffer(hashes, np.uint8).reshape(-1, _SKETCH_BYTES).T
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    ones = np.concatenate([np.bincount(column, minlength=256) @ bits for column in columns])
    return np.packbits(2 * ones > len(ids)).tobytes().hex()


def _test_set(plan: Plan, lock: Lock) -> str:
    return digest_of([lock.digests["ids"], lock.digests.get(f"column {plan.data['label']}")])


def _wanted(run: PlanRun, predictions: Predictions) -> Entry:
    plan = run.plan
    judged = {
        "test_set": _test_set(plan, run.lock),
        "predictions": predictions.digest,
        "threshold": plan.system.threshold,
        "alpha": plan.alpha,
    }
    where = {"plan": plan.name, "at": now(), "commit": repository.commit(plan.root), "lock": run.lock.digest}
    return {"look": digest_of(judged)[:16], **where, **judged, "looks": plan.looks, "sketch": _sketch(run)}


def _looks(entries: list[Entry]) -> list[Entry]:
    """Each look once, oldest first."""
    found: dict[str, Entry] = {}
    for entry in entries:
        if "verdict" not in entry:
            found.setdefault(entry["look"], entry)
    return sorted(found.values(), key=lambda entry: entry["at"])


def _on_test_set(this: Entry, entries: list[Entry]) -> list[Entry]:
    """The looks, and their verdicts, at these very ids and labels; or, in this plan, at largely the same ids."""

    def is_same(look: Entry) -> bool:
        apart = (int(look["sketch"], 16) ^ int(this["sketch"], 16)).bit_count()
        return look["test_set"] == this["test_set"] or (look["plan"] == this["plan"] and apart <= _MOST_BITS_APART)

    same = {look["look"] for look in _looks(entries) if is_same(look)}
    return [entry for entry in entries if entry["look"] in same]


def _earlier(wanted: Entry, looks: list[Entry]) -> Entry | None:
    """A look that has already paid for these predictions, at this alpha or a larger one."""
    keys = ("test_set", "predictions", "threshold")
    same = (look for look in looks if all(look[key] == wanted[key] for key in keys))
    return next((look for look in same if look["alpha"] >= wanted["alpha"]), None)


def _spent(looks: list[Entry]) -> Fraction:
    return sum((Fraction(1, look["looks"]) for look in looks), Fraction())


def is_affordable(this: Entry, looks: list[Entry]) -> bool:
    """Whether the looks before it left it a share. Two branches may each have taken the last one."""
    keys = [look["look"] for look in looks]
    return _spent([*looks[: keys.index(this["look"]) if this["look"] in keys else None], this]) <= 1


def settled(plan: Plan, facts: dict[str, Any], gates: list[dict[str, Any]]) -> dict[str, Any]:
    """Enter the run's verdict, and return the plan's facts with the ledger as it then stands.

    This runs on the controller, whose ledger also gains the look if a worker on another host took it.
    """
    taken = facts.get("looks") or {"this": None, "ledger": []}
    own = [gate for gate in gates if gate["plan"] == plan.name]
    failed = [gate["id"] for gate in own if gate["verdict"] not in (*GREEN, "not-run")]
    more = list(taken["ledger"])
    if taken["this"] and (failed or all(gate["verdict"] in GREEN for gate in own)):
        where = {"look": taken["this"], "plan": plan.name, "at": now(), "lock": facts["lock"]["digest"]}
        more.append(where | {"verdict": "fail" if failed else "pass", "failed": failed[:_FAILURES_KEPT]})
    try:
        with ledger.held(plan) as entries:
            ledger.add(plan, entries, more)
    except ClingateError:
        if taken["this"]:
            raise
        return facts  # every item already says that the ledger is broken
    found = {"allowed": plan.looks, "this": taken["this"], "ledger": entries}
    return facts | {"looks": found, "notes": [*facts["notes"], *_notes(plan, found)]}


def history(found: dict[str, Any]) -> list[Entry]:
    """The looks that count against the test set, with their `verdicts`. `found` is `looks` in the result."""
    entries = found["ledger"]
    this = next((look for look in _looks(entries) if look["look"] == found["this"]), None)
    return [
        look | {"verdicts": [each for each in entries if each["look"] == look["look"] and "verdict" in each]}
        for look in _looks(_on_test_set(this, entries) if this else entries)
    ]


def _notes(plan: Plan, found: dict[str, Any]) -> Iterator[str]:
    looks = history(found)
    if found["this"]:
        place = [look["look"] for look in looks].index(found["this"]) + 1
        left = max(0, math.floor((1 - _spent(looks)) * found["allowed"]))
        yield (
            f"Look {place} at this test set, with {left} left; decided at alpha {plan.alpha:.4g}. "
            f"It is entered in {ledger.path_of(plan).name}, which belongs in git."
        )
    if failed := sum(any(each["verdict"] == "fail" for each in look["verdicts"]) for look in looks):
        yield f"{count(failed, 'looks')} at this test set failed."


def faults(plan: Plan, facts: dict[str, Any]) -> Iterator[str]:
    """Why the ledger in a passing result does not back it. `plan` is the one in the lock."""
    found = facts.get("looks")
    if not found or not ledger.is_chain(found["ledger"]):
        yield f"The ledger of {plan.name} is missing from the result, or was edited."
        return
    looks = history(found)
    this = next((look for look in looks if look["look"] == found["this"]), None)
    wanted = {"predictions": facts["system"]["predictions"], "threshold": plan.system.threshold, "alpha": plan.alpha}
    if not (this and _earlier(this | wanted, [this])):
        yield f"The ledger of {plan.name} has no look at these predictions."
    elif not is_affordable(this, looks):
        yield f"The test set of {plan.name} was spent before this look."
    elif ("pass", facts["lock"]["digest"]) not in [(each["verdict"], each["lock"]) for each in this["verdicts"]]:
        yield f"The ledger of {plan.name} does not record this pass."


def project_faults(plan: Plan, found: dict[str, Any]) -> Iterator[str]:
    """The project's ledger must still hold all that the result's does, and every look of which there is a trace."""
    entries = ledger.read(plan)
    this = [look for look in history(found) if look["look"] == found["this"]]
    expected = [*found["ledger"], *(_on_test_set(this[0], ledger.traces(plan.root)) if this else ())]
    if set(map(ledger.event, expected)) - set(map(ledger.event, entries)):
        yield f"{ledger.path_of(plan).name} was shortened or deleted: it lacks entries that are known from elsewhere."

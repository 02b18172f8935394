"""Locks a plan, or records an amendment to its lock."""

import getpass
from dataclasses import replace
from datetime import UTC, datetime

from pytest_clingate import repository
from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.claim import metric_gates
from pytest_clingate.gates.items import hooks
from pytest_clingate.gates.run import PlanRun, RunSettings
from pytest_clingate.plan.lock import Lock, content_changes, plan_changes
from pytest_clingate.plan.model import Plan


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def register(plan: Plan, *, reason: str | None = None, author: str | None = None) -> list[str] | None:
    """Write the plan's lock. Returns None for a first lock, else what was amended, which may be nothing."""
    run = PlanRun(plan, RunSettings(root=plan.root))
    _check_reference(run)
    author = author or repository.git(plan.root, "config", "user.name") or getpass.getuser()
    new = Lock(
        locked_at=now(),
        author=author,
        rows=len(run.cohort),
        clusters=run.cohort.clusters,
        digests=run.digests,
        plan=plan.registered(),
    )
    if not plan.lock_path.exists():
        new.write(plan.lock_path)
        return None

    old = Lock.read(plan.lock_path)
    if old.digests == new.digests:
        return []
    changes = [*plan_changes(old.plan, new.plan), *content_changes(old.digests, new.digests)]
    if old.rows != new.rows:
        changes.append(f"the number of rows changed from {old.rows:,} to {new.rows:,}")
    changes = changes or ["the lock's list of digests was restored"]
    if not (reason and reason.strip()):
        raise ClingateError(
            f"{plan.file} is locked, and this would amend it:\n"
            + "".join(f"  - {change}\n" for change in changes)
            + 'Say why with --reason "...". The amendment stays in the lock and in every report.'
        )
    amendment = {"at": new.locked_at, "author": author, "reason": reason, "changes": changes, "previous": old.digest}
    replace(new, locked_at=old.locked_at, author=old.author, amendments=[*old.amendments, amendment]).write(
        plan.lock_path
    )
    return changes


def _check_reference(run: PlanRun) -> None:
    """Faults that a run would meet cost no amendment if they are found now."""
    if run.plan.task != "binary" and not run.plan.is_drift:
        _ = run.gold
    for gate in metric_gates(run.plan).values():
        run.cohort.select(gate.get("where"))
    for check in hooks(run.plan, "check_reference"):
        check(run)

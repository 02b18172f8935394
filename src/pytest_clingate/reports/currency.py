"""Checks that a result is about the project as it stands: its locks, plans, models and commit."""

from collections.abc import Iterator
from pathlib import Path

from pytest_clingate import repository
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest
from pytest_clingate.gates import looks
from pytest_clingate.gates.items import load_plan
from pytest_clingate.plan.load import find_plans, plan_name
from pytest_clingate.plan.lock import Lock, plan_changes
from pytest_clingate.plan.model import Plan
from pytest_clingate.reports.record import Record
from pytest_clingate.reports.verify import Outcome


def faults(outcome: Outcome, root: Path) -> Iterator[str]:
    paths = {plan_name(path, root): path for path in find_plans(root)}
    for name in sorted(outcome.locks.keys() - paths.keys()):
        yield f"The result is for the plan {name}, which this project does not have."
    for path in paths.values():
        try:
            yield from _plan_faults(outcome, load_plan(path, root))
        except ClingateError as error:
            yield str(error)
    yield from _commit_faults(outcome, root)


def _plan_faults(outcome: Outcome, plan: Plan) -> Iterator[str]:
    if not plan.lock_path.is_file():
        yield f"{plan.file} is not locked."
        return
    lock = Lock.read(plan.lock_path)
    facts = next((each for each in outcome.record["plans"] if each["name"] == plan.name), None)
    if change := next(plan_changes(lock.plan, plan.registered()), None):
        yield f"{plan.file} differs from its lock: {change}."
    if facts is None or plan.name not in outcome.locks:
        if not (plan.looks and plan.name in outcome.record["deferred"]):
            yield f"{plan.file} is not in the result."
    elif outcome.locks[plan.name].digest != lock.digest:
        yield f"The result for {plan.file} is a result of another lock than the project's."
    elif changed := _changed_artifact(plan, facts["system"] or {}):
        yield f"{changed} is not the file that was evaluated for {plan.file}."
    elif facts.get("looks"):
        yield from looks.project_faults(plan, facts["looks"])


def _changed_artifact(plan: Plan, system: Record) -> str | None:
    """Model files are often outside git. One that is absent here, as in a separate CI job, cannot be compared."""
    for name, digest in system.get("artifacts", {}).items():
        path = plan.resolve(plan.system.model) if plan.system.model else plan.resolve(plan.system.models or "") / name
        if path.is_file() and file_digest(path) != digest:
            return str(name)
    return None


def _commit_faults(outcome: Outcome, root: Path) -> Iterator[str]:
    """A run writes its ledger and its folder, so committing those afterwards does not make the result stale."""
    then, now = outcome.record["commit"], repository.commit(root)
    ignored = [":(top,exclude)*.ledger"]
    if (folder := outcome.folder.path.resolve()) != root and folder.is_relative_to(root):
        ignored.append(f":(exclude,literal){folder.relative_to(root).as_posix()}")

    def changed(*revisions: str) -> str | None:
        return repository.git(root, "diff", "--name-only", "--end-of-options", *revisions)

    elsewhere = ("--", ":/", *ignored)
    if then != now and not (then and now and changed(then, now) and changed(then, now, *elsewhere) == ""):
        yield f"The result is for commit {(then or 'none')[:12]}, and the project is at {(now or 'none')[:12]}."
    elif now and outcome.record["clean"] and (files := changed(now, *elsewhere)):
        yield f"The project has changed since the run, as in {files.splitlines()[0]}."
    elif now and not outcome.record["clean"] and repository.is_clean(root):
        yield "The result is of uncommitted changes that the project no longer has."

"""Every item that a project has registered, across its plans. Listing them reads no data and loads no model."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.items import gate_of, hooks, load_plan, registered_items
from pytest_clingate.gates.result import GateResult, plain
from pytest_clingate.gates.run import PlanRun, RunSettings
from pytest_clingate.guard import guarded
from pytest_clingate.plan.load import PLANS_FOLDER, find_plans, plan_name
from pytest_clingate.plan.lock import Lock
from pytest_clingate.plan.model import Plan, shown

NOT_RUN = GateResult(verdict="not-run", message="This item is registered, and was not evaluated.")


@dataclass(frozen=True, kw_only=True)
class Item:
    """`evaluate` is None for an item that a lock registers and its plan no longer has."""

    plan: str
    name: str
    path: Path
    line: int = 1
    requirement: str | None = None
    withholds: str | None = None
    evaluate: Callable[[], GateResult] | None = None

    @property
    def id(self) -> str:
        return f"{self.plan}::{self.name}"


def is_everyday_run(settings: RunSettings) -> bool:
    """A pull request, or CI on a branch: it must not look at a sealed test set, as its ledger would be lost."""
    events = os.environ.get("GITHUB_EVENT_NAME", ""), os.environ.get("CI_PIPELINE_SOURCE", "")
    is_request = any("pull_request" in event or event.startswith("merge_") for event in events)
    on_branch = os.environ.get("GITHUB_REF_TYPE") == "branch" or "CI_COMMIT_BRANCH" in os.environ
    return bool(settings.bases) or is_request or on_branch


class Suite:
    """`deferred` names the release plans that an everyday run leaves alone. `facts` joins the top of the result."""

    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        self.items: dict[str, Item] = {}
        self.plans: dict[str, Plan] = {}
        self.runs: dict[str, PlanRun] = {}
        self.locks: dict[str, Lock] = {}
        self.deferred: list[str] = []
        self.facts: dict[str, Any] = {}
        for path in find_plans(settings.root):
            self._add_plan(plan_name(path, settings.root), path)
        if not self.items:
            advice = "Only release plans, which need --clingate-release here," if self.deferred else "No plans"
            message = f"{advice} are in {PLANS_FOLDER}/, so nothing is proven. Write a plan with `clingate init`."
            self.add_error("clingate", "plan", settings.root / PLANS_FOLDER, message)
        if settings.bases:
            self._add_bases()
        elif settings.base_predictions:
            raise ClingateError("--clingate-base-predictions needs --clingate-base, whose plans they are judged by.")

    def add(self, item: Item) -> None:
        self.items.setdefault(item.id, item)

    def add_error(self, plan: str, name: str, path: Path, message: str, line: int = 1) -> None:
        result = GateResult(verdict="error", message=message)
        self.add(Item(plan=plan, name=name, path=path, line=line, evaluate=lambda: result))

    def _add_plan(self, name: str, path: Path) -> None:
        root = self.settings.root
        with suppress(ClingateError, OSError):  # each of the plan's items reports a missing or damaged lock
            self.locks[name] = Lock.read(path.with_suffix(".lock"))
        try:
            plan = guarded(lambda: load_plan(path, root), self.settings.private)
        except ClingateError as error:
            self.add_error(name, "plan", path, str(error), error.line)
        else:
            self.plans[name] = plan
            is_sealed = plan.looks and name in self.locks and "looks" in self.locks[name].plan
            if is_sealed and is_everyday_run(self.settings) and not self.settings.release:
                self.deferred.append(name)
                return
            run = self.runs[name] = PlanRun(plan, self.settings)
            for item, family in registered_items(plan).items():
                self.add(_item(plan, item, partial(_evaluate, run, family, item)))
        if name in self.locks:
            locked = self.locks[name].as_plan(name, path, root)
            for item in registered_items(locked):
                self.add(_item(locked, item, None))

    def _add_bases(self) -> None:
        from pytest_clingate.gates.base.listing import Base, Locked

        settings, bases = self.settings, self.facts.setdefault("bases", [])
        locked = {
            name: Locked(plan=plan, lock=self.locks[name]) for name, plan in self.plans.items() if name in self.locks
        }
        for place, ref in enumerate(dict.fromkeys(settings.bases)):
            base = Base(ref=ref, pinned=place > 0, settings=settings, current=locked, runs=self.runs)
            for plan, name, evaluate, gate in base.items():
                path = plan.path if plan.name in locked else settings.root / PLANS_FOLDER / f"{plan.name}.toml"
                line = plan.lines.of("gates", gate) if gate in plan.gates else 1
                requirement = plan.gates.get(gate or "", {}).get("requirement")
                self.add(
                    Item(plan=plan.name, name=name, path=path, line=line, requirement=requirement, evaluate=evaluate)
                )
            bases.append(base.facts)

    def evaluate(self, item: Item) -> dict[str, Any]:
        """The item's entry in the result. Whatever goes wrong is a verdict, never an exception."""
        try:
            return self.entry(item, guarded(item.evaluate, self.settings.private) if item.evaluate else NOT_RUN)
        except ClingateError as error:
            return self.entry(item, GateResult(verdict="error", message=str(error)))

    def entry(self, item: Item, result: GateResult) -> dict[str, Any]:
        place = {"plan": item.plan, "file": shown(item.path, self.settings.root), "line": item.line}
        return {
            "id": item.id,
            **result.to_plain(),
            "requirement": item.requirement,
            "withholds": item.withholds,
            **place,
        }

    def registered_facts(self, name: str) -> dict[str, Any]:
        """A plan's part of the result, as far as it is known without reading any data."""
        plan, lock = self.runs[name].plan, self.locks.get(name)
        history = ("digest", "locked_at", "author", "amendments", "seed", "rows", "clusters", "digests")
        return {
            "name": name,
            "title": plan.document["title"],
            "task": "drift" if plan.is_drift else plan.task,
            "file": plan.file,
            "alpha": plan.alpha,
            "synthetic": plan.data.get("synthetic"),
            "statements": plan.table("statements"),
            "leakage_checked": bool(plan.checks("leakage")),
            "lock": lock and {key: getattr(lock, key) for key in history},
            "system": None,
            "notes": [],
        }

    def plan_facts(self, name: str) -> dict[str, Any]:
        """A plan's whole part of the result. If its system fails, the items say why, and this says less."""
        run, facts = self.runs[name], self.registered_facts(name)

        def add_measured() -> None:
            facts["system"] = run.predictions.facts | {"predictions": run.predictions.digest}
            for more in hooks(run.plan, "facts"):
                found = more(run)
                facts.update(found, notes=[*facts["notes"], *found.get("notes", [])])

        with suppress(ClingateError):
            guarded(add_measured, self.settings.private)
        return dict(plain(facts))


def _evaluate(run: PlanRun, family: ModuleType, name: str) -> GateResult:
    _ = run.lock
    result: GateResult = family.evaluate(run, name)
    return result


def _item(plan: Plan, name: str, evaluate: Callable[[], GateResult] | None) -> Item:
    gate_name = gate_of(name)
    gate = plan.gates.get(gate_name, {})
    table = ("gates", gate_name) if gate else ("wiring",) if name.startswith("RW") else ("properties",)
    return Item(
        plan=plan.name,
        name=name,
        path=plan.path,
        line=plan.lines.of(*table),
        requirement=gate.get("requirement"),
        withholds=gate.get("withholds"),
        evaluate=evaluate,
    )

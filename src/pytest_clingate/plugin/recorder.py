"""Builds the result from test reports alone, on the controller, so that a parallel run needs no second path."""

import shutil
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates import looks
from pytest_clingate.gates.result import GREEN, GateResult
from pytest_clingate.gates.suite import NOT_RUN, Suite
from pytest_clingate.guard import guarded
from pytest_clingate.plugin.collection import fail, in_ci
from pytest_clingate.reports import record, terminal
from pytest_clingate.reports.folder import OutputFolder
from pytest_clingate.systems.sharing import host_folder


class Recorder:
    def __init__(self, suite: Suite, folder: OutputFolder) -> None:
        self.suite = suite
        self.folder = folder
        self.provenance = record.provenance(suite.settings.root)
        self.gates = {key: suite.entry(item, NOT_RUN) for key, item in suite.items.items()}
        self.plans: dict[str, dict[str, Any]] = {}
        self.problems: list[str] = []
        self.result: dict[str, Any] | None = None
        self._parallel_run: str | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        found = getattr(report, "clingate", None)
        if found is None:
            if report.failed:
                self._note_lost(report)
            return
        gate = found["gate"]
        if disagreement := self._disagreement(gate, found["plan"]):
            gate = gate | {"verdict": "error", "message": disagreement}
            self.problems.append(disagreement)
            fail(report, disagreement)
        if gate["id"] in self.gates and self.gates[gate["id"]]["verdict"] in (*GREEN, "not-run"):
            self.gates[gate["id"]] = gate  # a failure is never replaced

    def _disagreement(self, gate: dict[str, Any], facts: dict[str, Any] | None) -> str | None:
        """Every worker must hold the controller's lock, and the same model and predictions as the others."""
        name = gate["plan"]
        if gate["id"] in self.gates and facts is None:
            return None
        if gate["id"] in self.gates and facts and name in self.suite.runs:
            first = self.plans.setdefault(name, facts)
            if facts["lock"] == self.suite.registered_facts(name)["lock"] and facts["system"] == first["system"]:
                return None
        return (
            f"The workers' digests differ for the plan {name}: they do not hold the same lock, data, model or "
            "predictions. Give every host the same commit and files."
        )

    def _note_lost(self, report: pytest.TestReport) -> None:
        """One of our items failed without an answer: it was skipped, its set-up broke, or its worker died."""
        for key, item in self.suite.items.items():
            if report.nodeid.endswith(f"{item.path.name}::{item.name}") and self.gates[key]["verdict"] == "not-run":
                message = "This item was skipped, or its set-up or worker broke, so it was not evaluated. Run it again."
                self.gates[key] = self.suite.entry(item, GateResult(verdict="not-run", message=message))
                self.problems.append(f"{key} was started and gave no answer.")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._parallel_run = node.workerinput["testrunuid"]
        if error:
            self.problems.append("A worker died, so the run cannot be trusted. Run it again.")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None, None, None]:
        if exitstatus == pytest.ExitCode.INTERRUPTED and not session.shouldstop and not session.testsfailed:
            self.problems.append("The run was interrupted.")
        self._settle_looks()
        result = self.result = self._build()
        try:
            guarded(lambda: self.folder.write(result, self.suite), self.suite.settings.private)
        except ClingateError as error:
            self.problems.append(f"No result was written. {error}")
            self.result = self._build()
        if not session.exitstatus and (self.result["verdict"] == "fail" or (in_ci() and not self.result["complete"])):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        yield

    def pytest_unconfigure(self) -> None:
        if self._parallel_run:  # a worker that died could not remove its share
            shutil.rmtree(host_folder(self._parallel_run), ignore_errors=True)

    def _settle_looks(self) -> None:
        for name, run in self.suite.runs.items():
            if run.plan.looks:
                facts = self.plans.get(name) or self.suite.registered_facts(name)
                try:
                    self.plans[name] = guarded(partial(looks.settled, run.plan, facts, list(self.gates.values())))
                except ClingateError as error:
                    self.problems.append(str(error))
                    self.plans[name] = facts | {"looks": None}

    def _build(self) -> dict[str, Any]:
        plans = [self.plans.get(name) or self.suite.registered_facts(name) for name in self.suite.runs]
        more = {"deferred": self.suite.deferred, **self.suite.facts}
        return record.build(list(self.gates.values()), plans, sorted(set(self.problems)), self.provenance | more)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.result is None:
            return
        terminalreporter.section("clingate")
        for line in terminal.lines(self.result, everything=terminalreporter.verbosity > 0):
            terminalreporter.write_line(line)
        colour = {"pass": "green", "partial": "yellow", "fail": "red"}[self.result["verdict"]]
        terminalreporter.write_line(record.headline(self.result), bold=True, **{colour: True})
        if self.folder.has_result:
            terminalreporter.write_line(f"Written to {self.folder.shown(terminalreporter.startpath)}")

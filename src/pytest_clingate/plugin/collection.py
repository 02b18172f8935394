"""Makes a pytest item of each registered item, and puts what it found on its report."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_clingate.gates.result import GREEN
from pytest_clingate.gates.suite import Item, Suite
from pytest_clingate.plan.load import PLANS_FOLDER


def in_ci() -> bool:
    return bool(os.environ.get("CI"))


class GateFailure(Exception):
    """Carries a finished sentence to the report."""


class Sentence(pytest.Item):
    """An item whose failure is its message alone, with no stack and no local variables."""

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return str(excinfo.value) if isinstance(excinfo.value, GateFailure) else f"Stopped by {excinfo.typename}."


class GateItem(Sentence):
    def __init__(self, *, item: Item, collection: "Collection", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.item = item
        self.collection = collection
        self.found: dict[str, Any] | None = None
        self.add_marker("clingate")

    def runtest(self) -> None:
        self.found = self.found or self.collection.evaluate(self.item)  # a retry gets the first answer
        gate = self.found["gate"]
        self.user_properties[:] = [
            (key, gate[key]) for key in ("verdict", "estimate", "bound") if gate[key] is not None
        ]
        if gate["verdict"] not in GREEN:
            raise GateFailure(gate["message"])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.item.line - 1, self.item.id


class PartialItem(Sentence):
    """Where CI is set, leaving a gate out is a failed item, so that pytest's last line does not say all is well."""

    def __init__(self, *, missing: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.missing = missing

    def runtest(self) -> None:
        raise GateFailure(
            f"PARTIAL: {len(self.missing)} locked item(s) are not in this run, such as {self.missing[0]}. "
            "CI must run them all: remove -k, -m, --lf, --deselect, --ignore and plan paths, also from addopts."
        )


class PlanFile(pytest.File):
    def __init__(self, *, collection: "Collection", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.collection = collection

    def collect(self) -> Iterator[GateItem]:
        for item in self.collection.suite.items.values():
            if item.path == self.path and item.evaluate:
                # Left to itself, pytest 9.2 does not split "[sex-F]" off the id, and --lf then misses the item.
                nodeid = f"{self.nodeid}::{item.name}"
                yield GateItem.from_parent(self, name=item.name, nodeid=nodeid, item=item, collection=self.collection)


class Collection:
    def __init__(self, suite: Suite, config: pytest.Config) -> None:
        self.suite = suite
        self._described: set[str] = set()
        self._paths = {item.path for item in suite.items.values()}
        config.addinivalue_line("markers", "clingate: an item of a locked plan")
        # A folder outside `testpaths` is never visited, unless it is among the arguments.
        folder = suite.settings.root / PLANS_FOLDER
        given = [Path(os.path.normpath(config.invocation_params.dir / arg.partition("::")[0])) for arg in config.args]
        if folder.is_dir() and not any(path.is_relative_to(folder) or folder.is_relative_to(path) for path in given):
            config.args.append(str(folder))

    def evaluate(self, item: Item) -> dict[str, Any]:
        """The first item of each plan in this process also carries the plan's facts."""
        found = {"gate": self.suite.evaluate(item), "plan": None}
        if item.plan in self.suite.runs and item.plan not in self._described:
            self._described.add(item.plan)
            found["plan"] = self.suite.plan_facts(item.plan)
        return found

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> PlanFile | None:
        return PlanFile.from_parent(parent, path=file_path, collection=self) if file_path in self._paths else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        for path in sorted(path for path in self._paths if not path.is_file()):  # such as a plan that was deleted
            items.extend(PlanFile.from_parent(session, path=path, collection=self).collect())
        yield
        selected = {each.item.id for each in items if isinstance(each, GateItem)}
        missing = [each.id for each in self.suite.items.values() if each.evaluate and each.id not in selected]
        if missing and in_ci():
            items.append(
                PartialItem.from_parent(session, name="complete", nodeid="clingate::complete", missing=missing)
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not isinstance(item, GateItem):
            return report
        if report.when == "call" and item.found:
            report.clingate = item.found  # type: ignore[attr-defined]
            if item.found["gate"]["verdict"] not in GREEN:
                fail(report, item.found["gate"]["message"])
        elif report.skipped:
            fail(report, "A gate cannot be skipped or expected to fail. Remove the marker, or amend the plan.")
        return report


def fail(report: pytest.TestReport, message: str) -> None:
    report.outcome, report.longrepr = "failed", message
    vars(report).pop("wasxfail", None)

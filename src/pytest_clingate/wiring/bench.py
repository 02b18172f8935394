"""What the checks of one plan share: the manifest, scratch copies, sample rows and child processes."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pytest_clingate.contract.manifest import MANIFEST, Record, read_manifest
from pytest_clingate.contract.runtimes import import_name
from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.plan.model import Plan, shown
from pytest_clingate.systems.child import Child, Entry, SystemStoppedError
from pytest_clingate.systems.model_files import LOADERS
from pytest_clingate.wiring.comparing import Batch, Form, same
from pytest_clingate.wiring.declared import text_input
from pytest_clingate.wiring.scratch import Copy, files_in

T = TypeVar("T")

FEW_ROWS, MANY_ROWS = 64, 2000
NOISE = 1e-6  # a smaller change of a probability is no change
INSIDE = Path(__file__).with_name("inside.py")


class BrokenError(ClingateError):
    """A check does not hold."""


def form_of(plan: Plan) -> Form:
    has_candidates = "siblings" in plan.document
    return Form(task=plan.task, scale=plan.system.scale, text=text_input(plan), has_candidates=has_candidates)


def _with_runtime(tier: Record) -> Record:
    """An ONNX file plainly needs a runtime, so leaving it out of the manifest does not escape RW08 and RW09."""
    is_onnx = any(name.lower().endswith(".onnx") for name in tier.artifacts)
    return replace(tier, runtimes=["onnxruntime"]) if is_onnx and not tier.runtimes else tier


@dataclass(frozen=True, repr=False)
class Trial:
    """The system in one process, asked to serve one folder."""

    bench: "Bench"
    child: Child
    keywords: dict[str, Any]

    def raw(self, batch: Batch) -> list[Any]:
        rows = len(batch[self.bench.form.text])
        size = self.bench.plan.system.batch_size or rows
        parts = ({name: batch[name][start : start + size] for name in batch} for start in range(0, rows, size))
        return [output for part in parts for output in self.child.predict(part, **self.keywords)]

    def outputs(self, batch: Batch | None = None) -> list[Any]:
        batch = batch or self.bench.sample
        return self.bench.form.checked(batch, self.raw(batch))

    def stops(self) -> bool:
        """A hang is not a stop, and is left to be an error."""
        try:
            self.raw(self.bench.sample)
        except SystemStoppedError:
            return True
        return False

    def audit(self) -> dict[str, dict[str, Any]]:
        """The audit's entry for each tier of the manifest."""
        tiers = (self.child.audit(**self.keywords) or {}).get("tiers")
        if not (isinstance(tiers, dict) and all(isinstance(tiers.get(name), dict) for name in self.bench.tiers)):
            raise BrokenError(
                "audit(), beside the call, must give an entry under `tiers` for each tier of the manifest."
            )
        return tiers

    def not_saying(self, mode: str) -> list[str]:
        """The tiers whose status or audit record gives anything but `mode`."""
        status = self.child.status(**self.keywords) or {}
        if status.keys() != self.bench.tiers.keys():
            raise BrokenError("status(), beside the call, must name exactly the tiers of the manifest.")
        audit = self.audit()
        return [name for name in self.bench.tiers if not status[name] == audit[name].get("mode") == mode]

    def inside(self, function: str, *arguments: Any) -> Any:
        return self.child.run(INSIDE, function, *arguments)


class Bench:
    """A model file is treated as one trained tier without a manifest. A plain call has no tiers."""

    def __init__(self, run: PlanRun) -> None:
        self.run, self.plan, self.entry = run, run.plan, run.entry
        self.form = form_of(run.plan)
        self.memory: dict[Any, Any] = {}
        self.is_tiered = bool(run.plan.system.models)
        self.tiers: dict[str, Record] = {}
        self._numbers = itertools.count()
        self._shared: Child | None = None
        if self.is_tiered:
            self.folder = Path(self.entry.keywords["models"])
            self.tiers = {name: _with_runtime(tier) for name, tier in read_manifest(self.folder).items()}
        elif model := self.entry.model:
            runtimes = [LOADERS[model.suffix.lower()][0]] if model.suffix.lower() in LOADERS else []
            self.folder = model.parent
            self.tiers = {"model": Record(artifacts={model.name: ""}, runtimes=runtimes)}
        self.trained = {name: tier for name, tier in self.tiers.items() if tier.artifacts}
        self.artifacts = list(dict.fromkeys(name for tier in self.trained.values() for name in tier.artifacts))
        self.runtimes = sorted({import_name(each) for tier in self.trained.values() for each in tier.runtimes})

    @cached_property
    def rows(self) -> Any:
        """Some of the test rows, in the order in which they were evaluated."""
        batches = itertools.islice(self.run.scorer.batches(self.plan.system), MANY_ROWS)
        return np.concatenate(list(batches))[:MANY_ROWS]

    def batch(self, rows: Any) -> Batch:
        return self.run.scorer.batch(self.plan.system, rows)

    @cached_property
    def sample(self) -> Batch:
        return self.batch(self.rows[:FEW_ROWS])

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="clingate-wiring-", ignore_cleanup_errors=True)
        return Path(self.run.settings.cleanup.enter_context(folder))

    def new_path(self) -> Path:
        """A path that was never used, so that no cache of the system's knows it."""
        return self._scratch / str(next(self._numbers))

    @cached_property
    def intact(self) -> Copy:
        for path in (self.folder / name for name in self.artifacts):
            if not path.is_file():
                raise ClingateError(f"{shown(path, self.plan.root)} is missing. The checks need every artifact.")
        if self.is_tiered:
            names = files_in(self.folder)
        else:  # with ONNX's external data, which is named after the model
            names = [path.name for path in self.folder.iterdir() if path.name.startswith(self.artifacts[0])]
        return Copy(self.new_path() / self.folder.name, self.folder, names, link=False)

    @contextmanager
    def copy(self, *, link: bool = True) -> Iterator[Copy]:
        home = self.new_path()
        try:
            yield Copy(home / self.folder.name, self.intact.path, files_in(self.intact.path), link=link)
        finally:
            shutil.rmtree(home, ignore_errors=True)

    def _entry(self, copy: Copy | None) -> Entry:
        if copy and not self.is_tiered:
            return replace(self.entry, model=copy.path / self.artifacts[0])
        return replace(self.entry, keywords={**self.entry.keywords, "models": str(copy.path)}) if copy else self.entry

    @contextmanager
    def fresh(self, copy: Copy | None = None) -> Iterator[Trial]:
        """A new process for a copy, or else for the user's own folder."""
        with Child(entry := self._entry(copy)) as child:
            yield Trial(self, child, dict(entry.keywords))

    def _in_shared(self, copy: Copy | None) -> Trial:
        entry = self._entry(copy)
        if not (self._shared and self._shared.alive):
            self._shared = self.run.settings.cleanup.enter_context(Child(entry))
        return Trial(self, self._shared, dict(entry.keywords))

    @cached_property
    def home(self) -> Copy | None:
        return self.intact if self.tiers else None

    def sound(self) -> Trial:
        """The system with an undamaged copy."""
        return self._in_shared(self.home)

    def baseline(self) -> list[Any]:
        """The sample's outputs from an undamaged copy. Without them, a stop would prove nothing."""
        return _baseline(self)

    @cached_property
    def _can_share(self) -> bool:
        """Whether one process serves one folder after another."""
        with suppress(ClingateError):
            if self.is_tiered:
                baseline = self.baseline()
                with self.copy() as copy:
                    return same(self._in_shared(copy).outputs(), baseline, NOISE)
        return False

    def attempt(self, prepare: Callable[[Copy], object], judge: Callable[[Trial, Copy], T]) -> T:
        """Judge the system on a prepared copy. The shared process saves time, but only a new one can fail a system."""
        if self._can_share:
            with self.copy() as copy, suppress(BrokenError, SystemStoppedError):
                prepare(copy)
                return judge(self._in_shared(copy), copy)
        with self.copy() as copy:
            prepare(copy)
            with self.fresh(copy) as trial:
                return judge(trial, copy)

    def must_stop(self, prepare: Callable[[Copy], object], fault: str, advice: str) -> None:
        def judge(trial: Trial, _: Copy) -> None:
            if not trial.stops():
                raise BrokenError(f"The system went on although {fault}. {advice}")

        self.attempt(prepare, judge)

    def own_files(self) -> dict[str, str]:
        """The user's artifacts and manifest, by their true paths."""
        return {str((self.folder / name).resolve()): name for name in [*self.artifacts, MANIFEST]}


@once
def _baseline(bench: Bench) -> list[Any]:
    try:
        return bench.sound().outputs()
    except SystemStoppedError as error:
        raise ClingateError(f"The system does not run even with no fault injected: {error}") from None


@once
def bench_of(run: PlanRun) -> Bench:
    return Bench(run)


def listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)

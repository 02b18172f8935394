"""The base's own system: its committed predictions, or its code and models run from the checkout."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.base.checkout import Checkout
from pytest_clingate.gates.base.history import Locked
from pytest_clingate.gates.run import require_mode
from pytest_clingate.plan.model import Plan, System, reading_options, shown
from pytest_clingate.systems.child import Child, Entry
from pytest_clingate.systems.scoring import Predictions, Scorer, entry_for
from pytest_clingate.tables.cohort import sha256

GIVE_A_TABLE = "pass the base's predictions with --clingate-base-predictions"


def as_table(plan: Plan, system: System) -> System:
    """A column of the data, as a table to be joined on id."""
    if system.runs or system.predictions or system.keywords is not None:
        return system
    return replace(system, predictions=plan.data["path"], reading=reading_options(plan.data))


def paths_of(plan: Plan, system: System) -> Iterator[Path]:
    """The tables, models and files that make up a system."""
    system = as_table(plan, system)
    written = [system.predictions, system.model, system.models, *system.files.values()]
    return (plan.resolve(each) for each in written if each)


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """`given` is a table of the base's predictions that the user supplied, and `now` the plan as it now stands."""

    checkout: Checkout
    then: Locked
    now: Locked | None
    given: Path | None = None

    def predictions(self, scorer: Scorer) -> Predictions:
        system, base = self.then.plan.system, self.checkout.commit.label
        current = (self.now or self.then).plan
        in_use = {path.resolve() for path in paths_of(current, current.system)}
        if self.given in in_use:
            raise ClingateError("--clingate-base-predictions names this change's own table. Give the base's.")
        if self.given:
            return scorer.read(replace(system, score=system.score or "score", reading={}), self.given)
        for path in map(self.checkout.locate, paths_of(self.then.plan, system)):
            if path in in_use and not self._is_pinned(path):
                raise ClingateError(
                    f"{path.name} is not committed at {base}, so the base's version of it is unknown, and the change "
                    f"would be compared with itself. Commit it, list it under `pins`, or {GIVE_A_TABLE}."
                )
        try:
            predictions = self.score(system, scorer)
            require_mode(system, predictions)
        except ClingateError as error:
            raise ClingateError(
                f"The system at {base} gave no predictions to compare with. {error} It runs from its committed files "
                f"alone, in today's environment. If it needs more, {GIVE_A_TABLE}."
            ) from None
        return predictions

    def score(self, system: System, scorer: Scorer) -> Predictions:
        """The outputs of the base's system, or of one of its comparators."""
        plan, system = self.then.plan, as_table(self.then.plan, system)
        if system.predictions:
            return scorer.read(system, self._locate(system.predictions))
        if not system.runs:
            return scorer.score(system)
        if system.models:
            self.checkout.borrow(plan.resolve(system.models))
        moved = replace(
            system,
            model=system.model and self._locate(system.model).as_posix(),
            models=system.models and self._locate(system.models).as_posix(),
            files={name: self._locate(path).as_posix() for name, path in system.files.items()},
        )
        entry = replace(entry_for(plan, moved, scorer.private), root=self.checkout.twin(plan.root))
        return self._call(moved, entry, scorer) if system.call else scorer.run(moved, entry)

    def _call(self, system: System, entry: Entry, scorer: Scorer) -> Predictions:
        checkout, module = self.checkout, str(system.call).partition(":")[0]
        source = checkout.source_folder(module, self.then.plan.root)
        if not (source or system.models or system.files or module.startswith("pytest_clingate.")):
            raise ClingateError(f"`{module}` is not among its files, and what is installed is today's version.")
        modules: dict[str, Path] = {}

        def inspect(child: Child) -> None:
            modules.update({name: Path(file).resolve() for name, file in child.origins().items()})
            strays = [name for name, file in modules.items() if checkout.is_working_file(file)]
            if source and not (module in modules and checkout.holds(modules[module])):
                strays.append(module)
            if strays:
                raise ClingateError(f"It imported today's `{strays[0]}`, not its own.")

        # The working tree comes last, and only so that the child reports whatever it took from there.
        paths = [entry.root, *filter(None, [source]), *checkout.import_paths(), checkout.commit.top]
        made = scorer.run(system, replace(entry, import_paths=tuple(paths)), inspect)
        origins = {name: shown(file, checkout.top) for name, file in modules.items() if checkout.holds(file)}
        return Predictions(made.outputs, made.facts | {"modules": origins})

    def _locate(self, written: str) -> Path:
        return self.checkout.locate(self.then.plan.resolve(written))

    def _is_pinned(self, path: Path) -> bool:
        """Whether pins vouch for a file, or for a folder by files in it. The base's pins come first."""
        for locked in filter(None, (self.then, self.now)):
            files = {each: locked.plan.resolve(each).resolve() for each in locked.plan.document.get("pins", [])}
            if inside := {written: file for written, file in files.items() if file.is_relative_to(path)}:
                return all(
                    file.is_file()
                    and sha256(file.read_bytes().replace(b"\r\n", b"\n")) == locked.lock.digests[f"pinned file {pin}"]
                    for pin, file in inside.items()
                )
        return False

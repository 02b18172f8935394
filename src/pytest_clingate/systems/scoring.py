"""Gets one system's checked outputs for every row of a cohort, whatever its source."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest
from pytest_clingate.plan.lock import digest_of
from pytest_clingate.plan.model import Plan, System, level_name, shown
from pytest_clingate.systems import keywords, outputs, supplied
from pytest_clingate.systems.child import Child, Entry, SystemStoppedError
from pytest_clingate.systems.sharing import Exchange
from pytest_clingate.tables.cohort import Cohort, Rows, place, read_source, sha256
from pytest_clingate.tables.siblings import SiblingSets

_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES = 500, 50_000, 16


@dataclass(frozen=True, repr=False)
class Predictions:
    """`outputs` is in the cohort's order: an array of scores, or a list of codings or of span lists.

    `facts` is what the result says of their source: `source`, `mode`, and for code `tiers`, `origin` and `artifacts`.
    """

    outputs: Any
    facts: dict[str, Any]

    @cached_property
    def digest(self) -> str:
        is_array = isinstance(self.outputs, np.ndarray)
        return sha256(self.outputs.astype("<f8").tobytes()) if is_array else digest_of(self.outputs)


def entry_for(plan: Plan, system: System, private: Path | None = None) -> Entry:
    """How to start a system's code or model file in a child process."""
    paths = system.files | ({"models": system.models} if system.models else {})
    return Entry(
        call=system.call,
        model=plan.resolve(system.model) if system.model else None,
        root=plan.root,
        inputs=tuple(system.inputs),
        keywords=system.options | {name: str(plan.resolve(path)) for name, path in paths.items()},
        timeout=system.timeout,
        positive=level_name(plan.data["positive"]) if "positive" in plan.data else None,
        private_log=private and private / "system.log",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorer:
    """Scores a cohort. Code sees its declared inputs alone, in an order shuffled by `seed`."""

    cohort: Cohort
    seed: int
    siblings: SiblingSets | None = None
    private: Path | None = None
    exchange: Exchange = field(default_factory=Exchange)

    @cached_property
    def candidates(self) -> list[list[str]] | None:
        label = self.cohort.plan.data.get("label", "")
        return self.siblings.candidates(self.cohort.table.text(label)) if self.siblings else None

    def score(self, system: System) -> Predictions:
        if system.runs:
            return self.run(system, entry_for(self.cohort.plan, system, self.private))
        if system.keywords is not None:
            return Predictions(
                self.checked(system, self._apply_keywords(system)), {"source": "keywords", "mode": "real"}
            )
        return self.read(system, self.cohort.plan.resolve(system.predictions) if system.predictions else None)

    def read(self, system: System, path: Path | None) -> Predictions:
        """Predictions from the table at `path`, or from the cohort's own."""
        table = supplied.read_predictions(path, system, self.cohort) if path else self.cohort.table
        if system.score and system.score not in table:
            read_source(self.cohort.plan, self.cohort.source, [system.score])  # raises, and offers the nearest column
        raw = supplied.outputs_of(table, system, self.cohort.plan.task)
        column = system.score or {"coding": "code", "spans": "spans"}[self.cohort.plan.task]
        checked = self.checked(system, raw, lambda row: place(table, row, column))
        return Predictions(checked, {"source": "table" if path else "column", "mode": "supplied"})

    def run(self, system: System, entry: Entry, inspect: Callable[[Child], None] | None = None) -> Predictions:
        """Predictions from code, in one child for all the batches that fall to this process. `inspect` follows each."""
        batches = list(self.batches(system))
        with ExitStack() as stack:
            started: list[Child] = []

            def work(index: int) -> Any:
                if not started:
                    started.append(stack.enter_context(Child(entry)))
                made = self._predict(started[0], system, batches[index])
                if inspect:
                    inspect(started[0])
                if len(made) != len(batches[index]):
                    raise ClingateError(
                        f"{system.role.capitalize()} returned {len(made):,} outputs for {len(batches[index]):,} rows. "
                        "It must return one for each row, in order; rows are never dropped."
                    )
                checked = self.checked(system, made, rows=batches[index])
                plain = checked.tolist() if isinstance(checked, np.ndarray) else checked
                return {"outputs": plain, "facts": _facts(started[0], system, entry) if index == 0 else None}

            parts = self.exchange.map(f"{self.cohort.plan.name} {system.role} {entry.root}", work, len(batches))
        shuffled = [output for part in parts for output in part["outputs"]]
        back = np.argsort(np.concatenate(batches))
        is_binary = self.cohort.plan.task == "binary"
        ordered = np.array(shuffled, dtype=np.float64)[back] if is_binary else [shuffled[row] for row in back]
        return Predictions(ordered, parts[0]["facts"])

    def _predict(self, child: Child, system: System, rows: Rows) -> list[Any]:
        """The exception's own text stays hidden, so its likeliest causes in the data are named."""
        batch = self.batch(system, rows)
        try:
            return child.predict(batch)
        except SystemStoppedError as error:
            notes = [
                f"`{column}` was passed as text, because its row {row} is not a number."
                for column in system.inputs
                if (row := self.cohort.table.stray_text(column))
            ]
            notes += [f"`{column}` has empty cells, passed as None." for column in batch if None in batch[column]]
            raise SystemStoppedError(" ".join([str(error), *notes])) from None

    def batch(self, system: System, rows: Rows) -> dict[str, list[Any]]:
        batch = self.cohort.batch(system.inputs, rows)
        if self.candidates is not None:
            batch["candidates"] = [self.candidates[row] for row in rows]
        return batch

    def checked(self, system: System, raw: Any, locate: outputs.Locate | None = None, rows: Rows | None = None) -> Any:
        """Refuse any bad output. `raw` is for `rows` of the cohort, by default all of them."""
        table, task = self.cohort.table, self.cohort.plan.task
        own: Any = range(len(table)) if rows is None else rows

        def output_place(row: int) -> str:
            return f"The output of {system.role} for row {table.row_number(own[row])} of {table.path.name}"

        locate = locate or output_place
        if task == "binary":
            return outputs.scores(raw, system.scale, locate)
        if task == "coding":
            return outputs.codings(raw, self.candidates and [self.candidates[row] for row in own], locate)
        return outputs.spans(raw, [self.cohort.texts[row] for row in own], locate)

    def batches(self, system: System) -> Iterator[Rows]:
        """The same batches with any number of workers, so that a parallel run gives a serial run's outputs."""
        total = len(self.cohort)
        size = system.batch_size or min(max(math.ceil(total / _BATCHES), _SMALLEST_BATCH), _LARGEST_BATCH)
        order = np.random.default_rng(self.seed).permutation(total)
        return (order[start : start + size] for start in range(0, total, size))

    def _apply_keywords(self, system: System) -> list[Any]:
        batch = self.cohort.batch(system.inputs, np.arange(len(self.cohort)))
        if not isinstance(system.keywords, dict):
            return keywords.flag(system.keywords or [], batch)
        if self.cohort.plan.task == "spans":
            return keywords.mark(system.keywords, batch)
        return keywords.code(system.keywords, batch, self.siblings, self.candidates)


def _status(child: Child, system: System) -> dict[str, Any]:
    """Unless the plan names a mode, a status() that names none is the module's own affair, such as a health check."""
    if system.mode:
        return child.status() or {}
    with suppress(ClingateError):
        status = child.status() or {}
        if any(mode in ("real", "stand-in") for mode in status.values()):
            return status
    return {}


def _facts(child: Child, system: System, entry: Entry) -> dict[str, Any]:
    """What ran. Of the text that the system reports, only the names of its tiers and capabilities are kept."""
    if entry.model:
        artifacts = {shown(entry.model, entry.root): file_digest(entry.model)}
        return {"source": "model", "mode": "real", "artifacts": artifacts}
    status = _status(child, system)
    audit = (status and child.audit()) or {}
    tiers = {tier: "real" if mode == "real" else "stand-in" for tier, mode in status.items()}
    module = child.origins().get(str(entry.call).partition(":")[0])
    folder = Path(entry.keywords["models"]) if "models" in entry.keywords else None
    files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder else []
    return {
        "source": "call",
        "mode": "stand-in" if "stand-in" in tiers.values() else "real",
        "tiers": tiers,
        "origin": module and shown(Path(module), entry.root),
        "artifacts": {path.relative_to(folder or "").as_posix(): file_digest(path) for path in files},
        "withheld": [name for name in audit.get("withheld", []) if isinstance(name, str)],
    }

"""The rows that a plan is about: sorted by id, with their clusters, truth and subgroup levels."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import MISSING_LEVEL, Plan, as_list, level_name, reading_options
from pytest_clingate.tables import Table, fold, read_table
from pytest_clingate.tables.order import text_order

Rows = NDArray[np.intp]


def read_source(plan: Plan, source: Mapping[str, Any], columns: Iterable[str], optional: Iterable[str] = ()) -> Table:
    """Read the table that one of the plan's tables, such as `[data]`, points to."""
    path = plan.resolve(source["path"])
    if not path.exists() and (plan.root / source["path"]).is_file():
        meant = Path(os.path.relpath(plan.root / source["path"], plan.path.parent)).as_posix()
        raise ClingateError(f'{plan.file}: a path is relative to the plan, not to the project. Write "{meant}".')
    return read_table(path, list(dict.fromkeys(columns)), optional=list(optional), options=reading_options(source))


def place(table: Table, row: int, column: str) -> str:
    return f"{table.path.name}, row {table.row_number(row)}, column `{column}`"


def filled(table: Table, column: str) -> pl.Series:
    """A column in which no cell may be empty."""
    cells = table.text(column)
    if cells.null_count():
        raise ClingateError(
            f"{place(table, cells.is_null().arg_true()[0], column)} is empty (rows like it: {cells.null_count():,}). "
            "Fill it in; rows are never dropped."
        )
    return cells


def codes_in(table: Table, column: str) -> pl.Series:
    """A column of codes, null where there is none. R writes NA there, which must not count as a code that matches."""
    return table.text(column).replace("NA", None)


def row_ids(table: Table, columns: list[str]) -> pl.Series:
    parts = [filled(table, column) for column in columns]
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator="\x1f")).to_series()


def sort_by_id(table: Table, columns: list[str]) -> tuple[Table, pl.Series]:
    """The table in order of id, so that nothing depends on the order of the file, and its ids, which must be unique."""
    if not len(table):
        raise ClingateError(f"{table.path.name} has no rows.")
    ids = row_ids(table, columns)
    order = text_order(ids)
    table, ids = table.take(order), ids.gather(order)
    repeats = (ids[1:] == ids[:-1]).arg_true()
    if len(repeats):
        first, second = sorted(table.row_number(repeats[0] + step) for step in (0, 1))
        raise ClingateError(
            f"{table.path.name}: rows {first} and {second} have the same id (duplicates in all: {len(repeats):,}). "
            "Remove the duplicates, or list more columns in `id`."
        )
    return table, ids


@dataclass(frozen=True, repr=False)
class Cohort:
    plan: Plan
    source: Mapping[str, Any]
    table: Table
    ids: pl.Series
    _inputs: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, plan: Plan, source: Mapping[str, Any], more: Iterable[str] = ()) -> "Cohort":
        """Read the reference columns and `more`. Score columns are optional: a plan is locked before it is scored."""
        columns = [*reference_columns(plan), *more]
        systems = [plan.system, *plan.comparators.values()]
        scores = {each.score for each in systems if each.score and not each.predictions} - set(columns)
        table = read_source(plan, source, columns, optional=sorted(scores))
        return cls(plan, source, *sort_by_id(table, as_list(plan.data["id"])))

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def cluster(self) -> Rows:
        """A code from 0 for each row's cluster. Names that differ in case alone are one cluster, the safe reading."""
        column = self.plan.data["cluster"]
        if [column] == as_list(self.plan.data["id"]):
            return np.arange(len(self))
        names = filled(self.table, column).str.to_lowercase().to_frame("name").with_row_index()
        first = names.select(pl.col("index").first().over("name")).to_series().to_numpy()
        return (np.cumsum(first == np.arange(len(self))) - 1)[first]

    @property
    def clusters(self) -> int:
        return int(self.cluster.max()) + 1

    @cached_property
    def levels(self) -> dict[str, NDArray[Any]]:
        """For each subgroup column, each row's place in the plan's list of levels."""
        found = {}
        for column, declared in self.plan.subgroups.items():
            folded = [fold(level) for level in declared]
            missing = folded.index(MISSING_LEVEL) if MISSING_LEVEL in folded else None
            found[column] = self.table.levels(column, declared, missing=missing)
        return found

    @cached_property
    def events(self) -> NDArray[np.bool_]:
        """The truth of a binary plan."""
        data = self.plan.data
        column, positive = data["label"], level_name(data["positive"])
        if "negative" in data:
            return np.asarray(self.table.levels(column, [positive, *map(level_name, data["negative"])]) == 0)
        codes, values = self.table.categories(column)
        if codes.min() < 0:
            filled(self.table, column)
        others = [code for code, value in enumerate(values) if value != fold(positive)]
        if len(others) == len(values) > 1:
            raise ClingateError(
                f"{self.table.path.name}: no row of column `{column}` has the label `{positive}`. Check `positive`."
            )
        if len(others) > 1:
            rarest = min(others, key=np.bincount(codes).tolist().__getitem__)
            raise ClingateError(
                f"{place(self.table, int(np.argmax(codes == rarest)), column)} holds a third kind of label. "
                "Correct it, or list the labels of a non-event under `negative` in [data]."
            )
        return np.asarray(codes != others[0]) if others else np.ones(len(self), dtype=bool)

    def select(self, where: Mapping[str, Any] | None = None, levels: Mapping[str, str] | None = None) -> Rows | None:
        """The rows that a gate's `where` keeps and that have these subgroup levels; None for all rows."""
        masks = [self._matching(column, as_list(values)) for column, values in (where or {}).items()]
        for column, level in (levels or {}).items():
            masks.append(self.levels[column] == self.plan.subgroups[column].index(level))
        return np.flatnonzero(np.logical_and.reduce(masks)) if masks else None

    def _matching(self, column: str, wanted: list[Any]) -> NDArray[np.bool_]:
        declared = self.plan.subgroups.get(column)
        codes, values = (self.levels[column], list(map(fold, declared))) if declared else self.table.categories(column)
        kept = []
        for value in map(level_name, wanted):
            if fold(value) not in values:
                raise ClingateError(f"`where` asks for `{value}` in column `{column}`, and no row has it. Check it.")
            kept.append(values.index(fold(value)))
        return np.isin(codes, kept)

    def batch(self, columns: Iterable[str], rows: Rows) -> dict[str, list[Any]]:
        """These rows of these columns, as a system receives them."""
        batch = {}
        for column in columns:
            if column not in self._inputs:
                is_notes = self.plan.task == "spans" and column == text_column(self.plan)
                self._inputs[column] = self.texts if is_notes else self.table.values(column)
            batch[column] = list(map(self._inputs[column].__getitem__, rows.tolist()))
        return batch

    @cached_property
    def texts(self) -> list[str]:
        """The notes of a spans plan, exactly as stored."""
        return [text or "" for text in self.table.raw(text_column(self.plan))]

    def digests(self, more: Iterable[str] = ()) -> dict[str, str]:
        """A digest of each reference column, and of `more`. Labels and levels count by meaning, not by spelling."""
        data, ids = self.plan.data, as_list(self.plan.data["id"])
        found = {"ids": sha256(*map(self.table.content, ids))}
        content: list[Any]
        for column in dict.fromkeys([*reference_columns(self.plan), *more]):
            if column in ids:
                continue
            if column == data.get("label") and self.plan.task == "binary":
                content = [self.events.tobytes()]
            elif self.plan.task == "spans" and column == text_column(self.plan):
                content = [json.dumps(self.texts).encode()]  # outer spaces count too, as offsets depend on them
            elif column in self.plan.subgroups:
                content = [self.levels[column].astype("<i4").tobytes()]
            elif column == data["cluster"]:
                content = [self.cluster.astype("<i4").tobytes()]
            elif column in _filter_columns(self.plan) and column not in self.plan.system.inputs:
                codes, values = self.table.categories(column)
                content = [codes.astype("<i4").tobytes(), "\x1f".join(values).encode()]
            else:
                content = [self.table.content(column)]
            found[f"column {column}"] = sha256(*content)
        return found


def sha256(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def text_column(plan: Plan) -> str:
    return str(plan.data.get("text", "text"))


def _filter_columns(plan: Plan) -> list[str]:
    return [column for gate in plan.gates.values() for column in gate.get("where", {})]


def reference_columns(plan: Plan) -> list[str]:
    """Every column that decides what the gates measure: all that the plan reads but the scores."""
    data = plan.data
    columns = [*as_list(data["id"]), data["cluster"], *as_list(data.get("label")), *plan.subgroups]
    columns += [text_column(plan)] if plan.task == "spans" else []
    for system in [plan.system, *plan.comparators.values()]:
        columns += system.inputs
    for gate in plan.gates.values():
        columns += [column for key in ("column", "columns", "text") for column in as_list(gate.get(key))]
    return list(dict.fromkeys(columns + _filter_columns(plan)))

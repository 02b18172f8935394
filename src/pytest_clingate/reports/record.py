"""The one result record, from which every other output is rendered."""

import json
import platform
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy
import polars
import pytest
import scipy

import pytest_clingate
from pytest_clingate import repository
from pytest_clingate.gates.registration import now
from pytest_clingate.gates.result import GREEN
from pytest_clingate.plan.lock import digest_of

FORMAT = 1
NOT_APPLICABLE = "n/a"
_UNSUMMED = ("checksum", "started_at", "finished_at")

Record = dict[str, Any]


def provenance(root: Path) -> Record:
    """Taken before anything runs."""
    libraries = {module.__name__: module.__version__ for module in (pytest, numpy, scipy, polars)}
    return {
        "started_at": now(),
        "commit": repository.commit(root),
        "clean": repository.is_clean(root),
        "versions": {"pytest-clingate": pytest_clingate.__version__, "python": platform.python_version(), **libraries},
    }


def overall(verdicts: list[str], problems: list[str]) -> tuple[str, bool]:
    """The run's verdict, and whether it is complete. What was not evaluated is never a pass."""
    complete = bool(verdicts) and "not-run" not in verdicts
    if problems or set(verdicts) - {*GREEN, "not-run"}:
        return "fail", complete
    return "pass" if complete else "partial", complete


def build(gates: list[Record], plans: list[Record], problems: list[str], context: Record) -> Record:
    verdict, complete = overall([gate["verdict"] for gate in gates], problems)
    plans = [plan | _subgroup_extremes([gate for gate in gates if gate["plan"] == plan["name"]]) for plan in plans]
    record = {"format": FORMAT, "verdict": verdict, "complete": complete, "problems": problems, **context}
    record |= {"finished_at": now(), "plans": plans, "gates": gates}
    return record | {"checksum": checksum(record)}


def as_json(record: Record) -> str:
    """Strict JSON with a line for each plan and gate. Indenting their tallies too would triple the file."""
    encode = json.JSONEncoder(allow_nan=False).encode

    def value(key: str) -> str:
        if key not in ("plans", "gates"):
            return encode(record[key])
        return "[" + ",".join(f"\n  {encode(entry)}" for entry in record[key]) + "\n ]"

    return "{\n" + ",\n".join(f' "{key}": {value(key)}' for key in record) + "\n}\n"


def checksum(record: Record) -> str:
    """Shows a careless edit. Only a signature shows a careful one."""
    return digest_of({key: value for key, value in record.items() if key not in _UNSUMMED})


def _subgroup_extremes(gates: list[Record]) -> Record:
    """The smallest subgroup and the widest interval: the limits of what is known."""
    levels = [gate for gate in gates if gate["levels"] and gate["positives"] is not None]
    widths = {
        gate["id"]: gate["interval"][1] - gate["interval"][0]
        for gate in levels
        if None not in (gate["interval"] or [None])
    }
    return {
        "smallest_subgroup": min(levels, key=lambda gate: gate["positives"])["id"] if levels else None,
        "widest_interval": max(widths, key=widths.__getitem__) if widths else None,
    }


def standing(gate: Mapping[str, Any]) -> str:
    """A check that the plan rightly declares not applicable blocks nothing, but must not read as proven."""
    is_waived = gate["verdict"] == "pass" and gate["details"].get("applicable") is False
    return NOT_APPLICABLE if is_waived else str(gate["verdict"])


def headline(record: Record) -> str:
    """Such as "FAIL: 11 pass, 1 fail"."""
    words = [] if record["verdict"] == "partial" else [record["verdict"].upper()]
    words += [] if record["complete"] else ["PARTIAL"]
    counts = Counter(map(standing, record["gates"]))
    return f"{', '.join(words)}: {', '.join(f'{number} {verdict}' for verdict, number in counts.most_common())}"

"""The table that closes a run."""

from collections.abc import Iterator

from tabulate import tabulate

from pytest_clingate.reports import bases, phrases
from pytest_clingate.reports.record import Record

_MAX_ROWS = 80


def lines(record: Record, *, everything: bool = False) -> Iterator[str]:
    """A long table keeps only what did not pass, unless `everything` is asked for."""
    yield from bases.notes(record)
    ran = [gate for gate in record["gates"] if gate["verdict"] != "not-run"]
    listed = (
        ran if everything else [gate for gate in ran if gate["verdict"] != "pass" or "::regression[" not in gate["id"]]
    )
    if len(listed) > _MAX_ROWS and not everything:
        listed = [gate for gate in listed if gate["verdict"] != "pass"]
    if listed:
        alignment = ("left", "left", "right", "right", "left", "right", "right")
        table = tabulate(map(phrases.row, listed), phrases.COLUMNS, disable_numparse=True, colalign=alignment)
        yield from table.splitlines()
    if len(listed) < len(ran):
        yield f"{len(ran) - len(listed):,} passing items are not listed; -v lists them."
    for plan in record["plans"]:
        if any(gate["plan"] == plan["name"] for gate in ran):
            yield from (f"{plan['name']}: {note}" for note in phrases.plan_notes(plan, record))
    yield from phrases.run_notes(record)

"""`gates.csv`: one row for each item, unrounded, for a spreadsheet."""

import csv
import io
from typing import Any

from pytest_clingate.reports.phrases import criterion
from pytest_clingate.reports.record import Record

_OWN = ("id", "verdict", "metric", "estimate", "bound", "n", "clusters", "errors", "alpha", "method", "exactness")
_DETAILS = ("rho", "deff", "n_eff", "design_effect_bound")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def render(record: Record) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow([*_OWN, "criterion", "lower", "upper", *_DETAILS, "requirement", "message"])
    for gate in record["gates"]:
        own, details = map(gate.get, _OWN), map(gate["details"].get, _DETAILS)
        interval = gate["interval"] or (None, None)
        cells = [*own, criterion(gate["rule"]), *interval, *details, gate["requirement"], gate["message"]]
        writer.writerow(map(_as_text, cells))
    return stream.getvalue()

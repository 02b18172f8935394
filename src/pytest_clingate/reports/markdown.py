"""`summary.md`: the result for a pull request or a CI job's page."""

import re
from collections.abc import Iterable, Iterator

from pytest_clingate.gates.result import GREEN
from pytest_clingate.reports import phrases
from pytest_clingate.reports.record import Record, headline

# Markup of any kind, and what a host would turn into a link, a mention, an issue's number or an emoji.
_ACTIVE = re.compile(r"[\\`*_\[\]|~$!]|(?<=www)\.|:(?=//)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;", "#": "\\#&#8203;"})


def escape(text: object) -> str:
    """Anyone's text, on one line, such that Markdown shows it as it is."""
    return _ACTIVE.sub(r"\\\g<0>", " ".join(str(text).split())).translate(_ENTITIES)


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    header = list(header)
    yield f"| {' | '.join(header)} |"
    yield "|---" * len(header) + "|"
    yield from (f"| {' | '.join(map(escape, row))} |" for row in rows)
    yield ""


def _lines(record: Record) -> Iterator[str]:
    yield from (f"# clingate {headline(record)}", "")
    for note in phrases.run_notes(record):
        yield from (f"**{escape(note)}**", "")
    red: dict[str, list[str]] = {}
    for gate in record["gates"]:
        if gate["verdict"] not in (*GREEN, "not-run"):
            red.setdefault(gate["message"], []).append(gate["id"])
    if red:
        yield from ("## What failed", "")
        for message, ids in red.items():
            others = f" and {len(ids) - 1} more" if len(ids) > 1 else ""
            yield f"- **{escape(ids[0])}**{others}: {escape(message)}"
        yield ""
    for plan in record["plans"]:
        yield from (f"## {escape(plan['title'])}", "")
        yield from (*(f"- {escape(note)}" for note in phrases.plan_notes(plan, record)), "")
        yield from _table(
            phrases.COLUMNS, (phrases.row(gate) for gate in record["gates"] if gate["plan"] == plan["name"])
        )
    if record["commit"]:
        yield f"Commit {record['commit']}{'' if record['clean'] else ', with uncommitted changes'}."


def render(record: Record) -> str:
    return "\n".join(_lines(record)) + "\n"

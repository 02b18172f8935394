"""`summary.md`: the result for a pull request or a CI job's page."""

import re
from collections.abc import Iterable, Iterator

from pytest_clingate.gates.result import GREEN
from pytest_clingate.reports import bases, phrases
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


def failures(record: Record) -> dict[str, list[Record]]:
    """The red items by their message, as many may share one cause."""
    red: dict[str, list[Record]] = {}
    for gate in record["gates"]:
        if gate["verdict"] not in (*GREEN, "not-run"):
            red.setdefault(gate["message"], []).append(gate)
    return red


def _lines(record: Record) -> Iterator[str]:
    yield from (f"# clingate {headline(record)}", "")
    if amendments := list(bases.amendments(record)):
        yield from ("## Amendments", "")
        for sentence, changes in amendments:
            yield from (f"**{escape(sentence)}**", "", *(f"- {escape(change)}" for change in changes), "")
    for note in phrases.run_notes(record):
        yield from (f"**{escape(note)}**", "")
    if red := failures(record):
        yield from ("## What failed", "")
        for message, (first, *others) in red.items():
            yield f"- **{escape(first['id'])}**{f' and {len(others)} more' if others else ''}: {escape(message)}"
        yield ""
    against_base = {key for base in record.get("bases", []) for key in base["items"]}
    for plan in record["plans"]:
        own = (gate for gate in record["gates"] if gate["plan"] == plan["name"] and gate["id"] not in against_base)
        yield from (f"## {escape(plan['title'])}", "")
        yield from (*(f"- {escape(note)}" for note in phrases.plan_notes(plan, record)), "")
        yield from _table(phrases.COLUMNS, map(phrases.row, own))
    if against_base:
        yield from _comparison(record, [gate for gate in record["gates"] if gate["id"] in against_base])
    if record["commit"]:
        yield f"Commit {record['commit']}{'' if record['clean'] else ', with uncommitted changes'}."


def _comparison(record: Record, gates: list[Record]) -> Iterator[str]:
    yield from ("## Compared with the base", "", *(f"- {escape(state)}" for state in bases.states(record)))
    for gate in gates:
        if gate["verdict"] in GREEN and not bases.is_comparison(gate):
            yield f"- {escape(gate['id'])}: {escape(gate['message'])}"
    yield ""
    if compared := list(filter(bases.is_comparison, gates)):
        yield from _table(bases.COLUMNS, map(bases.row, compared))


def render(record: Record) -> str:
    return "\n".join(_lines(record)) + "\n"

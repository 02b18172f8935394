"""How the comparison with a base reads, in whichever format it is shown."""

from collections.abc import Iterator

from pytest_clingate.gates.base.verdicts import before_and_after
from pytest_clingate.gates.wording import count, number
from pytest_clingate.reports.record import Record
from pytest_clingate.stats.swap import FEWEST_CLUSTERS

COLUMNS = ("gate", "verdict", "before", "after", "adjusted p", "fixed", "broken", "smallest harm caught")
_MOST_CHANGES = 30


def is_comparison(gate: Record) -> bool:
    return gate["method"] == "swap"


def row(gate: Record) -> list[str]:
    """One comparison under `COLUMNS`."""
    facts = gate["details"]
    before, after = before_and_after(facts["before"], facts["after"])
    caught = "" if facts["smallest_caught"] is None else number(facts["smallest_caught"])
    verdict = gate["verdict"] if gate["verdict"] == "pass" else gate["verdict"].upper()
    counts = [f"{facts[key]:,}" for key in ("fixed", "broken")]
    return [gate["id"], verdict, before, after, f"{facts['p_value']:.2g}", *counts, caught]


def amendments(record: Record) -> Iterator[tuple[str, list[str]]]:
    """For each amended plan, a sentence with the reasons, and the differences."""
    for base in record.get("bases", []):
        for amendment in base["amendments"]:
            reasons = [
                f"{each['reason']} ({each['author']}, {each['at']})" if each["author"] else each["reason"]
                for each in amendment["reasons"]
            ]
            why = f"Reason: {'; '.join(reasons)}" if reasons else "No reason is recorded."
            changes = amendment["changes"]
            more = [f"and {len(changes) - _MOST_CHANGES:,} more"] * (len(changes) > _MOST_CHANGES)
            yield f"{amendment['plan']} is AMENDED since {_name(base)}. {why}", changes[:_MOST_CHANGES] + more


def states(record: Record) -> Iterator[str]:
    for base in record.get("bases", []):
        if base["commit"]:
            yield f"{'Also compared with the pinned' if base['pinned'] else 'Held to the'} base {_name(base)}."
        if plans := base["first_adoption"]:
            yield f"First adoption of {', '.join(plans)}: {_name(base)} has no such plan to compare with."


def notes(record: Record) -> Iterator[str]:
    """Plain lines, amendments first."""
    for sentence, changes in amendments(record):
        yield " ".join(sentence.split())
        yield from (f"  - {change}" for change in changes)
    yield from states(record)
    yield from _passes(record)


def _passes(record: Record) -> Iterator[str]:
    """For each plan that did not regress, how small a harm to all rows together would have been caught."""
    compared: dict[tuple[str, str], list[Record]] = {}
    for gate in filter(is_comparison, record["gates"]):
        compared.setdefault((gate["plan"], gate["details"]["base"]), []).append(gate)
    for (plan, base), gates in compared.items():
        if all(gate["verdict"] == "pass" for gate in gates):
            overall = {gate["metric"]: gate["details"]["smallest_caught"] for gate in gates[::-1] if not gate["levels"]}
            sizes = [f"{metric} {number(least)}" for metric, least in reversed(overall.items()) if least]
            least = f"about {', '.join(sizes)}" if sizes else f"one that reaches {FEWEST_CLUSTERS} clusters"
            yield (
                f"{plan}: no regression since {base} in {count(len(gates), 'comparisons')}. "
                f"The smallest harm that would have been caught: {least}."
            )


def _name(base: Record) -> str:
    short = base["commit"][:10]
    return short if base["commit"].startswith(base["ref"]) else f"{base['ref']} ({short})"

"""Sorts a result into the report's sections, within the room that the page has."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_clingate.gates import looks
from pytest_clingate.gates.items import gate_of
from pytest_clingate.gates.result import GREEN
from pytest_clingate.gates.wording import count
from pytest_clingate.reports import phrases
from pytest_clingate.reports.html import criteria, figures, words
from pytest_clingate.reports.html.charts import Chart
from pytest_clingate.reports.html.criteria import name_of
from pytest_clingate.reports.record import Record, overall

_UNJUDGED = ("error", "not-run")
_WORST_FIRST = ("error", "fail", "unattainable", "withheld", "not-run", "pass")


@dataclass(frozen=True, kw_only=True)
class Room:
    """How many items, figures and plans are shown in detail, and how much of any one text."""

    rows: int
    figures: int
    characters: int
    plans: int | None = None


def is_regression(gate: Record) -> bool:
    return gate_of(name_of(gate)) == "regression"


def by_message(gates: list[Record]) -> list[list[Record]]:
    """Items that were not judged for one reason, as when a system does not load, are told once."""
    alike: dict[str, list[Record]] = {}
    for gate in gates:
        alike.setdefault(gate["message" if gate["verdict"] in _UNJUDGED else "id"], []).append(gate)
    return list(alike.values())


@dataclass(frozen=True)
class Part:
    """One plan. `gates` are all of its items, and `listed` those that there is room for."""

    number: int
    facts: Record
    gates: list[Record]
    listed: list[Record]
    figure_room: int
    plans: list[Record]

    @property
    def verdict(self) -> str:
        return overall([gate["verdict"] for gate in self.gates], [])[0]

    @property
    def tally(self) -> str:
        return tally(self.gates)

    @property
    def mode(self) -> str | None:
        return self.facts["system"]["mode"] if self.facts["system"] else None

    @property
    def description(self) -> Record:
        return dict(self.facts.get("description", {}))

    @cached_property
    def _kinds(self) -> dict[str, list[Record]]:
        kinds: dict[str, list[Record]] = {"bounded": [], "wiring": [], "checks": [], "regression": []}
        bounded = {gate_of(name_of(gate)) for gate in self.listed if gate["alpha"] or gate["interval"]}
        for gate in self.listed:
            name = gate_of(name_of(gate))
            kind = "wiring" if name[:2] == "RW" and name[2:].isdigit() else "checks"
            kinds["regression" if is_regression(gate) else "bounded" if name in bounded else kind].append(gate)
        return kinds

    @property
    def groups(self) -> list[criteria.Group]:
        return criteria.groups(self._kinds["bounded"], self.description.get("scopes", {}))

    @property
    def wiring(self) -> list[list[Record]]:
        return by_message(self._kinds["wiring"])

    @property
    def checks(self) -> list[list[Record]]:
        return by_message(self._kinds["checks"])

    @cached_property
    def charts(self) -> list[Chart]:
        return list(figures.charts(self.facts, self.gates))

    @property
    def looks(self) -> list[Record]:
        return looks.history(self.facts["looks"]) if self.facts.get("looks") else []

    @property
    def cautions(self) -> Iterator[str]:
        """What a signer should not miss, though it fails no gate."""
        facts = self.facts
        if amendments := facts["lock"] and facts["lock"]["amendments"]:
            yield f"The plan has {count(len(amendments), 'amendments')} since it was locked."
        earlier = [look for look in self.looks if look["look"] != facts["looks"]["this"] or len(look["verdicts"]) > 1]
        if failed := sum(any(each["verdict"] == "fail" for each in look["verdicts"]) for look in earlier):
            yield f"{count(failed, 'earlier looks')} at this test set failed."
        if unfinished := sum(not look["verdicts"] for look in earlier):
            yield f"{count(unfinished, 'earlier looks')} at this test set did not finish."
        unsealed = [each["name"] for each in self.plans if not each.get("looks") and _ids(each) == _ids(facts)]
        if facts.get("looks") and unsealed:
            yield f"The plan {unsealed[0]} has the same row ids and is not sealed, so its runs are not counted."
        if trivial := facts.get("trivial_passes"):
            yield f"A trivial system ({', '.join(trivial)}) would also pass every metric gate."

    @property
    def unshown(self) -> Iterator[str]:
        """What the evidence for this plan, in particular, does not show."""
        facts, metrics = self.facts, {gate["metric"] for gate in self.gates if gate["verdict"] == "pass"}
        if facts["synthetic"]:
            yield "Performance on real patients or real text: the data are synthetic."
        if self.mode == "stand-in":
            yield "Anything about the real system: a stand-in was evaluated."
        if self.mode == "supplied":
            yield "That the system which ships gives these predictions: they were supplied in a table."
        if facts["task"] == "drift":
            yield "Whether the system is still right: a drift plan has no labels, and sees only change."
            return
        if not facts["leakage_checked"]:
            yield "That the test set is apart from the training data: leakage was not checked."
        if "external-validation" not in metrics:
            yield "Performance at a new site: no external-validation gate was passed."
        filtered = any("where" in scope for scope in self.description.get("scopes", {}).values())
        if not (filtered or any(gate["levels"] for gate in self.gates)):
            yield "Performance in any subgroup: none was evaluated."
        if not facts.get("looks"):
            yield "That the system was not tuned to this test set: it is not sealed, so runs on it are not counted."


def _ids(plan: Record) -> object:
    return plan["lock"] and plan["lock"]["digests"]["ids"]


def tally(gates: list[Record]) -> str:
    """Such as "11 pass, 1 fail"."""
    counts, order = Counter(map(words.standing, gates)), (*reversed(_WORST_FIRST), words.NOT_APPLICABLE)
    return ", ".join(f"{counts[each]:,} {each.replace('-', ' ')}" for each in order if counts[each])


class Finding(NamedTuple):
    """One line of page one: an item that did not pass, and how many others it stands for."""

    gate: Record
    label: str
    text: str
    others: int


def findings(gates: list[Record]) -> Iterator[Finding]:
    """One for each gate and kind of shortfall. Errors that say the same are one, whatever their gates."""
    alike: dict[object, list[Record]] = {}
    for gate in gates:
        own = gate["plan"], gate_of(name_of(gate)), gate["verdict"], gate["details"].get("shortfall")
        alike.setdefault(gate["message"] if gate["verdict"] in _UNJUDGED else own, []).append(gate)
    for first, *others in alike.values():
        group = criteria.Group(gate_of(name_of(first)), [first], {})
        label = f"{group.name} ({group.label(first)})" if criteria.inside(first) else group.name
        yield Finding(first, label, _gist(group), len(others))


def _gist(group: criteria.Group) -> str:
    gate = group.first
    reason = words.SHORTFALLS.get(gate["details"].get("shortfall")) or words.SHORTFALLS.get(gate["verdict"])
    if is_regression(gate) and gate["details"].get("p_value") is not None:
        before, after = (group.figure(gate["details"][key]) for key in ("before", "after"))
        return f"Worse than at {gate['details']['base']}: {gate['metric']} went from {before} to {after}."
    if group.is_drift or not reason or gate["estimate"] is None or "max_errors" in gate["rule"]:
        return words.sentence(gate["message"])
    measured = f"{'Gained' if 'beats' in gate['rule'] else 'Measured'} {group.figure(gate['estimate'])}"
    off = f" So {gate['withholds']} is switched off." if gate["verdict"] == "withheld" else ""
    rule = {key: value for key, value in gate["rule"].items() if key != "min_positives"}
    return f"{measured}; must be proven {words.criterion(rule)}. {reason}{off}"


def _rank(gate: Record) -> tuple[int, bool, bool]:
    """What a reader most needs comes first."""
    return _WORST_FIRST.index(gate["verdict"]), gate["details"].get("shortfall") != "shown", "[" in gate["id"]


class Report:
    def __init__(self, record: Record, room: Room) -> None:
        self.record, plans, gates = record, record["plans"], record["gates"]
        ranked = sorted(gates, key=_rank)
        kept = {gate["id"] for gate in ranked[: room.rows]}
        self.tally = tally(gates)
        self.green = sum(gate["verdict"] in GREEN for gate in gates)
        self.not_run = sum(gate["verdict"] == "not-run" for gate in gates)
        self.findings = list(findings([gate for gate in ranked if gate["verdict"] != "pass"]))
        self.parts = []
        for number, facts in enumerate(plans, 1):
            own = [gate for gate in gates if gate["plan"] == facts["name"]]
            listed = [gate for gate in own if gate["id"] in kept]
            self.parts.append(Part(number, facts, own, listed, room.figures // len(plans), plans))
        self.regressions = [gate for gate in gates if is_regression(gate) and gate["id"] in kept]
        self.regressions_left_out = sum(map(is_regression, gates)) - len(self.regressions)

    def notes(self, part: Part) -> list[str]:
        """Without the first, which says what ran: the report has said that already."""
        return list(phrases.plan_notes(part.facts, self.record))[1:]

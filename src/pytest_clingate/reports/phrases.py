"""How figures and facts of the result read, in whichever format they are shown."""

from collections.abc import Iterator

from pytest_clingate.gates.wording import count, number
from pytest_clingate.reports.record import Record, standing

COLUMNS = ("gate", "verdict", "estimate", "bound", "criterion", "n", "clusters")
_MODES = {"real": "the real system", "stand-in": "a STAND-IN", "supplied": "supplied predictions"}
_RULES = {
    "floor": ">= {:g}",
    "ceiling": "<= {:g}",
    "max_errors": "errors <= {}",
    "beats": "beats {}",
    "margin": "margin {:g}",
    "tolerance": "tolerance {:g}",
    "min_sites": "new sites >= {}",
}


def criterion(rule: Record) -> str:
    parts = ["{:g} to {:g}".format(*rule["within"])] if "within" in rule else []
    return ", ".join(parts + [form.format(rule[key]) for key, form in _RULES.items() if key in rule])


def row(gate: Record) -> list[str]:
    """One gate under `COLUMNS`."""
    threshold = gate["rule"].get("floor", gate["rule"].get("ceiling"))
    figures = ["" if gate[key] is None else number(gate[key], threshold) for key in ("estimate", "bound")]
    counts = ["" if gate[key] is None else f"{gate[key]:,}" for key in ("n", "clusters")]
    verdict = standing(gate) if gate["verdict"] == "pass" else gate["verdict"].upper()
    return [gate["id"], verdict, *figures, criterion(gate["rule"]), *counts]


def what_ran(plan: Record) -> str:
    """Such as "a STAND-IN on synthetic data"."""
    system = _MODES[plan["system"]["mode"]] if plan["system"] else "no predictions"
    return system + {True: " on synthetic data", False: " on real data", None: ""}[plan["synthetic"]]


def plan_notes(plan: Record, record: Record) -> Iterator[str]:
    """What a reader should know beside a plan's verdicts."""
    gates = {gate["id"]: gate for gate in record["gates"]}
    unchecked = "" if plan["leakage_checked"] or plan["task"] == "drift" else " Leakage from training: not checked."
    yield f"Evaluated {what_ran(plan)}.{unchecked}"
    if smallest := gates.get(plan["smallest_subgroup"]):
        yield f"Smallest subgroup: {smallest['id']}, with a positive in {count(smallest['positives'], 'clusters')}."
    if widest := gates.get(plan["widest_interval"]):
        low, high = map(number, widest["interval"])
        yield f"Widest interval: {widest['id']}, {low} to {high}."
    if trivial := plan.get("trivial_passes"):
        yield (
            f"WARNING: a trivial system ({', '.join(trivial)}) would pass every metric gate of this plan. "
            "Add a gate that pulls the other way, as specificity does for sensitivity."
        )
    yield from plan.get("notes", [])


def run_notes(record: Record) -> Iterator[str]:
    yield from record["problems"]
    if record["deferred"]:
        yield f"Release plans are not run on a pull request or branch: {', '.join(record['deferred'])}."
    if not record["complete"]:
        yield "Not every locked gate was evaluated, so this run proves nothing as a whole."

"""What a plan's `[wiring]` and `[properties]` register, and the faults in them that the schema cannot see."""

from collections.abc import Iterator

from pytest_clingate.gates.result import GateResult
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import Problem, nearest

CHECKS = tuple(f"RW{number:02}" for number in range(1, 17))
BUILT_IN = {
    "binary": ("in-range", "alone-or-batched", "any-order"),
    "coding": ("in-range", "alone-or-batched", "any-order", "case-and-spacing", "negation"),
    "spans": ("valid-offsets", "alone-or-batched", "any-order", "planted-identifier"),
}
_EXPECTATIONS = {"binary": {"flagged"}, "coding": {"status", "code"}, "spans": {"removes", "keeps"}}


def properties(plan: Plan) -> list[str]:
    return [*BUILT_IN[plan.task], *plan.table("properties")["custom"]] if "properties" in plan.document else []


def text_input(plan: Plan) -> str:
    """The input that holds the verbatim or the note: the plan's `text`, or else the first."""
    wanted = plan.data.get("text", "text" if plan.task == "spans" else "").strip().casefold()
    return next((name for name in plan.system.inputs if name.strip().casefold() == wanted), plan.system.inputs[0])


def not_applicable(reason: str) -> GateResult:
    return GateResult(verdict="pass", message=f"Declared not applicable: {reason}", details={"applicable": False})


def problems(plan: Plan) -> Iterator[Problem]:
    if not plan.system.runs:
        for table in sorted({"wiring", "properties"} & plan.document.keys()):
            yield Problem((table,), "needs a system that can be run: give [system] a `call` or a `model`.")
        return
    yield from _probe_problems(plan)
    if "properties" in plan.document:
        yield from _property_problems(plan)
        yield from _input_problems(plan)


def _probe_problems(plan: Plan) -> Iterator[Problem]:
    allowed = _EXPECTATIONS[plan.task]
    for index, probe in enumerate(plan.table("wiring").get("probes", ())):
        at, expected = ("wiring", "probes", index), probe.keys() - {"input"}
        if probe["input"].keys() != set(plan.system.inputs):
            yield Problem(at, f"needs an `input` with exactly the system's inputs: {', '.join(plan.system.inputs)}.")
        elif not expected or expected - allowed:
            yield Problem(
                at, f"must expect {' or '.join(f'`{key}`' for key in sorted(allowed))} in a {plan.task} plan."
            )
        elif plan.task == "spans":
            text = probe["input"][text_input(plan)]
            parts = [*probe.get("removes", ()), *probe.get("keeps", ())]
            if not (isinstance(text, str) and all(part in text for part in parts)):
                yield Problem(at, "lists a part under `removes` or `keeps` that is not in its text.")


def _property_problems(plan: Plan) -> Iterator[Problem]:
    table, built_in = plan.table("properties"), BUILT_IN[plan.task]
    for name in table["not_applicable"]:
        if name not in built_in:
            yield Problem(("properties", "not_applicable", name), f"is not a property. {nearest(name, built_in)}")
        elif name == built_in[0]:
            yield Problem(("properties", "not_applicable", name), "applies to every system.")
    for name in table["custom"].keys() & set(built_in):
        yield Problem(("properties", "custom", name), "is the name of a built-in property. Choose another.")
    for key, task in (("terms", "coding"), ("negations", "coding"), ("identifiers", "spans")):
        if key in table and plan.task != task:
            yield Problem(("properties", key), f"belongs to a {task} plan.")


def _input_problems(plan: Plan) -> Iterator[Problem]:
    described, inputs = plan.table("properties")["inputs"], plan.system.inputs
    for name, draw in described.items():
        at = ("properties", "inputs", name)
        if name not in inputs:
            yield Problem(at, f"is not an input of the system. {nearest(name, inputs)}")
        elif len(draw.keys() & {"range", "values", "text"}) != 1:
            yield Problem(at, "needs exactly one of `range`, `values` and `text`.")
        elif "range" in draw and draw["range"][0] > draw["range"][1]:
            yield Problem((*at, "range"), "must give the lowest number first.")

"""What the schema cannot say about `[data]`, `[system]` and the comparators."""

from collections.abc import Iterator
from typing import Any

from pytest_clingate.plan.lines import KeyPath
from pytest_clingate.plan.model import Plan, as_list, level_name
from pytest_clingate.plan.schema import Problem
from pytest_clingate.tables import fold
from pytest_clingate.tables.cohort import text_column

BUILT_IN_COMPARATORS = {"treat-all": 1.0, "treat-none": 0.0}
_SOURCES = ("predictions", "model", "call", "keywords")


def problems(plan: Plan) -> Iterator[Problem]:
    yield from _data_problems(plan)
    yield from _system_problems(plan, ("system",), plan.document["system"])
    for name, table in plan.table("comparators").items():
        yield from _system_problems(plan, ("comparators", name), table)
        if name in BUILT_IN_COMPARATORS:
            yield Problem(("comparators", name), "is the name of a built-in comparator. Choose another.")
    lists: dict[KeyPath, list[Any]] = {("subgroups", column): levels for column, levels in plan.subgroups.items()}
    lists["span_types",] = plan.document.get("span_types", [])
    lists["data", "negative"] = [*as_list(plan.data.get("positive")), *plan.data.get("negative", [])]
    for at, values in lists.items():
        if len({fold(level_name(value)) for value in values}) < len(values):
            yield Problem(at, "repeats a level or label; letter case and spaces do not count, and true is 1.")
    for key, task in (("siblings", "coding"), ("span_types", "spans")):
        if key in plan.document and plan.task != task:
            yield Problem((key,), f"belongs to a {task} plan.")


def _data_problems(plan: Plan) -> Iterator[Problem]:
    if plan.is_drift:
        if "label" in plan.data:
            yield Problem(("data", "label"), "has no place in a drift plan, which is one with [reference].")
        return
    if "date" in plan.data:
        yield Problem(("data", "date"), "belongs to a drift plan, which is one with [reference].")
    if "label" not in plan.data:
        yield Problem(("data", "label"), "is required. Name the column that holds the truth.")
    if plan.task == "binary" and "positive" not in plan.data:
        yield Problem(("data", "positive"), "is required. State the label of an event; it is never guessed.")
    for key, task in (("positive", "binary"), ("negative", "binary"), ("text", "spans")):
        if key in plan.data and plan.task != task:
            yield Problem(("data", key), f"belongs to a {task} plan.")


def _system_problems(plan: Plan, at: KeyPath, system: dict[str, Any]) -> Iterator[Problem]:
    sources = [key for key in _SOURCES if key in system]
    reads = sources in ([], ["predictions"])
    if len(sources) > 1:
        yield Problem((*at, sources[1]), f"cannot stand beside `{sources[0]}`. A system has one source.")
    elif plan.task == "binary" and reads and "score" not in system:
        yield Problem((*at, "score"), "is required, unless `model` or `call` gives the scores.")
    elif plan.task != "binary" and sources in ([], ["model"]):
        yield Problem(at, f"needs `call` or `predictions` in a {plan.task} plan.")
    elif not reads and "score" in system:
        yield Problem((*at, "score"), f"cannot stand beside `{sources[0]}`. A system has one source.")
    if not reads and "inputs" not in system:
        yield Problem((*at, "inputs"), "is required. List the only columns that the system may see.")

    if plan.task == "binary":
        top = {"probability": 1, "percent": 100}.get(system.get("scale", ""))
        if "threshold" not in system:
            yield Problem((*at, "threshold"), "is required. A row is flagged when score >= threshold; no default.")
        elif top and not 0 <= system["threshold"] <= top:
            yield Problem((*at, "threshold"), f"must lie between 0 and {top} on a {system['scale']} scale.")
    else:
        for key in {"score", "threshold", "scale"} & system.keys():
            yield Problem((*at, key), "belongs to a binary plan.")
    if "keywords" in system and isinstance(system["keywords"], list) != (plan.task == "binary"):
        yield Problem((*at, "keywords"), "is a list of phrases in a binary plan, and a table of such lists otherwise.")
    notes = text_column(plan)
    if "keywords" in system and plan.task == "spans" and [*map(fold, system.get("inputs", []))] != [fold(notes)]:
        yield Problem((*at, "inputs"), f'must be ["{notes}"], the text that the offsets of spans refer to.')

    for key in ["inputs"] if sources else ["inputs", "score"]:
        if fold(plan.data.get("label", "")) in map(fold, as_list(system.get(key))):
            yield Problem((*at, key), "includes the label. A system must not see the truth.")
    keywords = {"models", "files"} if "model" in system else {"models", "files", "options"}
    for key in keywords & system.keys() if "call" not in system else ():
        yield Problem((*at, key), "is passed to a `call`, and this system has none.")
    if "models" in system and "mode" not in system:
        yield Problem((*at, "mode"), 'is required with `models`. Name the path to prove: "real" or "stand-in".')
    if "mode" in system and not {"call", "model"} & system.keys():
        yield Problem((*at, "mode"), "cannot be shown by supplied predictions. Use `call` or `model`.")

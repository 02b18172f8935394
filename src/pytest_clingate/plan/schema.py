"""Checks a parsed plan against the closed JSON Schema, and fills in the schema's defaults."""

import copy
import difflib
import json
import math
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError, validators

from pytest_clingate.plan.lines import KeyPath

_TYPE_NAMES = {
    "string": "text in quotes",
    "number": "a number",
    "integer": "a whole number with no decimal point",
    "boolean": "true or false",
    "array": "a list",
    "object": "a table",
}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "minItems": "needs at least {} value(s)",
    "maxItems": "takes at most {} values",
    "minProperties": "needs at least {} entry or entries",
    "minLength": "must not be empty",
    "uniqueItems": "lists a value twice",
    "const": "must be {}",
}
# JSON Schema takes 3.0 for an integer, and Python does not.
_TYPES = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
_Validator = validators.extend(Draft202012Validator, type_checker=_TYPES)


class Problem(NamedTuple):
    """A fault of a plan, at the key that the user should look at."""

    path: KeyPath
    message: str


@cache
def schema() -> dict[str, Any]:
    """The whole schema. A part of the package that adds tables or gates keeps their `$defs` beside its code."""
    here = Path(__file__).parent
    whole: dict[str, Any] = json.loads((here / "schema.json").read_bytes())
    for part in sorted({*here.parent.glob("*/schema.json"), *here.parent.glob("gates/**/schema.json")}):
        whole["$defs"].update(json.loads(part.read_bytes())["$defs"])
    return whole


def nearest(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the valid name closest to `name`, or else all of them."""
    names = [str(each) for each in valid]
    if close := difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(names)}." if names else "None is declared."


def problems(document: dict[str, Any]) -> Iterator[Problem]:
    leaves = list(_leaves(document, ()))
    if undecided := [path for path, value in leaves if value == "TODO"]:  # as `clingate init` leaves them
        yield from (Problem(path, 'is still "TODO". Decide it; the comment above it says how.') for path in undecided)
        return
    # TOML has NaN, which slips through every range of a JSON Schema, and dates, which a lock cannot hold.
    for path, value in leaves:
        if isinstance(value, float) and not math.isfinite(value):
            yield Problem(path, "must be a finite number.")
        elif not isinstance(value, str | int | float):
            yield Problem(path, "must be in quotes.")
    for error in _Validator(schema()).iter_errors(document):
        yield from _explain(error)


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, key))
    else:
        yield path, value


def _explain(error: ValidationError) -> Iterator[Problem]:
    path, rule = tuple(error.absolute_path), error.validator
    wanted: Any = error.validator_value
    found: Any = error.instance
    part: Any = error.schema
    if rule == "additionalProperties":
        known = part.get("properties", {})
        for key in (key for key in found if key not in known):
            is_misplaced = key in schema()["properties"] and not isinstance(found[key], dict)
            advice = "Move it above the first [table]." if is_misplaced else nearest(key, known)
            yield Problem((*path, key), f"is not a known key{' here' * is_misplaced}. {advice}")
    elif rule == "required":
        for key in (key for key in wanted if key not in found):
            meaning = part.get("properties", {}).get(key, {}).get("description", "")
            yield Problem((*path, key), f"is required. {meaning}".strip())
    elif rule == "enum":
        yield Problem(path, f"cannot be `{found}`. {nearest(found, wanted)}")
    elif rule == "type":
        kinds = [wanted] if isinstance(wanted, str) else wanted
        yield Problem(path, f"must be {' or '.join(_TYPE_NAMES[kind] for kind in kinds)}.")
    elif rule == "pattern" and "propertyNames" in error.absolute_schema_path:
        yield Problem((*path, found), "is not a valid name. Use letters, digits, `-`, `_` and `.`.")
    elif rule in _LIMITS:
        yield Problem(path, _LIMITS[rule].format(wanted) + ".")
    else:
        yield Problem(path, f"is not in the expected form. {part.get('description', '')}".strip())


def fill_defaults(value: Any, part: Any = None) -> None:
    """Write the schema's defaults into a valid plan, so that the lock holds them too."""
    part = schema() if part is None else part
    if not isinstance(value, dict) or not isinstance(part, dict):
        return
    branches = list(part.get("allOf", []))
    if "$ref" in part:
        branches.append(schema()["$defs"][part["$ref"].rpartition("/")[2]])
    if "if" in part:
        branches.append(part.get("then" if Draft202012Validator(part["if"]).is_valid(value) else "else", {}))
    for branch in branches:
        fill_defaults(value, branch)
    known = part.get("properties", {})
    for key, each in known.items():
        if isinstance(each, dict) and "default" in each:
            value.setdefault(key, copy.deepcopy(each["default"]))
    for key, each in value.items():
        fill_defaults(each, known.get(key, part.get("additionalProperties", {})))

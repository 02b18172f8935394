"""Families of terms whose auto-coding can be withheld."""

import re
from collections.abc import Iterable

from pytest_clingate.errors import ClingateError

PREFIX = "auto-code:"
FAMILIES = {
    "lab": re.compile(r".+ (?:increased|decreased|abnormal)|(?:increased|decreased|elevated|reduced|abnormal) .+"),
    "site": re.compile(
        r"(?:pain|swelling|numbness|tenderness|weakness|cramps?) (?:in|of) .+"
        r"|.+ (?:pain|swelling|numbness|tenderness|weakness|cramps?)"
    ),
}


def capabilities(names: Iterable[str]) -> list[str]:
    """From "lab" or "auto-code:lab" to the latter."""
    families = {name.removeprefix(PREFIX) for name in ([names] if isinstance(names, str) else names)}
    if unknown := families - FAMILIES.keys():
        raise ClingateError(f"`{min(unknown)}` is not a family that can be withheld. They are: {', '.join(FAMILIES)}.")
    return [PREFIX + family for family in sorted(families)]


def is_withheld(preferred_term: str, withheld: Iterable[str]) -> bool:
    name = " ".join(preferred_term.casefold().split())
    return any(FAMILIES[each.removeprefix(PREFIX)].fullmatch(name) for each in withheld)

"""What follows from a regression item's entry in the result: its verdict, and how its figures read."""

from collections.abc import Mapping
from typing import Any


def holds(rule: Mapping[str, Any], details: Mapping[str, Any]) -> bool:
    """A comparison fails on a harm that is both significant and above the tolerance; a plan's item, on any fault."""
    if "base" in rule:
        return not details["faults"]
    if details["p_value"] is None:
        return True
    return not (details["p_value"] <= rule["level"] and details["harm"] > rule["tolerance"])


def before_and_after(first: float, second: float) -> tuple[str, str]:
    """Both with three decimals, or as many more as tell them apart."""
    digits = next((digits for digits in range(3, 7) if round(first, digits) != round(second, digits)), 3)
    return f"{first:.{digits}f}", f"{second:.{digits}f}"

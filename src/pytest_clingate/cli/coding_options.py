"""The options that `clingate code` and `clingate train` share."""

import argparse
from typing import Any

from pytest_clingate.tiers.coding.families import FAMILIES
from pytest_clingate.tiers.coding.search import SEARCHES


def add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--precision", type=float, metavar="P", help="the share of auto-codes that must be right; at first 0.95")
    add("--withhold", nargs="*", choices=FAMILIES, metavar="FAMILY", help=f"never auto-code: {', '.join(FAMILIES)}")
    add("--search", choices=SEARCHES, help="hnsw is faster on a full release, and needs the [hnsw] extra")
    add("--verbatim", default="verbatim", metavar="COLUMN", help="default: verbatim")
    add("--gold-code", default="gold_code", metavar="COLUMN", help="of coded verbatims; default: gold_code")
    reading = parser.add_argument_group("where TABLE is ambiguous")
    reading.add_argument("--sheet", type=lambda sheet: int(sheet) if sheet.isdecimal() else sheet, metavar="NAME")
    reading.add_argument("--separator", metavar="CHARACTER")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--header-row", type=int, metavar="NUMBER")


def reading(args: argparse.Namespace) -> dict[str, Any]:
    given = {key: getattr(args, key) for key in ("sheet", "separator", "encoding", "header_row")}
    return {key: value for key, value in given.items() if value is not None}

"""What a first plan may say about a table. A plan is committed, so this is where patient data is kept out of it."""

import re

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import MISSING_LEVEL
from pytest_clingate.tables import Table

MAX_LEVELS, MAX_LEVEL_LENGTH, MIN_PER_LEVEL, MAX_NAME_LENGTH = 12, 32, 11, 64
IDENTIFYING = re.compile(
    r"\b(pat|patient|subject|person|participant|case|encounter|record|doctor|physician|clinician)$"
    r"|\b(id|\w*subjid|[pu]id|patid|mrn|nhs|ssn|\w*name|initials|date|dob|\w*birth\w*|zip\w*|post\w*code|address|phone"
    r"|email|notes?|text|verbatim|comments?)\b"
)
USUAL_SUBGROUP = re.compile(r"\b(sex|gender|race|ethnic\w*|site|cent(er|re)|hospital|age|language|variant)\b")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def is_usual_subgroup(name: str) -> bool:
    return bool(USUAL_SUBGROUP.search(_words(name)))


def may_lack_header(table: Table) -> bool:
    """Whether a column's name looks like one more of its cells."""

    def shape(text: str) -> str:
        return re.sub(r"\d+", "0", text.strip().lower())

    first = _first_rows(table)
    return any(
        len(name) > MAX_NAME_LENGTH or shape(name) in {shape(cell) for cell in first.raw(name) if cell}
        for name in table.columns
    )


def distinct(table: Table, name: str) -> int:
    """The number of values in a column, or 0 if a cell is empty."""
    codes, values = table.categories(name)
    return 0 if codes.min() < 0 else len(values)


def is_risk(table: Table, name: str) -> bool:
    """Whether the first rows hold numbers from 0 to 1, not all of them whole."""
    values = _first_numbers(table, name)
    return any(0 < value < 1 for value in values) and all(0 <= value <= 1 for value in values)


def could_be_key(table: Table, name: str) -> bool:
    """Whether a column could name rows or clusters, as a measurement with fractions cannot."""
    return not any(isinstance(value, float) for value in _first_numbers(table, name))


def _first_rows(table: Table) -> Table:
    return table.take(np.arange(min(len(table), 1000)))


def _first_numbers(table: Table, name: str) -> list[float]:
    try:
        return [value for value in _first_rows(table).values(name) if isinstance(value, int | float)]
    except ClingateError:  # an ambiguous decimal mark matters only once a plan uses the column
        return []


def safe_levels(table: Table, name: str, cluster: str | None) -> list[str] | None:
    """A column's levels, if they are few and short and each is shared by too many people to point at one."""
    codes, values = table.categories(name)
    if not 2 <= len(values) <= MAX_LEVELS or max(map(len, values)) > MAX_LEVEL_LENGTH:
        return None
    if IDENTIFYING.search(_words(name)) or any(re.search(r"\d{5}|\d+[-/.]\d+[-/.]\d+|@", value) for value in values):
        return None
    owners = table.categories(cluster)[0] if cluster else np.arange(len(table))
    groups = pl.DataFrame({"code": codes, "owner": owners}).with_row_index().filter(pl.col("code") >= 0)
    levels = groups.group_by("code").agg(pl.col("owner").n_unique(), pl.col("index").first()).sort("code")
    if (levels["owner"] < MIN_PER_LEVEL).any():
        return None
    spelt = table.take(levels["index"].to_numpy()).text(name).to_list()
    return spelt + [MISSING_LEVEL] * (bool(codes.min() < 0) and MISSING_LEVEL not in values)

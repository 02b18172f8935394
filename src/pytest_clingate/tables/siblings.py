"""Sibling sets: preferred terms whose names differ in one role, such as increased, decreased and abnormal."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import Plan
from pytest_clingate.tables.cohort import filled, read_source


class Member(NamedTuple):
    code: str
    term: str
    family: str
    role: str
    stem: str


@dataclass(frozen=True)
class SiblingSets:
    """`members` holds every term that has at least one sibling, and `sets` the codes of its set, in order of code."""

    members: dict[str, Member]
    sets: dict[str, list[str]]

    @classmethod
    def from_terms(cls, terms: dict[str, str], families: dict[str, dict[str, str]]) -> "SiblingSets":
        """`terms` maps code to name. A term that fits several roles takes the one with the longest pattern."""
        listed = [(pattern, family, role) for family, roles in families.items() for role, pattern in roles.items()]
        patterns = [
            (family, role, re.compile("(.+)".join(map(re.escape, _plain(pattern).split("{}", 1)))))
            for pattern, family, role in sorted(listed, key=lambda each: (-len(each[0]), each))
        ]
        groups = defaultdict(list)
        for code, term in sorted(terms.items()):
            name = _plain(term)
            for family, role, pattern in patterns:
                if fit := pattern.fullmatch(name):
                    groups[family, fit[1]].append(Member(code, term, family, role, fit[1]))
                    break
        sets = [group for group in groups.values() if len(group) > 1]
        if empty := families.keys() - {group[0].family for group in sets}:
            raise ClingateError(f"No two preferred terms form a set of the family `{min(empty)}`. Check its patterns.")
        return cls(
            members={member.code: member for group in sets for member in group},
            sets={member.code: [each.code for each in group] for group in sets for member in group},
        )

    @classmethod
    def read(cls, plan: Plan) -> "SiblingSets":
        siblings = plan.table("siblings")
        table = read_source(plan, {"path": siblings["dictionary"]}, ["preferred_code", "preferred_term"])
        terms = dict(zip(filled(table, "preferred_code"), filled(table, "preferred_term"), strict=True))
        return cls.from_terms(terms, siblings["families"])

    def candidates(self, gold: Iterable[str | None]) -> list[list[str]]:
        """For each row, the whole set of its gold term. The order is the same whichever member is right."""
        return [self.sets.get(code or "", []) for code in gold]


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())

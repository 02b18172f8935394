"""Sets an output against what a case expects. A miss quotes the plan, never the output, which may be patient text."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_clingate.plan.model import as_list
from pytest_clingate.tables import fold

EXPLANATIONS = ("category", "reason", "no_reason")
KEYS_BY_TASK = {
    "binary": ("flagged", "score", *EXPLANATIONS),
    "coding": ("code", "status", *EXPLANATIONS),
    "spans": ("removes", "keeps"),
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Answer:
    """`output` is checked, and `raw` is as the system returned it. `categories` are all that the gate's cases name."""

    output: Any
    raw: Any = None
    text: str = ""
    threshold: float = 0.0
    categories: tuple[str, ...] = ()

    def explanation(self, key: str) -> Any:
        return self.raw.get(key) if isinstance(self.raw, dict) else None


def misses(case: Mapping[str, Any], answer: Answer) -> list[str]:
    return [miss for key, check in _CHECKS.items() if key in case for miss in check(case[key], answer)]


def _flagged(expected: bool, answer: Answer) -> Iterator[str]:
    if (answer.output >= answer.threshold) != expected:
        yield "it is not flagged, and must be" if expected else "it is flagged, and must not be"


def _score(expected: list[float], answer: Answer) -> Iterator[str]:
    low, high = expected
    if not low <= answer.output <= high:
        yield f"its score is {'below' if answer.output < low else 'above'} the range {low:g} to {high:g}"


def _category(expected: str | list[str], answer: Answer) -> Iterator[str]:
    given = answer.explanation("category")
    if given is None:
        yield "its output has no `category`"
    elif fold(str(given)) not in map(fold, as_list(expected)):
        named = next((name for name in answer.categories if fold(name) == fold(str(given))), "one that no case names")
        yield f"its category is {named}, and must be {' or '.join(as_list(expected))}"


def _reasons(wanted: bool) -> Callable[[Any, Answer], Iterator[str]]:
    def check(expected: str | list[str], answer: Answer) -> Iterator[str]:
        reasons = answer.explanation("reasons")
        if reasons is None:
            yield "its output has no `reasons`"
            return
        for words in as_list(expected):
            # Whole words, so that "ALT" is not found in "health".
            pattern = re.compile(r"(?<!\w)" + r"\s+".join(map(re.escape, words.split())) + r"(?!\w)", re.IGNORECASE)
            if any(pattern.search(str(reason)) for reason in as_list(reasons)) != wanted:
                yield f'no reason mentions "{words}"' if wanted else f'a reason mentions "{words}", and none may'

    return check


def _code(expected: str | int, answer: Answer) -> Iterator[str]:
    codes = answer.output["codes"]
    if codes[:1] != [str(expected)]:
        place = f"comes in place {codes.index(str(expected)) + 1}" if str(expected) in codes else "is not offered"
        yield f"the code {expected} {place}, and must come first"


def _status(expected: str, answer: Answer) -> Iterator[str]:
    if answer.output["status"] != expected:
        yield f"its status is {answer.output['status']}, and must be {expected}"


def _cover(wanted: bool) -> Callable[[Any, Answer], Iterator[str]]:
    def check(expected: str | list[str], answer: Answer) -> Iterator[str]:
        covered = {at for span in answer.output for at in range(span["start"], span["end"])}
        for phrase in as_list(expected):
            found = re.finditer(re.escape(phrase), answer.text)
            places = [at for match in found for at in range(*match.span()) if not answer.text[at].isspace()]
            if not places:
                yield f'"{phrase}" is not in its text'
            elif any((at in covered) != wanted for at in places):
                yield f'"{phrase}" is not wholly redacted' if wanted else f'"{phrase}" is redacted, and must be kept'

    return check


_CHECKS: dict[str, Callable[[Any, Answer], Iterator[str]]] = {
    "flagged": _flagged,
    "score": _score,
    "category": _category,
    "reason": _reasons(wanted=True),
    "no_reason": _reasons(wanted=False),
    "code": _code,
    "status": _status,
    "removes": _cover(wanted=True),
    "keeps": _cover(wanted=False),
}

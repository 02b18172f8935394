"""Where each key of a TOML document stands. `tomllib` gives values, not positions."""

import re
from dataclasses import dataclass, field

KeyPath = tuple[str | int, ...]

_PART = r"""[\w-]+|"[^"]*"|'[^']*'"""
_KEY = rf"(?:{_PART})(?:\s*\.\s*(?:{_PART}))*"
_HEADER = re.compile(rf"\s*\[(\[?)\s*({_KEY})\s*\]\]?\s*(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"\s*({_KEY})\s*=")


def _parts(key: str) -> KeyPath:
    return tuple(part.strip("\"'") for part in re.findall(_PART, key))


@dataclass(frozen=True)
class Lines:
    numbers: dict[KeyPath, int] = field(default_factory=dict)

    @classmethod
    def scan(cls, text: str) -> "Lines":
        numbers: dict[KeyPath, int] = {}
        repeats: dict[KeyPath, int] = {}
        table: KeyPath = ()
        in_string = False
        for number, line in enumerate(text.split("\n"), 1):
            path: KeyPath = ()
            if not in_string and (header := _HEADER.match(line)):
                table = _parts(header[2])
                if header[1]:
                    repeats[table] = repeats.get(table, -1) + 1
                    table = (*table, repeats[table])
                path = table
            elif not in_string and (assignment := _ASSIGNMENT.match(line)):
                path = table + _parts(assignment[1])
            for length in range(1, len(path) + 1):
                numbers.setdefault(path[:length], number)
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        return cls(numbers)

    def of(self, *path: str | int) -> int:
        """The line of this key, or of the nearest table that holds it."""
        while path and path not in self.numbers:
            path = path[:-1]
        return self.numbers.get(path, 1)

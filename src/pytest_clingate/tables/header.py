"""Which row is the header, and which of its columns are wanted.

A file with no header has patient data where its names should be, so no message lists the names that were found.
"""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pytest_clingate.errors import ClingateError

SEARCHED = 100  # rows from the top in which the header is looked for
Row = Sequence[str]


def key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def reach(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def matches(row: Row, wanted: Sequence[str]) -> int:
    return len({key(cell) for cell in row if len(cell) < 500} & {key(name) for name in wanted})


def find_header(rows: Sequence[Row], wanted: Sequence[str], header_row: int | None) -> int:
    """The header's place among the first rows. What lies above it must look like a title, or it could be data."""
    if header_row is not None:
        if header_row > len(rows) or not reach(rows[header_row - 1]):
            raise ClingateError(f"`header_row` is {header_row}, but that row is empty")
        return header_row - 1
    filled = [place for place, row in enumerate(rows) if reach(row)]
    if not filled:
        raise ClingateError("it is empty")
    best = max(filled, key=lambda place: (matches(rows[place], wanted), -place))
    named = matches(rows[best], wanted) > 0
    if not named:
        best = _first_full_row(rows, filled)
    for place in filled[: filled.index(best)]:
        if not _is_title(rows, place, best, named):
            if wanted and not named:
                return place  # the missing column is the better complaint
            raise ClingateError(
                f"row {best + 1} looks like the header, but row {place + 1} above it does not look like a title. "
                f"If all the rows above can be left out, set `header_row = {best + 1}`"
            )
    return best


def _first_full_row(rows: Sequence[Row], filled: list[int]) -> int:
    reaches = Counter(reach(rows[place]) for place in filled)
    usual = max(reaches, key=lambda width: (width > 1, reaches[width], width))
    full = (place for place in filled if reach(rows[place]) >= usual and _count(rows[place]) >= min(usual, 2))
    return next((place for place in full if not rows[place][0].startswith("# ")), filled[0])


def _count(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_title(rows: Sequence[Row], place: int, header: int, named: bool) -> bool:
    cells, width = _count(rows[place]), _count(rows[header])
    set_apart = any(not reach(row) for row in rows[place:header])
    if rows[place][0].startswith("#") or cells == 1:
        return True
    return (set_apart and (named or cells < width)) or (named and cells < width and cells <= max(2, width // 2))


def choose(names: Row, required: Sequence[str], optional: Sequence[str], *, rest: bool) -> dict[str, int]:
    """The place of each wanted column under the caller's name for it. With `rest`, all, in the file's order."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(key(name), []).append(place)
    chosen = {}
    for name in [*required, *optional]:
        found = places.get(key(name), [])
        found = [place for place in found if names[place].strip() == name] or found
        if len(found) > 1:
            raise ClingateError(f"columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. Rename one")
        if found:
            chosen[name] = found[0]
        elif name in required:
            raise ClingateError(_absent(name, names))
    if not rest:
        return chosen
    for place in sorted(set(range(len(names))) - set(chosen.values())):
        name = names[place].strip() or unnamed(place)
        while name in chosen:
            name = f"{name} ({place + 1})"
        chosen[name] = place
    return dict(sorted(chosen.items(), key=lambda item: item[1]))


def unnamed(place: int) -> str:
    return f"column {place + 1}"


def _absent(name: str, names: Row) -> str:
    def bare(text: str) -> str:
        return re.sub(r"[\W_]", "", key(text))

    # Digits that the user did not type could be an id: "patient" must not bring up "patient 4711".
    digits = re.findall(r"\d{2,}", name)
    candidates = {bare(found): found.strip() for found in names if re.findall(r"\d{2,}", found) == digits}
    for near in difflib.get_close_matches(bare(name), candidates, n=1, cutoff=0.8):
        return f"it has no column {name!r}. Did you mean {candidates[near]!r}?"
    count = f"{len(names)} columns" if len(names) != 1 else "1 column"
    return (
        f"it has no column {name!r} among its {count}. Check the name, and that the file has a header "
        "(`header_row` and `separator` say where and how to read it)"
    )

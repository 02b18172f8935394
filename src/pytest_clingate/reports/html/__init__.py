"""`report.html`: one page for the person who signs, with no script and no outside request."""

from functools import cache

import jinja2

from pytest_clingate.gates.wording import count, number
from pytest_clingate.reports.html import criteria, figures, sections, words
from pytest_clingate.reports.html.sections import Room
from pytest_clingate.reports.record import Record

MAX_BYTES = 1_000_000

# Each is tried in turn until the page fits. Whatever is left out is said to be, and is in result.json.
_ROOMS = (
    Room(rows=1500, figures=400, characters=20_000),
    Room(rows=700, figures=120, characters=4000),
    Room(rows=300, figures=60, characters=1000),
    Room(rows=100, figures=0, characters=300),
    Room(rows=30, figures=0, characters=300, plans=20),
)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": words, "figures": figures, "criteria": criteria, "count": count}
    environment.filters |= {"number": number, "whole": "{:,}".format, "percent": words.percent, "time": words.time}
    return environment.get_template("report.html")


def render(record: Record) -> str:
    for room in _ROOMS:
        page = _template().render(record=record, room=room, report=sections.Report(record, room))
        page = "".join(f"{line.lstrip(' ')}\n" for line in page.split("\n") if line.strip())
        if len(page.encode()) < MAX_BYTES:
            break
    return page

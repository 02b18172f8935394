"""A small chart, as data that the template draws in SVG. The same figures always give the same bytes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_clingate.stats.curves import round_steps

WIDTH, HEIGHT = 280, 170  # of the plotting area

Point = Sequence[float]
# Series differ by dash or shape, and not by colour alone.
Style = Literal["main", "second", "guide", "limit", "bar", "area", "dot", "ring", "diamond", "square", "cross"]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def over(cls, label: str, low: float, high: float, *, percent: bool = False) -> "Axis":
        steps = round_steps(low, high, 5)
        return cls(
            label, steps[0], steps[-1], [(each, f"{100 * each:g}%" if percent else f"{each:g}") for each in steps]
        )

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Series:
    """A line through its points, or a mark at each. A `bar` joins them in pairs. With no label it is not in the key."""

    label: str
    style: Style
    points: Sequence[Point]

    @property
    def is_marks(self) -> bool:
        return self.style in ("dot", "ring", "diamond", "square", "cross")


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series] = field(default_factory=list)

    def across(self, value: float) -> float:
        return round(WIDTH * self.x.share(value), 1)

    def down(self, value: float) -> float:
        return round(HEIGHT * (1 - self.y.share(value)), 1)

    def placed(self, points: Iterable[Point]) -> list[tuple[float, float]]:
        return [(self.across(x), self.down(y)) for x, y in points]

    def path(self, series: Series) -> str:
        places = [f"{x:g} {y:g}" for x, y in self.placed(series.points)]
        if series.style == "bar":
            return "".join(f"M{start} {end}" for start, end in zip(places[::2], places[1::2], strict=True))
        return "M" + " ".join(place for place, last in zip(places, ["", *places], strict=False) if place != last)

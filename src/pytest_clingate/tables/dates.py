"""Dates from text."""

import numpy as np
import polars as pl

TIME = r"([T :,]+[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s*([AaPp][Mm])?\s*(Z|UTC|[+-][0-9:]+)?)$"
YEAR_FIRST = ["%Y %m %d", "%Y%m%d", "%Y %b %d"]
NAMED_MONTH = ["%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d%b%Y"]
ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}


def readings(texts: pl.Series, order: str | None) -> list[np.ndarray]:
    """The dates under each order of day and month that is allowed, with NaT where a cell is no date."""
    days = texts.fill_null("").str.replace(TIME, "")
    distinct = days.unique()  # many rows, few days
    places = days.cast(pl.Enum(distinct)).to_physical().to_numpy()
    parts = distinct.str.replace_all(r"[\s,./-]+", " ").str.strip_chars()
    year_first = parts.str.contains(r"^[0-9]{4}")
    year_last = parts.str.contains(r"[^0-9][0-9]{4}$")

    def read(numeric: str) -> np.ndarray:
        attempts = [(form, year_first) for form in YEAR_FIRST] + [(form, year_last) for form in [*NAMED_MONTH, numeric]]
        dates = [pl.when(fits).then(parts.str.to_date(form, strict=False)) for form, fits in attempts]
        return pl.select(pl.coalesce(dates)).to_series().to_numpy().astype("datetime64[D]")[places]

    return [read(form) for name, form in ORDERS.items() if order in (None, name)]

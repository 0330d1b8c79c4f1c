"""Adds Python keywords to a query. A further filter only ever narrows it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.query import PARAMETERS, Query, check_parameter
from firststrike.log.study_log import Log
from firststrike.model.dimensions import Value, as_text, dimension, is_dimension, read_value


def narrowed(log: Log, query: Query, filters: Mapping[str, Any]) -> Query:
    """`filters` are named as in a URL, but `from` may be spelled `from_`, and None stands for an absent value."""
    where: dict[str, list[Value]] = {}
    for name, given in filters.items():
        name = "from" if name == "from_" else name
        check_parameter(str(name))
        if is_dimension(name):
            where.setdefault(name, []).extend(
                None if value is None else _read(name, value) for value in listed(given)
            )
        elif given is None:
            continue
        elif name == "without":
            for absent in listed(given):
                where.setdefault(dimension(str(absent)).name, []).append(None)
        elif name in ("from", "to"):
            query = _within(query, name, _read(name, given), log.settings.timezone)
        elif name == "anonymous":
            query = replace(query, anonymous=query.anonymous or _read(name, given))
        else:
            query = replace(query, **{name: _read(name, given)})
    # An anonymous analysis takes real names and pseudonyms alike, and keeps the pseudonyms.
    old, new = (Analysis(log, replace(query, where=part)).query.where for part in (query.where, where))
    both = {
        name: [value for value in values if value in old.get(name, values)] for name, values in new.items()
    }
    return replace(query, where={**old, **both})


def listed(given: Any) -> list[Any]:
    """One value, or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _read(name: str, value: Any) -> Any:
    """Spelled as the same value in a frame would have been stored."""
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float):
        value = as_text(value)
    if isinstance(value, date):
        value = value.isoformat()
    return read_value(name, value) if is_dimension(name) else PARAMETERS[name].read(value)


def _within(query: Query, name: str, text: str, timezone: str) -> Query:
    start, end = query.span(timezone)
    if name == "from":
        new, _ = Query(start=text).span(timezone)
        return query if start and new and new < start else replace(query, start=text)
    _, new = Query(end=text).span(timezone)
    return query if end and new and new > end else replace(query, end=text)

"""A study's log, seen through a query. Every route, page, command and Python call gets its results from one."""

from copy import copy
from dataclasses import replace
from datetime import UTC, date, datetime, time
from typing import Any

import polars as pl

from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.people.recruiting import Standing, standing
from firststrike.analysis.query.query import Query
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection, filter_tests
from firststrike.analysis.results import Note
from firststrike.errors import BadInput, quoted
from firststrike.lazy import cached_property
from firststrike.log.anonymous_log import anonymous, for_a_paper
from firststrike.log.derived.judging import UsedOracle
from firststrike.log.study_log import Log
from firststrike.model.dimensions import Value, dimension, in_jsons_spelling, is_key
from firststrike.model.events.fields import Kind
from firststrike.model.settings.study import Settings, WithRightSlots

SIMULATED = Note("simulated", "Simulated: no real people took part.")


class Analysis:
    """It is pure: it reads the log, and can change nothing.

    With `query.anonymous` it holds only the anonymous form of the log, so nothing that is made from it can leak.

    Attributes:
        settings: The study's, with the query's overrides.
        oracle: The one in use, never auto.
    """

    def __init__(self, log: Log, query: Query | None = None) -> None:
        query = query or Query()
        # A bad date is refused now, and not part of the way through a download.
        query.span(log.settings.timezone)
        self.log = anonymous(log) if query.anonymous else log
        self.log.check_keys(query.where)
        self.query = _respelled(query, self.log)
        if self.log is not log:
            self.query = _on_the_clock_of(self.log, _with_pseudonyms(self.query, self.log))
        wanted = query.oracle or log.settings.oracle
        self.oracle: UsedOracle = log.best_oracle if wanted == "auto" else wanted
        overrides: dict[str, Any] = {"oracle": wanted, "top_n": query.top_n or log.settings.top_n}
        kind = WithRightSlots if log.interactions["study_has_slots"].first() else Settings
        self.settings: Settings = kind.model_construct(**dict(self.log.settings) | overrides)

    def changed(self, **changes: Any) -> "Analysis":
        """The same log through a changed query."""
        query = replace(self.query, **changes)
        return self if query == self.query else Analysis(self.log, query)

    def where(self, name: str, *values: Value) -> "Analysis":
        """The same, with these values in the place of whatever its query allowed in that dimension."""
        return self.changed(where={**self.query.where, name: list(values)})

    def for_a_paper(self) -> "Analysis":
        """The same figures, with nothing that participants typed or were called."""
        if self.log.hider:
            return self
        log = for_a_paper(self.log)
        return Analysis(log, _with_pseudonyms(self.query, log))

    def file_name(self, name: str) -> str:
        """What one of its files is called. An anonymous one says so, lest the real one be shared in its place."""
        return f"{self.log.about.slug}-{'anonymous-' if self.query.anonymous else ''}{name}"

    def only(self, selection: Selection) -> "Analysis":
        """The same, with a sample of just the selection's interactions."""
        narrowed = copy(self)
        narrowed.sample = self.sample.only(selection)
        return narrowed

    @property
    def judged(self) -> pl.DataFrame:
        """Every interaction of the log, whatever the filters and exclusions, under the oracle in use."""
        return self.log.judged(oracle=self.oracle, top_n=self.settings.top_n)

    @property
    def measures(self) -> dict[str, Ratio | Quantile]:
        """Every measure by its key, with the study's own last."""
        return self.sample.measures

    def filtered(self, events: pl.DataFrame, *also: pl.Expr) -> pl.DataFrame:
        """Those of the log's events that pass the query's filters, and any further tests."""
        events = self.log.with_metadata(events, self.query.where)
        tests = [*filter_tests(self.query, self.settings, events.columns), *also]
        return events.filter(tests) if tests else events

    @cached_property
    def sample(self) -> Sample:
        """The rows that figures are taken over."""
        not_excluded = [~pl.col("excluded")] if self.log.annotations.exclusions else []
        return Sample(
            interactions=self.filtered(self.judged, *not_excluded),
            skipped=self.filtered(self.log.skipped, *not_excluded),
            ratings=self.filtered(self.log.ratings, *not_excluded),
            answers=self.filtered(self.log.answers, *not_excluded),
            log=self.log,
            settings=self.settings,
            oracle=self.oracle,
            corrects=self.settings.oracle == "auto" and bool(self.log.annotations.labels.sampled),
            selection=Selection(self.query),
        )

    @cached_property
    def standing(self) -> Standing:
        """Whether the study is open, whatever the filters."""
        return standing(self.log)

    @cached_property
    def notes(self) -> list[Note]:
        """What a reader of any of its figures must know."""
        notes = [SIMULATED] if self.log.about.simulated else []
        if self.log.annotations.exclusions:
            left_out = self.filtered(self.log.interactions, pl.col("excluded")).height
            notes.append(Note("exclusions", f"Exclusions leave out {_interactions(left_out)}."))
        if practiced := int(self.log.practice["is_interaction"].sum()):
            text = f"Practice tasks are left out: {_interactions(practiced)} in the whole study."
            notes.append(Note("practice", text))
        return notes + [Note("filter", doubt) for doubt in self.filter_doubts]

    @cached_property
    def filter_doubts(self) -> list[str]:
        """Why the filters may be mistyped: a name that no event has, or no interaction left."""
        doubts = []
        for name, values in self.query.where.items():
            # A lone value that leaves any interaction is known, which spares a search of the log.
            if dimension(name).kind == Kind.NAME and (len(values) > 1 or self.sample.interactions.is_empty()):
                known = _names_in(self.log, name)
                doubts += [
                    f"No event has the {name} {quoted(value)}; there are {quoted(sorted(known), 200)}."
                    for value in values
                    if value is not None and value not in known
                ]
        is_filtered = self.query.where or self.query.filter_pairs()
        if is_filtered and not doubts and self.sample.interactions.is_empty():
            is_one_instant = self.query.start is not None and self.query.start == self.query.end
            hint = " The end date is not included, so choose the day after." if is_one_instant else ""
            doubts.append(f"No interaction is left by these filters.{hint}")
        return doubts


def _interactions(count: int) -> str:
    return "1 interaction" if count == 1 else f"{count:,} interactions"


def _with_pseudonyms(query: Query, log: Log) -> Query:
    """A filter may give real names or pseudonyms. Only those that the log has are kept."""
    where = dict(query.where)
    for name, values in query.where.items():
        if dimension(name).kind == Kind.NAME:
            known = {None, *_names_in(log, name)}
            where[name] = [
                value if value in known else log.spellings(name, str(value))[-1] for value in values
            ]
    return replace(query, where=where)


def _on_the_clock_of(log: Log, query: Query) -> Query:
    """Real dates select the same events in an anonymous log. Only its own times are kept."""
    assert log.hider
    clock, (start, end) = log.hider.clock, query.span(log.settings.timezone)
    days = (datetime.combine(day, time(), UTC) for day in query.where.get("day", ()) if isinstance(day, date))
    if any(map(clock.is_real, days)):
        raise BadInput("bad_filter", "The anonymous form has no real days. Filter by from and to instead.")
    return replace(
        query,
        start=clock.start(start) if start and clock.is_real(start) else query.start,
        end=clock.end(end) if end and clock.is_real(end) else query.end,
    )


def _respelled(query: Query, log: Log) -> Query:
    """A filter on a key for 7.0 or True means 7 or true, unless some event has that very text."""
    where = dict(query.where)
    for name in filter(is_key, query.where):
        spellings = [in_jsons_spelling(value) if isinstance(value, str) else value for value in where[name]]
        if spellings != where[name]:
            known = _names_in(log, name)
            pairs = zip(where[name], spellings, strict=True)
            where[name] = [
                other if value not in known and other in known else value for value, other in pairs
            ]
    return replace(query, where=where)


def _names_in(log: Log, name: str) -> set[str]:
    frames = (log.with_metadata(frame, [name]) for frame in (log.interactions, log.ratings, log.answers))
    return {value for frame in frames if name in frame.columns for value in frame[name].unique().drop_nulls()}

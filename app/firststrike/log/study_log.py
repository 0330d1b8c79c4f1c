"""A study's log: its events as tables, and what people added beside them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from threading import Condition
from typing import Annotated, Any, NamedTuple

import polars as pl
from cachetools import LRUCache, cached
from pydantic import Field
from pydantic_core import from_json

from firststrike.errors import BadInput, quoted
from firststrike.lazy import cached_property
from firststrike.log.anonymity import Hider
from firststrike.log.derived.exclusions import with_exclusions
from firststrike.log.derived.judging import FAILED, HAS_ONLY_CLICKS, UsedOracle, judge
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.derived.tasks import skipped_tasks
from firststrike.log.dimension_values import dimension_values
from firststrike.log.metadata import MetadataSource, with_metadata
from firststrike.log.redoing import Redoer
from firststrike.model.annotations import Case, CaseKind, Cost, Enrollment, Exclusion, Run, RunResult, Tag
from firststrike.model.dimensions import is_key
from firststrike.model.settings.study import Settings

_JUDGMENTS_KEPT = 3
_KEYS_SEARCHED = 1000


@dataclass(frozen=True, kw_only=True)
class About:
    """Which study it is. `salt` is the secret behind its pseudonyms; an anonymous log has none."""

    slug: str
    title: str
    simulated: bool
    salt: str | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """What people added beside the events, each in order of arrival."""

    labels: Labels = field(default_factory=Labels)
    tags: Sequence[Tag] = ()
    exclusions: Sequence[Exclusion] = ()
    enrollments: Sequence[Enrollment] = ()
    costs: Sequence[Cost] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)


class Tombstones(NamedTuple):
    """The hashes by which the resends of erased people are known, and the key that they were made with."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{0,64}$")]
    digests: list[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]]


class Archive:
    """The parts of a log that are not kept as columns. They can only be read, and by default there are none."""

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        """The JSON of these events, in the order asked."""
        return {}

    def runs(self) -> list[Run]:
        """The replayed runs, oldest first."""
        return []

    def results(self, run: Run) -> Iterable[RunResult]:
        """What one run made of each input."""
        return []

    def cases(self, kind: CaseKind) -> list[Case]:
        """The recent rejections or warnings at ingest, newest first."""
        return []

    def case_counts(self) -> Counter[tuple[CaseKind, str]]:
        """How many there have ever been, by kind and code."""
        return Counter()

    def tombstones(self) -> Tombstones | None:
        """None unless someone was erased."""
        return None

    def posted(self) -> int:
        """How many of the events were posted, and are of no imported file."""
        return 0


@dataclass(frozen=True, kw_only=True, eq=False)
class EventTables:
    """A study's events, with what follows from them.

    Attributes:
        interactions, ratings, answers: In order of time, then arrival. `schema.py` and `answers.py` give the columns.
        items: A row for each item that was answered.
        trials, practice: The `seq`, `stored_bytes` and `is_interaction` of the events of the trial participant and
            of retrievals that only served a model call, and of those on practice tasks. They are in no other table.
    """

    interactions: pl.DataFrame
    ratings: pl.DataFrame
    answers: pl.DataFrame
    items: pl.DataFrame
    feedback: pl.DataFrame
    trials: pl.DataFrame
    practice: pl.DataFrame


@dataclass(frozen=True, kw_only=True, eq=False)
class Log(EventTables):
    """One state of a study. It never changes, so what is worked out from it is kept with it.

    Attributes:
        hider: What gave it its pseudonyms, if it has any.
    """

    about: About
    settings: Settings
    annotations: Annotations
    archive: Archive
    metadata: MetadataSource
    hider: Hider | None = None
    redoer: Redoer = field(default_factory=Redoer)
    _values: dict[str, pl.Series] = field(default_factory=dict, init=False)

    @cached_property
    def judged(self) -> Callable[..., pl.DataFrame]:
        """Given an `oracle` and a `top_n`, gives the interactions with the columns that depend on those."""
        # Not `cachedmethod`, whose cycle would keep a log in memory after its last reader has gone.
        remembered = cached(LRUCache[Any, Any](_JUDGMENTS_KEPT), condition=Condition())
        interactions = self.interactions.with_columns(parse_failed=pl.col("parse_error").is_not_null())
        return remembered(partial(judge, interactions, self.redoer, self.settings))

    def with_metadata(self, events: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
        """Some of its events, with a column for each key among `names`. Raises `BadInput`."""
        keys = [name for name in dict.fromkeys(names) if is_key(name)]
        self.check_keys(keys)
        return with_metadata(events, self.metadata, keys)

    def check_keys(self, names: Iterable[str]) -> None:
        """Raises `BadInput` for a key that is hidden, or that no event has."""
        for name in filter(is_key, names):
            if name in self.metadata.names():
                continue
            if self.about.salt is None:
                hidden = "free text, the names of rare items, and the metadata"
                raise BadInput(
                    "hidden_dimension", f"The anonymous form hides {hidden}. It has no {quoted(name)}."
                )
            raise BadInput("bad_parameter", self.why_absent(name))

    def why_absent(self, name: str) -> str:
        """Says that no event has this key, and names the nearest."""
        source, _, key = name.partition(".")
        alike = [known.partition(".")[2] for known in self.metadata.names() if known.startswith(source)]
        nearest = get_close_matches(key[:200], alike[:_KEYS_SEARCHED], n=1, cutoff=0)
        advice = (
            f"The nearest is {quoted(f'{source}.{nearest[0]}')}." if nearest else f"None has any {source}."
        )
        return f"No event has {quoted(name)}. {advice}"

    def values(self, dimension: str) -> pl.Series:
        """Its distinct values, in order of first arrival. Excluded events count only for values with no other."""
        if dimension not in self._values:
            first = pl.when(~pl.col("excluded")).then("seq").min()
            arrivals = (
                self.with_metadata(self.interactions, [dimension])
                .group_by(dimension_values(dimension))
                .agg(first=first, any=pl.col("seq").min())
            )
            self._values[dimension] = arrivals.sort("first", "any", nulls_last=True)[dimension]
        return self._values[dimension]

    def spellings(self, dimension: str, value: str) -> list[str]:
        """A value that someone asks for, and then the pseudonym that it would have here."""
        return [value, self.hider.value(dimension, value)] if self.hider else [value]

    def events(self, seqs: Sequence[int]) -> dict[int, dict[str, Any]]:
        """These events as they were stored, with the fields that no column holds."""
        return {seq: from_json(body) for seq, body in self.archive.bodies(seqs).items()}

    @cached_property
    def best_oracle(self) -> UsedOracle:
        """What the setting `auto` comes to: the kinds of evidence that are some interaction's best."""
        rows = self.interactions.lazy().filter(~pl.col("excluded"), HAS_ONLY_CLICKS)
        is_said, has_list = pl.col("finally_accepted").is_not_null(), pl.col("candidate_count").is_not_null()
        is_accepted = pl.col("negotiation_result") == "accepted"
        counts = rows.select(said=is_said.sum(), failed=(FAILED & has_list).sum(), accepts=is_accepted.sum())
        said, failed, accepts = counts.collect().row(0)
        if not self.has_any("oracle"):
            return "accepted" if said or failed else "labels"
        # Where no accept says what was accepted, clicks could only ever add misses.
        return "combined" if said or (failed and not accepts) else "labels"

    @cached_property
    def has_posts(self) -> bool:
        """Whether an app has sent it events. Trying our own snippet doesn't count."""
        return self.archive.posted() > len(self.trials)

    def has_any(self, column: str) -> bool:
        """Whether any interaction has a value there. Those that are excluded decide nothing."""
        has_one = pl.col(column).is_not_null() & ~pl.col("excluded")
        return bool(self.interactions.select(has_one.any()).item())

    @cached_property
    def skipped(self) -> pl.DataFrame:
        """A row for each assigned task that someone skipped, with the columns of an interaction."""
        rows = skipped_tasks(self.interactions, self.annotations.enrollments, self.settings)
        return with_exclusions(rows, self.annotations.exclusions, self.metadata) if len(rows) else rows

    @cached_property
    def has_only_accepts(self) -> bool:
        """Whether every negotiation was accepted at once, as when an app logs nothing else."""
        counts = pl.col("negotiation_result").is_not_null() & ~pl.col("excluded")
        outcomes = self.interactions.select(pl.col("outcome").filter(counts)).to_series()
        return len(outcomes) > 0 and self.skipped.is_empty() and bool(outcomes.eq_missing("accept").all())

    @cached_property
    def orphans(self) -> pl.DataFrame:
        """The feedback whose interaction hasn't come."""
        return self.feedback.filter(pl.col("interaction_seq").is_null())

    @cached_property
    def last_rows(self) -> pl.Series:
        """At the row of each first attempt, the row of its negotiation's last."""
        first_rows = self.interactions["first_row"]
        lasts = (self.interactions["attempt"] == self.interactions["attempts"]).arg_true()
        return first_rows.clone().scatter(first_rows.gather(lasts), lasts)

    @cached_property
    def representations(self) -> list[str]:
        """Every id that was offered, accepted or called right."""
        listed = (self.interactions[name].explode().unique() for name in ("candidates", "oracle"))
        return pl.concat([*listed, self.interactions["accepted"].unique()]).unique().drop_nulls().to_list()

"""Pairs the rows of a file with the events that they are. It works on hashes, so that a million rows fit in memory."""

import hashlib
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

import msgspec
import polars as pl
from polars import col
from pyroaring import BitMap

from firststrike.model.annotations import ImportedFile, held_by
from firststrike.model.events.check import Event

# Gives the events at some places, each with its place.
EventsAt = Callable[[BitMap], Iterable[tuple[int, Event]]]
_MADE_ID = r"^[0-9a-f]{20}-\d+"
# It ends the id of a row that was added although its own id was taken.
_TAG = re.compile(r"~[0-9a-f]{8}$")
_EVENTS_AT_ONCE = 5000
_HASHED = ("content", "kind", "who", "condition", "offered", "shape")
_MARKS = {
    "place": pl.UInt32,
    **dict.fromkeys(("id", "about", "text", "time"), pl.String),
    **dict.fromkeys(("is_timed", "is_anonymous"), pl.Boolean),
    **dict.fromkeys(_HASHED, pl.Int64),
}
_IDENTITY = ("who", "when", "condition", "text")
_TWINS = ("place", "twin")
_canonical = msgspec.json.Encoder(order="sorted").encode


def content_digest(event: dict[str, Any]) -> str:
    """It begins the id that is made for a row. Stored labels and erasures go by such ids, so the recipe must stay."""
    content = {name: value for name, value in event.items() if value is not None and name != "id"}
    try:
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    except (RecursionError, ValueError):
        text = ""
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def is_made(event_id: str) -> bool:
    """Whether an import made it, for a row that had none."""
    return re.match(_MADE_ID, event_id) is not None


def free_tag(file: ImportedFile, used: Container[str]) -> str:
    """It goes by the file, so that rows which are added again after an undo get their labels back."""
    seeds = (f"{file.as_read}{turn}".encode() for turn in count())
    tags = ("~" + hashlib.blake2b(seed, digest_size=4).hexdigest() for seed in seeds)
    return next(tag for tag in tags if tag not in used)


def content_of(event: Event) -> dict[str, Any]:
    """What it says, less its id."""
    content: dict[str, Any] = msgspec.json.decode(event.body)
    del content["id"]
    if event.interaction:
        content["interaction"] = _TAG.sub("", event.interaction)
    return content


def _id_key(ids: pl.Expr) -> pl.Expr:
    """The hash by which an id is recognized."""
    return ids.str.replace(_TAG.pattern, "").hash()


def places_in(rows: pl.DataFrame, column: str = "place") -> BitMap:
    """A column as a set."""
    return BitMap(rows[column].to_list())


def among(column: str, places: BitMap) -> pl.Expr:
    """Whether a column's place is in a set."""
    return col(column).is_in(pl.Series(places.to_array(), dtype=pl.UInt32).implode())


def with_events(pairs: pl.DataFrame, events_at: EventsAt) -> Iterator[tuple[int, Event, Event]]:
    """For each pair, its row's place, the row and its twin."""
    for some in pairs.iter_slices(_EVENTS_AT_ONCE):
        events = dict(events_at(places_in(some) | places_in(some, "twin")))
        for place, twin in some.select(_TWINS).iter_rows():
            yield place, events[place], events[twin]


def marks_of(events: Iterable[tuple[int, Event]]) -> pl.DataFrame:
    """A row for each event, which comes with its place. `is_anonymous` if it has no id, time or person."""
    remaining, chunks = iter(events), []
    while True:
        rows = [_marks(*placed) for placed in islice(remaining, _EVENTS_AT_ONCE)]
        is_made_id = col("id").str.contains(_MADE_ID)
        chunk = pl.DataFrame(rows, schema=_MARKS, orient="row").with_columns(
            col("id", "text").hash(),
            col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC"),
            col("is_anonymous") & is_made_id,
            key=_id_key(col("id")),
            about=_id_key(col("about")),
            tag=col("id").str.extract(_TAG.pattern, 0).cast(pl.Categorical),
            is_made=is_made_id,
        )
        chunks.append(chunk)
        if not rows:
            return pl.concat(chunks, rechunk=True)


def _marks(place: int, event: Event) -> tuple[Any, ...]:
    content = content_of(event)
    is_timed = event.sent_time is not None
    time = content["time"] if is_timed else content.pop("time")
    # R writes NA for an empty cell, which may or may not have been read as a name.
    participant, session, condition = (
        None if content.get(name) == "NA" else content.get(name)
        for name in ("participant", "session", "condition")
    )
    hashed = (
        _canonical(content),
        (event.type, content.get("interaction"), content.get("questionnaire")),
        (participant, session),
        condition,
        tuple(candidate["id"] for candidate in content.get("candidates", ())),
        (is_timed, participant is None, session is None, condition is None),
    )
    is_anonymous = not (is_timed or participant or session or event.interaction)
    texts = (event.id, event.interaction, content.get("text"), time)
    return place, *texts, is_timed, is_anonymous, *map(hash, hashed)


def may_be_among(rows: pl.DataFrame, read_otherwise: BitMap) -> pl.Expr:
    """True for at least each decoded event that could be the twin of a row with these marks."""
    minute, text = col("time").dt.truncate("1m"), col("text").hash()
    minutes = rows.filter("is_timed").select(minute.unique()).to_series()
    return (
        _id_key(col("id")).is_in(rows["key"].implode())
        | minute.is_in(minutes.implode())
        | text.is_in(rows.filter(~col("is_timed"))["text"].implode())
        | (text.is_in(rows["text"].implode()) & among("seq", read_otherwise))
    )


def may_be_twins(rows: pl.DataFrame) -> pl.Expr:
    """True for the marks that `twins` could pair with these. Many people may have typed each text."""
    key, text, who, condition, shape = (
        col(name).is_in(rows[name].implode()) for name in ("key", "text", "who", "condition", "shape")
    )
    return key | (text & who & condition) | (text & ~shape)


def twins(new: pl.DataFrame, old: pl.DataFrame, files: Sequence[ImportedFile]) -> pl.DataFrame:
    """The marks of each new row that is recognized, the place of its `twin`, and whether the two are equal.

    Of several old rows that would do, the first is taken. `files` are those that hold them.
    """
    when: pl.Expr = pl.when("is_timed").then("time")
    # A spreadsheet program that saves a file may drop its seconds.
    if new.select((when == when.dt.truncate("1m")).all()).item():
        when = when.dt.truncate("1m")
    steps = [("key", "content"), ("content",), ("key",), ("kind", *_IDENTITY)]
    pairs = _paired(new.with_columns(when=when), old.with_columns(when=when), steps)
    # Where one file lacks the time, person or condition, only most of its texts together can tell.
    left = new.filter(~among("place", places_in(pairs)))
    is_unlike = ~among("place", places_in(pairs, "twin")) & ~col("shape").is_in(left["shape"].implode())
    by_text = _paired(left, old.filter(is_unlike), [("kind", "text")])
    met = places_in(by_text, "twin")
    copied = held_by(
        file for file in files if file.is_one_log and 2 * len(met & file.events) > len(file.events)
    )
    pairs = pl.concat([pairs, by_text.filter(among("twin", copied))])
    pairs = pairs.join(new, on="place").join(old.select(twin="place", was="content"), on="twin")
    return pairs.with_columns(is_equal=col("content") == col("was")).sort("place")


def reworded(new: pl.DataFrame, old: pl.DataFrame, recognized: pl.DataFrame) -> pl.DataFrame:
    """The `place` and `twin` of rows that follow the same `recognized` one, and differ in who, when or what."""
    new = new.join(recognized.select(_TWINS), on="place", how="left", maintain_order="left")
    is_recognized = col("place").is_in(recognized["twin"].implode())
    old = old.sort("place").with_columns(twin=pl.when(is_recognized).then("place"))
    new, old = (
        rows.with_columns(after=col("twin").forward_fill(), when=pl.when("is_timed").then("time"))
        .filter(col("twin").is_null())
        .drop("twin")
        for rows in (new, old)
    )
    steps = [("after", "kind", "offered", *(set(_IDENTITY) - {changed})) for changed in reversed(_IDENTITY)]
    return _paired(new, old, steps)


def _paired(new: pl.DataFrame, old: pl.DataFrame, steps: Sequence[Sequence[str]]) -> pl.DataFrame:
    """One to one. Each step pairs what is left by equal values of its columns, in order."""
    made, every = col("is_made"), pl.lit(True)
    pairs = [new.clear().select("place", twin="place")]
    for columns in steps:
        if new.is_empty() or old.is_empty():
            break
        # Two rows whose own ids differ are never the same.
        sides = [(every, every)] if "key" in columns else [(made, every), (~made, made)]
        for new_side, old_side in sides:
            turn = pl.int_range(pl.len()).over(*columns)
            joined = (
                new.filter(new_side)
                .select("place", *columns, turn=turn)
                .join(
                    old.filter(old_side).select(*columns, twin="place", turn=turn),
                    on=[*columns, "turn"],
                    nulls_equal=True,
                )
            )
            pairs.append(joined.select(_TWINS))
            new = new.filter(~col("place").is_in(joined["place"].implode()))
            old = old.filter(~col("place").is_in(joined["twin"].implode()))
    return pl.concat(pairs).sort("place")

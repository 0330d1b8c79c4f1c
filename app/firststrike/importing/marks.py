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
_TOO_FEW = 2
_HASHED = ("content", "rest", "kind", "who", "condition", "offered", "shape")
_MARKS = {
    "place": pl.UInt32,
    **dict.fromkeys(("id", "about", "text", "time"), pl.String),
    **dict.fromkeys(("is_timed", "has_a_person", "is_indistinct"), pl.Boolean),
    **dict.fromkeys(_HASHED, pl.Int64),
}
_IDENTITY = ("who", "when", "condition", "text")
# Two rows whose own ids differ are the same only in a step that has one of these.
_FOR_ANY_IDS = {"key", "is_replaced", "rest"}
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


def own_id(event: Event) -> str | None:
    """The id that its row had. None if an import made one."""
    return None if re.match(_MADE_ID, event.id) else _TAG.sub("", event.id)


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


def _text_key() -> pl.Expr:
    return col("text").str.strip_chars().str.to_lowercase().hash()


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
    """A row for each event, which comes with its place.

    `rest` is its content but for who, when and the condition. It `is_indistinct` if it has no id or time.
    """
    remaining, chunks = iter(events), []
    while True:
        rows = [_marks(*placed) for placed in islice(remaining, _EVENTS_AT_ONCE)]
        is_made_id = col("id").str.contains(_MADE_ID)
        chunk = pl.DataFrame(rows, schema=_MARKS, orient="row").with_columns(
            col("id").hash(),
            _text_key(),
            col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC"),
            col("is_indistinct") & is_made_id,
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
    whole = _canonical(content)
    content.pop("time", None)
    # R writes NA for an empty cell, and a spreadsheet program makes 7 of 007.
    names = (content.pop(name, "NA") for name in ("participant", "session", "condition"))
    participant, session, condition = (None if name == "NA" else name.lstrip("0") for name in names)
    hashed = (
        whole,
        _canonical(content),
        (event.type, content.get("interaction"), content.get("questionnaire")),
        (participant, session),
        condition,
        tuple(candidate["id"] for candidate in content.get("candidates", ())),
        (is_timed, participant is None, session is None, condition is None),
    )
    flags = (is_timed, (participant, session) != (None, None), not (is_timed or event.interaction))
    texts = (event.id, event.interaction, content.get("text"), time)
    return place, *texts, *flags, *map(hash, hashed)


def may_be_among(rows: pl.DataFrame, suspects: BitMap) -> pl.Expr:
    """True for at least each decoded event that could be a row's twin. For `suspects` the text is enough."""
    minute, text = col("time").dt.truncate("1m"), _text_key()
    minutes = rows.filter("is_timed").select(minute.unique()).to_series()
    return (
        _id_key(col("id")).is_in(rows["key"].implode())
        | minute.is_in(minutes.implode())
        | text.is_in(rows.filter(~col("is_timed"))["text"].implode())
        | (text.is_in(rows["text"].implode()) & among("seq", suspects))
    )


def may_be_twins(rows: pl.DataFrame, namesakes: BitMap) -> pl.Expr:
    """True for the marks that `twins` could pair with these. Many people may have typed each text."""
    key, text, who, condition, shape = (
        col(name).is_in(rows[name].implode()) for name in ("key", "text", "who", "condition", "shape")
    )
    return key | (text & who & condition) | (text & ~shape) | (text & among("place", namesakes))


def twins(
    new: pl.DataFrame,
    old: pl.DataFrame,
    files: Sequence[ImportedFile],
    *,
    replaced: BitMap,
    namesakes: BitMap,
) -> pl.DataFrame:
    """The marks of each new row that is recognized, the place of its `twin`, and whether the two are equal.

    Of several old rows that would do, the first is taken. `files` hold them. The `replaced` ones are those of files
    that the new one is to replace, and the `namesakes` those of files with its name.
    """
    # A spreadsheet program that saves a file rounds its times, and may drop their seconds.
    time = pl.when("is_timed").then("time")
    when = time.dt.truncate("1m" if new.select((time == time.dt.truncate("1m")).all()).item() else "1s")
    # Ids that number the rows shift when a row is taken out, so in a replace they decide last.
    steps = [
        ("key", "content"),
        ("content",),
        ("is_replaced", "content"),
        ("is_replaced", "kind", *_IDENTITY),
    ]
    pairs = _paired(
        new.with_columns(when=when, is_replaced=True),
        old.with_columns(when=when, is_replaced=among("place", replaced)),
        [*steps, ("key",), ("kind", *_IDENTITY)],
    )
    # Where a whole column is missing or recoded, only most of a file's rows together can tell that it is a copy.
    left, recognized = new.filter(~among("place", places_in(pairs))), places_in(pairs, "twin")
    lacks_a_column = ~col("shape").is_in(left["shape"].implode())
    may_be_recoded = among("place", BitMap() if recognized else namesakes)
    for suspects, columns in ((lacks_a_column, ("kind", "text")), (may_be_recoded, ("rest",))):
        alike = _paired(left, old.filter(suspects & ~among("place", recognized)), [columns])
        met = places_in(alike, "twin")
        copied = held_by(
            file for file in files if 2 * len(met & file.events) > max(len(file.events), _TOO_FEW)
        )
        if copied:
            pairs = pl.concat([pairs, alike.filter(among("twin", copied))])
            break
    pairs = pairs.join(new, on="place").join(old.rename({"place": "twin"}), on="twin", suffix="_was")
    has_its_id = (col("key") == col("key_was")) | col("is_made") | col("is_made_was")
    return pairs.with_columns(is_equal=has_its_id & (col("content") == col("content_was"))).sort("place")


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
        sides = [(every, every)] if _FOR_ANY_IDS.intersection(columns) else [(made, every), (~made, made)]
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

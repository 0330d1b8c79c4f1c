"""Puts a frame (see `events.slots`) in the place of stored slots, which may hold what Polars can't read."""

import polars as pl
from pydantic_core import from_json

from firststrike.evaluation.log.stored_json import are_simple, each_as_json, simple_pairs, split_around
from firststrike.events.fields import SLOT_FIELDS
from firststrike.events.slots import AFTER_NAME, BETWEEN_PAIRS, frame_of

_KEYS = ("slots", *SLOT_FIELDS)
_BEGINS_WITH_SLOTS = rf'^,"(?:{"|".join(_KEYS)})":\{{'
# `frame_of` normalizes such text, and strips such spaces.
_NOT_PRINTABLE_ASCII = "[^ -~]"
_SPACE_BESIDE_A_QUOTE = '" | "'


def with_frames(lines: pl.Series) -> pl.Series:
    """The events' JSON with a frame, as a string, in the place of any slots."""
    if not lines.str.contains('slots":', literal=True).any():
        return lines
    # The metadata is a part of its own, so that nothing within it is taken for slots.
    parts = split_around(lines, (*_KEYS, "metadata"))
    every_part = parts.explode(empty_as_null=False)
    members = every_part.filter(every_part.str.contains(_BEGINS_WITH_SLOTS)).unique()
    keys, slots = members.str.splitn(":", 2).struct.unnest()
    framed = keys + ":" + each_as_json(_frames(slots))
    return parts.list.eval(pl.element().replace(members, framed)).list.join("")


def _frames(objects: pl.Series) -> pl.Series:
    """`frame_of` each object. Simple ones need no parsing, which is several times as quick."""
    is_simple = are_simple(objects) & ~objects.str.contains(f"{_NOT_PRINTABLE_ASCII}|{_SPACE_BESIDE_A_QUOTE}")
    parsed = [frame_of(from_json(text)) for text in objects.filter(~is_simple).to_list()]
    frames = objects.clear(len(objects))
    frames.scatter(is_simple.arg_true(), _simple_frames(objects.filter(is_simple)))
    return frames.scatter((~is_simple).arg_true(), pl.Series(parsed, dtype=pl.String))


def _simple_frames(objects: pl.Series) -> pl.Series:
    pair = pl.element().struct
    written = simple_pairs(objects).list.eval(pair.field("name") + AFTER_NAME + pair.field("value"))
    # This is many times as quick as `list.sort`.
    return written.list.eval(pl.element().sort()).list.join(BETWEEN_PAIRS)

"""Cuts parts out of stored JSON as text, a column at a time. Parsing it and writing it again takes far longer.

Stored JSON is valid and has no spaces between its parts, so counting brackets outside strings is enough.
"""

from collections.abc import Iterable, Sequence

import polars as pl

from firststrike.events.fields import Kind, names_of
from firststrike.events.schema import MAX_METADATA_DEPTH

_NOT_HELD = sorted(names_of(Kind.CANDIDATES, Kind.SLOTS, Kind.TREE, Kind.OBJECT))
_STRING = r'"(?:[^"\\]|\\.)*"'
# Slots may be as deep as metadata, within a candidate, within the list.
_DEEPEST = MAX_METADATA_DEPTH + 2


def _bracketed(depth: int) -> str:
    """A pattern for a list or an object that is nested at most this deep."""
    inner = f"|{_bracketed(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^\[\]{{}}"]|{_STRING}{inner})*[\]}}]'


_BRACKETED = _bracketed(_DEEPEST)
# It has no escapes, and is not empty, since the metadata drops an empty key or value.
_SIMPLE_TEXT = r'"[^"\\]+"'
# `as_text` may spell a number otherwise if it ends in .0 or has an exponent.
_SIMPLE_PAIR = rf"{_SIMPLE_TEXT}:(?:{_SIMPLE_TEXT}|-?[0-9]+(?:\.[0-9]*[1-9])?|true|false)"


def json_fields(stored: Iterable[str]) -> pl.DataFrame:
    """A row for each stored interaction, with the JSON of the fields that no column holds whole."""
    return members(pl.Series(list(stored), dtype=pl.String), _NOT_HELD)


def members(objects: pl.Series, keys: Sequence[str]) -> pl.DataFrame:
    """A column with the JSON under each key, which holds a string, a list or an object and is not the first.

    `keys` must include any under which another of them might be nested.
    """
    found = objects.str.extract_all(_member("|".join(keys))).alias("members")
    flat = found.to_frame().with_row_index("row").explode("members", empty_as_null=False, keep_nulls=False)
    columns = []
    for key in keys:
        own = flat.filter(pl.col("members").str.starts_with(f',"{key}":'))
        values = own["members"].str.strip_prefix(f',"{key}":')
        columns.append(pl.Series(key, dtype=pl.String).clear(len(objects)).scatter(own["row"], values))
    return pl.DataFrame(columns)


def split_around(objects: pl.Series, keys: Sequence[str]) -> pl.Series:
    """Each object in parts that join up to it again. A member under one of `keys` is a part, from its comma on."""
    # JSON never holds a bare NUL.
    return objects.str.replace_all(_member("|".join(keys)), "\0$0\0").str.split("\0")


def are_simple(objects: pl.Series) -> pl.Series:
    """Which objects are flat and not empty, with only unescaped strings, plain numbers and booleans."""
    return objects.str.contains(rf"^\{{{_SIMPLE_PAIR}(?:,{_SIMPLE_PAIR})*\}}$")


def simple_pairs(objects: pl.Series) -> pl.Series:
    """For each object that `are_simple` passes, a list with the `name` and the `value` of each member, as text."""
    halves = pl.element().str.strip_prefix('"').str.splitn('":', 2)
    pair = pl.struct(name=halves.struct[0], value=halves.struct[1].str.strip_chars('"'))
    return objects.str.extract_all(_SIMPLE_PAIR).list.eval(pair)


def each_as_json(values: pl.Series) -> pl.Series:
    """The JSON of each value. A null stays null."""
    # Polars writes only structs as JSON, so each value is wrapped in one and then unwrapped as text.
    wrapped = pl.struct(value=values).struct.json_encode()
    unwrapped = wrapped.str.strip_prefix('{"value":').str.strip_suffix("}")
    return pl.select(pl.when(values.is_not_null()).then(unwrapped)).to_series()


def without(texts: pl.Expr, key: str) -> pl.Expr:
    """The JSON less every member with this key."""
    return texts.str.replace_all(_member(key), "")


def objects_in(lists: pl.Expr) -> pl.Expr:
    """The JSON of each object in a list of objects."""
    return lists.str.strip_prefix("[").str.extract_all(_BRACKETED)


def _member(keys: str) -> str:
    return f',"(?:{keys})":(?:{_STRING}|{_BRACKETED})'

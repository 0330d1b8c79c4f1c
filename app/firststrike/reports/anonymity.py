"""Makes exports fit to share: what people typed is dropped, and names become keyed hashes."""

import hashlib
from collections.abc import Callable
from typing import Any

import polars as pl

from firststrike.store.studies import Study

# Ids often hold a participant's name, so they are renamed too. An id keeps one name wherever it stands.
_PREFIXES = {
    "participant": "P",
    "session": "S",
    "labeler": "L",
    "negotiation": "N",
    "id": "E",
    "interaction": "E",
    "first_attempt": "E",
}
_DROPPED = ("text", "first_text", "last_text", "metadata", "oracle_tree", "label", "tree", "note")


def _renamer(study: Study, field: str) -> Callable[[str], str]:
    prefix, key = _PREFIXES[field], study.salt.encode()
    # Enough digits that no two names meet: one in a million for 1,000 participants or 10 million events.
    size = 5 if prefix == "P" else 9
    return lambda name: (
        f"{prefix}-{hashlib.blake2b(name.encode(), key=key, person=prefix.encode(), digest_size=size).hexdigest()}"
    )


def anonymous_frame(frame: pl.DataFrame, study: Study) -> pl.DataFrame:
    renamed = [
        pl.Series(name, [value and rename(value) for value in frame[name].to_list()], pl.String)
        for name in frame.columns
        if name in _PREFIXES and (rename := _renamer(study, name)) is not None
    ]
    return frame.with_columns(
        *renamed, *(pl.lit(None, pl.String).alias(name) for name in _DROPPED if name in frame.columns)
    )


def anonymous_name(name: str, study: Study) -> str:
    return _renamer(study, "participant")(name)


def without_texts(event: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in event.items() if name not in _DROPPED}
    if "candidates" in kept:
        kept["candidates"] = [without_texts(candidate) for candidate in kept["candidates"]]
    return kept | ({"text": ""} if "text" in event else {})


def anonymous_event(event: dict[str, Any], study: Study) -> dict[str, Any]:
    kept = without_texts(event) | ({"error": "withheld"} if event.get("error") else {})
    return {
        name: _renamer(study, name)(value) if name in _PREFIXES else value for name, value in kept.items()
    }

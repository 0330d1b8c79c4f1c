"""One negotiation, attempt by attempt."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.errors import NotFound

_ATTEMPTS_SHOWN = 200
_TAGS_OFFERED = 100


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """A negotiation around one of its attempts.

    Attributes:
        chosen: The row of the attempt asked for.
        attempts: Each attempt's row, beside its event as stored.
        earlier, later: The seq that opens the participant's previous negotiation, and their next.
        known_tags: Those in use anywhere in the study, to suggest.
    """

    chosen: dict[str, Any]
    attempts: list[tuple[dict[str, Any], dict[str, Any]]]
    earlier: int | None
    later: int | None
    known_tags: list[str]


def transcript(analysis: Analysis, seq: int) -> Transcript:
    """Whatever the filters, since a negotiation is cut before them."""
    everything = analysis.judged
    places = (everything["seq"] == seq).arg_true()
    if places.is_empty():
        raise NotFound("no_such_interaction", f"This study has no interaction number {seq}.")
    chosen = everything.row(places[0], named=True)
    if chosen["negotiation_result"] is not None:
        places = (everything["first_row"] == chosen["first_row"]).arg_true()
    # A runaway negotiation may have thousands of attempts; show those around the one asked for.
    start = max(0, min(chosen["attempt"] - _ATTEMPTS_SHOWN // 2, len(places) - _ATTEMPTS_SHOWN))
    rows = everything[places.slice(start, _ATTEMPTS_SHOWN)].to_dicts()
    events = analysis.log.events([row["seq"] for row in rows])

    is_theirs = pl.col("opens_negotiation") & pl.col("participant").is_in([chosen["participant"]])
    theirs = everything.select("seq", "first_row", is_theirs=is_theirs).filter("is_theirs")
    earlier = theirs.filter(pl.col("first_row") < chosen["first_row"])["seq"]
    later = theirs.filter(pl.col("first_row") > chosen["first_row"])["seq"]
    spellings = {tag.tag.lower(): tag.tag for tag in reversed(analysis.log.annotations.tags)}
    return Transcript(
        chosen=chosen,
        attempts=[(row, events[row["seq"]]) for row in rows if row["seq"] in events],
        earlier=earlier[-1] if len(earlier) else None,
        later=later[0] if len(later) else None,
        known_tags=sorted(spellings.values())[:_TAGS_OFFERED],
    )

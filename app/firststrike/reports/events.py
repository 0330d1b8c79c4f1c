"""The log itself, as JSON Lines."""

import json
from collections.abc import Iterator

import polars as pl

from firststrike.reports.anonymity import anonymous_event
from firststrike.reports.table import compact_json
from firststrike.reports.view import ROWS_PER_CHUNK, View


def event_lines(view: View) -> Iterator[bytes]:
    """Excluded events are included: this is the lossless form. Filters keep interactions with their feedback."""
    interactions, feedback = view.filters.apply(view.log.interactions), view.log.feedback
    if view.filters:
        feedback = feedback.join(interactions.select(interaction="id"), on="interaction", how="semi")
    seqs = pl.concat(
        [interactions["seq"], feedback["seq"], view.filters.apply(view.log.ratings)["seq"]]
    ).sort()
    for part in seqs.to_frame().iter_slices(ROWS_PER_CHUNK):
        for bodies in view.bodies(part["seq"].to_list()):
            lines = list(bodies.values())
            if view.query.anonymous:
                lines = [str(compact_json(anonymous_event(json.loads(line), view.study))) for line in lines]
            yield "".join(f"{line}\n" for line in lines).encode()

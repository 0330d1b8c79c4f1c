"""Whether a study has as many people as it planned for."""

from typing import NamedTuple

import polars as pl

from firststrike.analysis.results import Note
from firststrike.log.study_log import Log


class Shortfall(NamedTuple):
    """How many people have taken part in full, of a larger planned number."""

    complete: int
    planned: int

    @property
    def note(self) -> Note:
        """The warning for anyone who reads a test now."""
        return Note(
            "interim",
            f"These results are interim: {self.complete:,} of the planned {self.planned:,} people have taken part "
            "in full. Stopping as soon as p looks good misleads, so go on to the planned number.",
        )


def shortfall(log: Log) -> Shortfall | None:
    """Of the whole study, less those excluded. Within subjects, a person counts once they are in every condition."""
    design = log.settings.design
    if design is None or design.participants is None:
        return None
    met = (
        log.interactions.filter(~pl.col("excluded"), pl.col("participant").is_not_null())
        .group_by("participant")
        .agg(conditions=pl.col("condition").drop_nulls().n_unique())
    )
    complete = len(
        met.filter(pl.col("conditions") >= len(design.conditions)) if design.kind == "within" else met
    )
    return Shortfall(complete, design.participants) if complete < design.participants else None

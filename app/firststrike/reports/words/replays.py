"""A replayed run, with its verdict against each condition's live parser."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.replays import Parses, ReplayRow, changes, parses, side_by_side
from firststrike.analysis.measures.correction import DRAWN_AND_JUDGED, FEWEST_SAMPLED
from firststrike.analysis.measures.evidence import SOUND
from firststrike.analysis.query.slicing import slicing
from firststrike.analysis.results import Internal
from firststrike.log.derived.judging import UsedOracle
from firststrike.log.dimension_values import one_of
from firststrike.model.annotations import Run
from firststrike.model.dimensions import Value
from firststrike.reports.words.plain_voice import PlainVoice

NO_PATH_LENGTH = (
    "A replay can't give path length or first strike: nobody knows what people would have typed next."
)
# The first that can be tested gives the verdict.
_DECIDING = ("exact_match", "accuracy")


@dataclass(frozen=True, kw_only=True)
class ReplayCounts:
    """What became of the inputs. `fixed` and `broken` go by ids, and the last two count changes in slots alone."""

    selected: int
    replayed: int
    failed: int
    fixed: int
    broken: int
    slots_fixed: int
    slots_broken: int


@dataclass(frozen=True, kw_only=True)
class AgainstLive:
    """The run beside one condition's live parser, on its inputs. Without enough labels there is no `verdict`."""

    condition: Value
    verdict: Literal["better", "worse", "undecided"] | None
    sentences: list[str]
    counts: ReplayCounts
    rows: list[ReplayRow]
    changes: Internal[pl.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Replay:
    """A run. Its own `rows` are over all its inputs, and have the live parser's figures only if there is just one."""

    name: str
    parser: str
    created: str
    oracle: UsedOracle
    counts: ReplayCounts
    rows: list[ReplayRow]
    conditions: list[AgainstLive]
    failures: Internal[pl.DataFrame]


def replays(analysis: Analysis) -> list[Replay]:
    """Every run, oldest first."""
    return [replay(analysis, run) for run in analysis.log.archive.runs()]


def replay(analysis: Analysis, run: Run) -> Replay:
    """Over the selected inputs that the run has a result for."""
    both = parses(analysis, run)
    names = slicing(analysis.log, "condition").present(both.live).to_list()
    conditions = [_against_live(analysis, both, run.name, condition) for condition in names]
    return Replay(
        name=run.name,
        parser=run.parser,
        created=run.created,
        oracle="accepted" if analysis.settings.oracle == "accepted" else "labels",
        counts=_counts(analysis.sample.interactions, both, changes(both)),
        rows=conditions[0].rows if len(conditions) == 1 else side_by_side(both, has_one_parser=False),
        conditions=conditions,
        failures=both.run.interactions["seq", "text", "error"].drop_nulls("error"),
    )


def _counts(selected: pl.DataFrame, both: Parses, changed: pl.DataFrame) -> ReplayCounts:
    return ReplayCounts(
        selected=len(selected),
        replayed=len(both.run.interactions),
        failed=both.run.interactions["error"].count(),
        fixed=len(changed.filter(is_fixed=True, is_of_slots=False)),
        broken=len(changed.filter(is_fixed=False, is_of_slots=False)),
        slots_fixed=len(changed.filter(is_fixed=True, is_of_slots=True)),
        slots_broken=len(changed.filter(is_fixed=False, is_of_slots=True)),
    )


def _against_live(analysis: Analysis, whole: Parses, run: str, condition: Value) -> AgainstLive:
    is_theirs = one_of(pl.col("condition"), [condition])
    both = whole.where(is_theirs)
    rows, changed = side_by_side(both, has_one_parser=True), changes(both)
    live = "the live parser" if condition is None else f"the live parser of {condition}"
    tested = (row.against_live for row in rows if row.metric in _DECIDING and row.against_live)
    deciding = next((row for row in tested if row.evidence in SOUND), None)
    verdict = (deciding.judgment or "undecided") if deciding else None
    counts = _counts(analysis.sample.interactions.filter(is_theirs), both, changed)
    if counts.failed == counts.replayed:
        verdict, sentences = "worse", [f"{run} failed on every input of {live}.", "Check how it is called."]
    elif verdict == "undecided" and changed.is_empty():
        sentences = [
            f"{run} is right and wrong on just the same inputs as {live}.",
            "This goes by those with a known right answer.",
        ]
    elif deciding:
        voice = PlainVoice(lambda side: run if side == "run" else "the live parser", "live")
        claim = "neither clearly better nor clearly worse" if verdict == "undecided" else f"clearly {verdict}"
        sentences = [f"{run} is {claim} than {live}.", voice.of_row(deciding)]
    else:
        sentences = [f"There is no telling yet how {run} does against {live}.", _what_is_needed(both)]
    return AgainstLive(
        condition=condition, verdict=verdict, sentences=sentences, counts=counts, rows=rows, changes=changed
    )


def _what_is_needed(both: Parses) -> str:
    rows = both.live.interactions
    if not rows["candidate_count"].count():
        return "The live parser's candidates were not logged, so there is nothing to set the run against."
    if both.live.settings.oracle == "accepted":
        return "The right answers are set to be what was accepted, and clicks only know what the live parser offered."
    return (
        "Clicks only know what the live parser offered, so they can't judge another. "
        f"A verdict takes {FEWEST_SAMPLED} labels drawn at random from the whole log, and these inputs have "
        f"{len(rows.filter(DRAWN_AND_JUDGED)):,}. You can add them without repeating the run."
    )

"""The methods of a paper, after its participants. A sentence stands only if it is true of the study."""

from collections.abc import Iterator

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import count
from firststrike.analysis.improve.labeling import labeling
from firststrike.analysis.measures.bases import TASKS, TIMED_TASKS
from firststrike.analysis.measures.correction import DRAWN_AND_JUDGED, FEWEST_SAMPLED
from firststrike.analysis.measures.evidence import OUTGROWN
from firststrike.analysis.people.assignment import of_this_design
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import ResultsTable
from firststrike.reports.paper.sections import Section, paragraphs
from firststrike.reports.words import wording
from firststrike.reports.words.wording import listing, plural

_SILENCE = {
    "reject": "An input with no logged outcome counted as rejected.",
    "accept": "An input with no logged outcome counted as accepted at rank 1, unless it got no candidates.",
    "unknown": "Negotiations holding an input with no logged outcome were left out.",
}
_WHEN = {"start": "at the start", "condition": "after the tasks of a condition", "end": "at the end"}
_MOST_NAMES = 8


def methods(canvas: Canvas, table: ResultsTable) -> list[Section]:
    """`table` has the figures that the paper gives."""
    analysis = canvas.analysis
    measures = paragraphs(
        _negotiations(analysis),
        [*_evidence(analysis, table), *_accuracy(analysis)],
        _measures(analysis),
        _scores(analysis),
    )
    return [
        Section("Design", paragraphs([*_design(canvas), *_assignment(analysis)])),
        Section("Procedure", paragraphs([*_tasks(analysis), *_questionnaires(analysis)])),
        Section("Measures", measures),
    ]


def limits(analysis: Analysis) -> Iterator[str]:
    """What keeps its results from being those of the whole, finished study."""
    query = analysis.query
    filters = []
    for name, values in query.where.items():
        allowed = ("none" if value is None else f"“{value}”" for value in values)
        filters.append(f"{wording.in_a_sentence(name)} {' or '.join(allowed)}")
    if span := [f"{word} {time}" for word, time in (("from", query.start), ("before", query.end)) if time]:
        filters.append(f"inputs {' and '.join(span)}")
    if filters:
        yield f"The selection was limited to {'; '.join(filters)}."
    watch, complete, planned = analysis.standing
    if watch.is_open:
        share = f"{complete:,} of {planned:,} planned participants had taken part in full" if planned else ""
        yield f"The results are interim: {share or 'the study was still open'}."


def _design(canvas: Canvas) -> Iterator[str]:
    """As the analyzed data show it."""
    sample, field = canvas.analysis.sample, canvas.slicing.field
    met = sample.interactions.select("participant", level=sample.values(canvas.slicing.values))
    levels = canvas.slicing.present(sample).drop_nulls().to_list()
    counts = met.drop_nulls().group_by("participant").agg(pl.col("level").n_unique())["level"]
    if len(levels) < 2:
        return
    noun = "conditions" if field.name == "condition" else f"values of {wording.in_a_sentence(field.name)}"
    names = f" ({listing([f'“{level}”' for level in levels])})" if len(levels) <= _MOST_NAMES else ""
    yield f"There were {len(levels):,} {noun}{names}."
    if strays := met["level"].null_count():
        yield f"Of the inputs, {strays:,} had none."
    people, repeaters, complete = len(counts), int((counts > 1).sum()), int((counts == len(levels)).sum())
    if not people:
        return
    if not repeaters and field.name != "condition" and len(levels) <= _MOST_NAMES:
        sizes = met.drop_nulls().unique()["level"].to_list()
        yield f"They had {listing([f'{sizes.count(level):,}' for level in levels])} participants, in that order."
    every = "both" if len(levels) == 2 else "all of them"
    facts = _who_met(people, repeaters=repeaters, complete=complete, every=every)
    if field.name != "condition" or canvas.analysis.query.filter_pairs():
        # The study's own design may be another, so only what was analyzed is said.
        yield f"In the analyzed data, {facts}."
        return
    declared = canvas.settings.design
    is_within = declared.kind == "within" if declared else 2 * repeaters >= people
    if complete == people or (is_within and not repeaters):
        yield f"The design was within-subject{':' if repeaters else ', but'} {facts}."
    elif is_within:
        yield f"The design was within-subject, with {people - complete:,} incomplete: {facts}."
    else:
        yield f"The design was between-subject{', but' if repeaters else ':'} {facts}."


def _who_met(people: int, *, repeaters: int, complete: int, every: str) -> str:
    if complete == people:
        return f"each participant met {every}"
    if not repeaters:
        return "each participant met only one"
    some = f", and {repeaters - complete:,} more met several" if repeaters > complete else ""
    return f"{complete:,} of {people:,} participants met {every}{some}"


def _assignment(analysis: Analysis) -> Iterator[str]:
    design, log = analysis.settings.design, analysis.log
    enrolled = of_this_design(analysis.settings, log.annotations.enrollments)
    if not (design and enrolled):
        return
    if len(design.conditions) > 1:
        arm = "order of a Williams design" if design.kind == "within" else "condition"
        yield f"Each newcomer was assigned the least-filled {arm}, with ties broken at random."
        if design.kind == "within" and any(step.tasks for person in enrolled for step in person.steps):
            yield "Sets of tasks were rotated across the conditions."
    names = {person.participant for person in enrolled}
    if unassigned := len(set(analysis.sample.interactions["participant"].unique().drop_nulls()) - names):
        yield f"Of the analyzed participants, {unassigned:,} had not been assigned in this way."


def _tasks(analysis: Analysis) -> Iterator[str]:
    named = analysis.sample.interactions["task"]
    if tasks := named.drop_nulls().n_unique():
        others = f", except for {named.null_count():,} with no task" if named.null_count() else ""
        yield f"The inputs came from {plural(tasks, 'task')}{others}."
    if len(analysis.log.practice):
        yield "Practice tasks were not analyzed."


def _questionnaires(analysis: Analysis) -> Iterator[str]:
    """An imported survey doesn't tell when it was given."""
    answered = set(analysis.log.answers["questionnaire"].unique())
    asked = (form for form in analysis.settings.questionnaires if form.key in answered)
    when = {
        form.title or form.key: f" {_WHEN[form.when]}" if analysis.log.annotations.enrollments else ""
        for form in asked
    }
    if when:
        yield f"Participants answered {listing(f'“{title}”{time}' for title, time in when.items())}."


def _negotiations(analysis: Analysis) -> Iterator[str]:
    settings, frame = analysis.settings, analysis.sample.interactions
    if negotiations := count(analysis.sample).negotiations:
        yield (
            f"Following Fitzgerald (1994), inputs were grouped into {plural(negotiations, 'negotiation')}, "
            "each ending at an accept or a give-up or, where the app named no negotiation, at a change of "
            f"situation or task, or after {settings.idle_timeout_s:,g} s of inactivity."
        )
        is_counted = pl.col("negotiation_result").is_not_null() | (pl.col("silence") == "unknown")
        meanings = frame.select(pl.col("silence").filter(is_counted).drop_nulls().unique().sort())
        yield (
            "First strike is the share of negotiations whose first input was accepted, "
            "and path length is the mean number of inputs that it took to reach an accept."
        )
        yield from map(_SILENCE.__getitem__, meanings.to_series())
    if skipped := len(analysis.sample.skipped):
        yield f"Each assigned task that a participant skipped ({skipped:,} in all) counted as a give-up."
    if frame["redoes_task"].any():
        yield "An assigned task counted once, up to its first accept or give-up."


def _evidence(analysis: Analysis, table: ResultsTable) -> Iterator[str]:
    frame = analysis.sample.interactions
    if analysis.oracle != "accepted" and (known := labeling(analysis).labeled):
        yield f"Accuracy was judged against {_sources(analysis)}, available for {known:,} of the inputs."
    if (frame["by_clicks"] & frame["judged"]).any():
        yield (
            f"{'The other inputs were' if analysis.oracle == 'combined' else 'Accuracy was'} judged against the "
            "representation that the participant finally accepted, right or wrong, and every attempt of a "
            "negotiation with no accept counted as a miss."
        )
    if "sample" in table.evidence:
        yield (
            f"Of the labeled inputs, {len(frame.filter(DRAWN_AND_JUDGED)):,} were drawn at random. In each group "
            f"with {FEWEST_SAMPLED} or more of those, they corrected the other evidence by prediction-powered "
            "inference (Angelopoulos, Duchi and Zrnic, 2023), to estimate what labeling every input would give; "
            "the intervals allow for that sample."
        )
    if unusable := len(frame.filter(is_sampled=True, is_labeled=False)):
        yield f"Another {unusable:,} that were drawn were disputed or could not be judged, and were left out."
    if any(note.code == OUTGROWN for note in table.notes):
        yield "Some inputs came after the sample was drawn, and so had no chance of being in it."
    if "some_labels" in table.evidence:
        yield "Figures that take a known right answer are over those inputs alone, which were not a random sample."


def _accuracy(analysis: Analysis) -> Iterator[str]:
    settings, frame = analysis.settings, analysis.sample.interactions
    if frame["judged"].any():
        yield f"Top-n measures used n = {settings.top_n}, and F-scores β = {settings.f_beta:g}."
    if frame["slots_right"].count():
        how = "exactly" if settings.slot_match == "exact" else "ignoring case and spacing"
        yield (
            "An answer was wholly right if its calls paired off one to one with the right ones, and their slots "
            f"matched. Slots were also scored as (name, value) pairs. Values were matched {how}."
        )


def _measures(analysis: Analysis) -> Iterator[str]:
    settings, frame = analysis.settings, analysis.sample.interactions
    if frame.select(TASKS.rows.any()).item():
        yield "A task succeeded if its negotiation ended by accepting the right answer."
    if frame.select(TIMED_TASKS.rows.any()).item():
        yield "Time on task ran from when the goal was given to the accept, in negotiations that reached one."
    for custom in settings.measures:
        if frame[custom.metric].count():
            yield f"“{custom.label or custom.key}” is {wording.lowered(analysis.measures[custom.metric].definition)}"
    if frame["latency_ms"].count():
        yield f"The latency limit was {settings.latency_limit_ms:,g} ms."
    if frame["speed_rating"].count() or len(analysis.sample.ratings):
        yield (
            f"Participants rated speed (“{settings.speed_question}”) from 1 to {settings.speed_scale}, "
            f"and {settings.fast_enough_from} or more counted as fast enough."
        )


def _sources(analysis: Analysis) -> str:
    """Where the right answers came from."""
    frame, labels = analysis.sample.interactions, analysis.log.annotations.labels
    sources = {
        "labels": frame["id"].is_in(list(labels.standing)).any(),
        "the right answers that were logged with the inputs": frame["logged_oracle"].count(),
        "the tasks’ right answers": frame["task_oracle"].count(),
    }
    return listing([name for name, is_used in sources.items() if is_used])


def _scores(analysis: Analysis) -> Iterator[str]:
    responses = analysis.sample.answers.filter("counts")
    for form in analysis.settings.questionnaires:
        for place, score in enumerate(form.scores):
            scores = responses.filter(questionnaire=form.key)[score.metric]
            if not scores.count():
                continue
            definition = analysis.measures[score.metric].definition.removeprefix(
                "The mean over responses of "
            )
            yield f"“{score.label}” is {definition}"
            if scores.null_count():
                some = f"{scores.null_count():,} of its {len(scores):,} responses"
                yield f"We left {some} unscored, for an item that was missing or off the scale."
            checks = sum(item.expected is not None for item in form.items)
            if checks and not place:
                yield f"It also held {plural(checks, 'attention check')}, which did not enter the score."

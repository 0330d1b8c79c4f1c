"""The methods paragraph of a paper. Each sentence stands only if it is true of the study's settings and data."""

from collections.abc import Iterator, Sequence

import polars as pl

from firststrike import __version__
from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import Counts, Flow, Reason, flow, reasons
from firststrike.analysis.compare.pairs import ONE_ORDER
from firststrike.analysis.improve.labeling import labeling
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.bases import TASKS, TIMED_TASKS
from firststrike.analysis.measures.correction import DRAWN_AND_JUDGED, FEWEST_SAMPLED
from firststrike.analysis.measures.custom import questionnaire_measures
from firststrike.analysis.measures.definition import Quantile
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.measures.evidence import OUTGROWN
from firststrike.analysis.measures.in_groups import LOG_FLOORS
from firststrike.analysis.people.assignment import of_this_design
from firststrike.analysis.query.query import Query
from firststrike.log.anonymity import WITHHELD
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import ResultsTable
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, Finding
from firststrike.reports.words.wording import listing, plural

_SILENCE = {
    "reject": "An input with no logged outcome counted as rejected.",
    "accept": "An input with no logged outcome counted as accepted at rank 1, unless it got no candidates.",
    "unknown": "Negotiations holding an input with no logged outcome were left out.",
}
_MOST_NAMES, _MOST_ORDERS_NAMED = 8, 6


def methods(canvas: Canvas, *, table: ResultsTable, comparison: Comparison) -> str:
    """`table` has the figures that the paper gives, and `comparison` is the one over all slices."""
    analysis = canvas.analysis
    stages = flow(analysis)
    sentences = [
        *_who(analysis, stages),
        *_exclusions(analysis, stages),
        *_limits(analysis),
        *_design(canvas),
        *_assignment(analysis),
        *_tasks(analysis),
        *_negotiations(analysis, stages.analyzed.negotiations),
        *_evidence(analysis, table),
        *_measures(analysis),
        *_questionnaires(analysis),
        *_statistics(canvas, table=table, overall=comparison),
    ]
    return " ".join(" ".join(sentences).split())


def _who(analysis: Analysis, stages: Flow) -> Iterator[str]:
    if analysis.log.about.simulated:
        yield "The participants were simulated."
    analyzed = plural(stages.analyzed.interactions, "input")
    if stages.analyzed.participants:
        analyzed += f" from {plural(stages.analyzed.participants, 'participant')}"
        if nameless := analysis.sample.interactions["participant"].null_count():
            analyzed += f" and from unidentified users, who gave {nameless:,} of them,"
    yield f"We analyzed {analyzed} with firststrike {__version__}."


def _limits(analysis: Analysis) -> Iterator[str]:
    if limits := list(_filters(analysis.query)):
        yield f"The selection was limited to {'; '.join(limits)}."
    watch, complete, planned = analysis.standing
    if watch.is_open:
        share = f"{complete:,} of {planned:,} planned participants had taken part in full" if planned else ""
        yield f"The results are interim: {share or 'the study was still open'}."


def _filters(query: Query) -> Iterator[str]:
    for name, values in query.where.items():
        allowed = ("none" if value is None else f"“{value}”" for value in values)
        yield f"{wording.in_a_sentence(name)} {' or '.join(allowed)}"
    span = [f"{word} {time}" for word, time in (("from", query.start), ("before", query.end)) if time]
    if span:
        yield f"inputs {' and '.join(span)}"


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
    if not repeaters and len(levels) <= _MOST_NAMES:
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
        yield "The data of those who were incomplete were kept."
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
        yield (
            f"In the whole study, {plural(len(enrolled), 'person', 'people')} enrolled, and each newcomer "
            f"was assigned the least-filled {arm}, with ties broken at random."
        )
        if design.kind == "within" and any(step.tasks for person in enrolled for step in person.steps):
            yield "Sets of tasks were rotated across the conditions."
    names = {person.participant for person in enrolled}
    if silent := len(names - set(log.interactions["participant"].unique())):
        yield f"Of those who enrolled, {silent:,} gave no input{' beyond practice' if len(log.practice) else ''}."
    if unassigned := len(set(analysis.sample.interactions["participant"].unique().drop_nulls()) - names):
        yield f"Of the analyzed participants, {unassigned:,} had not been assigned in this way."


def _exclusions(analysis: Analysis, stages: Flow) -> Iterator[str]:
    if not (causes := reasons(analysis)):
        return
    total = _amounts(stages.excluded, responses=sum(cause.responses for cause in causes))
    if [cause.reason for cause in causes] == [WITHHELD]:
        yield f"Apart from these, we excluded {total}, for reasons that this anonymous report withholds."
    elif len(causes) == 1:
        yield f"Apart from these, we excluded {total}, for the reason “{causes[0].reason}”."
    else:
        each = "; ".join(
            f"{_amounts(cause, responses=cause.responses)} for “{cause.reason}”" for cause in causes
        )
        yield f"Apart from these, we excluded {total} in all: {each}."


def _amounts(excluded: Counts | Reason, *, responses: int) -> str:
    counts = {
        "participant": excluded.participants,
        "input": excluded.interactions,
        "survey response": responses,
    }
    return listing(plural(count, noun) for noun, count in counts.items() if count)


def _tasks(analysis: Analysis) -> Iterator[str]:
    named = analysis.sample.interactions["task"]
    if count := named.drop_nulls().n_unique():
        others = f", except for {named.null_count():,} with no task" if named.null_count() else ""
        yield f"The inputs came from {plural(count, 'task')}{others}."
    if len(analysis.log.practice):
        yield "Practice tasks were not analyzed."


def _negotiations(analysis: Analysis, negotiations: int) -> Iterator[str]:
    settings, frame = analysis.settings, analysis.sample.interactions
    if negotiations:
        yield (
            f"Following Fitzgerald (1994), inputs were grouped into {plural(negotiations, 'negotiation')}, "
            "each ending at an accept or a give-up or, where the app named no negotiation, at a change of "
            f"situation or task, or after {settings.idle_timeout_s:,g} s of inactivity."
        )
        is_counted = pl.col("negotiation_result").is_not_null() | (pl.col("silence") == "unknown")
        meanings = frame.select(pl.col("silence").filter(is_counted).drop_nulls().unique().sort())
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


def _measures(analysis: Analysis) -> Iterator[str]:
    settings, frame = analysis.settings, analysis.sample.interactions
    if frame["judged"].any():
        yield f"Top-n measures used n = {settings.top_n}, and F-scores β = {settings.f_beta:g}."
    if frame["slots_right"].count():
        how = "exactly" if settings.slot_match == "exact" else "ignoring case and spacing"
        yield (
            "An answer was wholly right if its calls paired off one to one with the right ones, and their slots "
            f"matched. Slots were also scored as (name, value) pairs. Values were matched {how}."
        )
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


def _questionnaires(analysis: Analysis) -> Iterator[str]:
    responses = analysis.sample.answers.filter("is_latest")
    described = {form.metric: form for form in analysis.settings.questionnaires}
    for measure in questionnaire_measures(analysis.settings):
        form = described[measure.key]
        scores = responses.filter(pl.col("questionnaire") == form.key)["score"]
        if not scores.count():
            continue
        yield f"The questionnaire score “{measure.label}” is {wording.lowered(measure.definition)}"
        if scores.null_count():
            some = f"{scores.null_count():,} of its {len(scores):,} responses"
            yield f"We left {some} unscored, for an item that was missing or off the scale."
        if checks := len(form.items) - len(form.scored):
            yield f"It also held {plural(checks, 'attention check')}, which did not enter the score."


def _statistics(canvas: Canvas, *, table: ResultsTable, overall: Comparison) -> Iterator[str]:
    analysis, sliced = canvas.analysis, canvas.comparison
    labels = {
        key: wording.lowered(analysis.measures[key].label_for(analysis.settings)) for key in overall.primary
    }
    if labels:
        yield f"The primary {'measure was' if len(labels) == 1 else 'measures were'} {listing(labels.values())}."
    if absent := [label for key, label in labels.items() if key not in table.keys]:
        yield f"The data gave no value of {listing(absent)}."
    if table.lines:
        yield from _intervals(analysis, [row for line in table.lines for row in line.cells])
    for cut in (canvas.slicing, canvas.within):
        if cut and cut.is_binned:
            yield f"The values of {wording.in_a_sentence(cut.field.name)} were put in bins of about equal size."
    if tested := [row for row in overall.named if row.verdict.is_tested]:
        yield from _tests(analysis, overall, tested)
        yield _corrections(overall)
    if any(test.verdict.is_tested for test in sliced.slice_tests):
        slices = wording.dimensions(sliced.by)
        yield (
            f"The comparisons were repeated within each level of {slices}, with Holm’s correction across those "
            f"levels too. Whether a difference depended on {slices} was tested with Hotelling’s T² on the "
            "jackknife covariance."
        )
    if any(effect.verdict.is_tested for effect in overall.order_effects):
        yield (
            "The effect of period was tested as the mean change from one period to the next within a condition, "
            "among those who met more than one, with no correction. Times were tested on the log scale."
        )
    orders = overall.orders if overall.order_effects else {}
    if 1 < len(orders) <= _MOST_ORDERS_NAMED:
        each = [
            f"{count:,} had {' then '.join(f'“{name}”' for name in order)}" for order, count in orders.items()
        ]
        yield f"Of those who met more than one condition, {'; '.join(each)}."
    if any(row.is_adjusted for row in overall.named):
        yield "Differences were adjusted for period by least squares, as in a crossover trial (Hills and Armitage, 1979)."
    if ONE_ORDER in overall.notes:
        yield "Everyone met the conditions in the same order, so condition and period are confounded."


def _intervals(analysis: Analysis, rows: Sequence[Row]) -> Iterator[str]:
    has_quantiles = any(isinstance(analysis.measures[row.metric], Quantile) for row in rows)
    clusters = caveats.cluster_noun(analysis.sample.interactions)
    if not analysis.sample.is_per_person:
        yield "Each figure pools the data of all who contributed to it."
    else:
        but = ", and in percentiles each weighs the same" if has_quantiles else ""
        yield f"Each figure is a mean over {clusters} of their own values{but}."
    measures = {analysis.measures[row.metric] for row in rows if row.low is not None}
    if not measures:
        return
    yield (
        f"The 95% confidence intervals use a delete-one jackknife over {clusters} and Student’s t, with fewer "
        "degrees of freedom where their amounts of data were uneven."
    )
    units = {measure.unit for measure in measures if not isinstance(measure, Quantile)}
    forms = {
        "Wilson’s interval on the effective sample size for shares": "share" in units,
        "a log scale with a correction for skew for mean attempts, ranks or times": units & set(LOG_FLOORS),
        "Woodruff’s method for percentiles": any(isinstance(measure, Quantile) for measure in measures),
    }
    if used := [form for form, is_used in forms.items() if is_used]:
        yield f"Their forms were: {'; '.join(used)}."
    if any(row.has_note(caveats.OVER_TASKS) for row in rows):
        yield (
            "Wherever a figure covered six or more tasks, its variance was also clustered by task (Cameron, Gelbach "
            "and Miller, 2011), so that it generalizes to other tasks too."
        )
    elif analysis.sample.interactions["task"].count():
        yield "The intervals of single figures treat the tasks as fixed."


def _tests(analysis: Analysis, comparison: Comparison, tested: Sequence[Finding]) -> Iterator[str]:
    levels = "Conditions"
    if comparison.factor != "condition":
        levels = f"The levels of {wording.in_a_sentence(comparison.factor)}"
    pairing = (
        "input (its text and situation)"
        if comparison.noun == "inputs"
        else comparison.noun.split()[0].removesuffix("s")
    )
    designs = {row.design for row in tested}
    how = f"paired by {pairing} where both sides had data, with at most Satterthwaite’s degrees of freedom where not"
    if designs == {"within"}:
        how = f"paired by {pairing}"
    elif designs == {"between"}:
        how = "for independent groups, with Satterthwaite’s degrees of freedom"
    yield (
        f"{levels} were compared with “{wording.name(comparison.baseline)}” by two-sided t tests on the jackknife "
        f"variance of the difference, {how}."
    )
    if comparison.over != "participants":
        yield "Tests that covered two or more tasks allowed for the tasks as a second source of variance."
    if comparison.interim:
        yield (
            "The p values and intervals of differences are anytime-valid, by the safe t-test (Grünwald, de Heide and "
            "Koolen, 2024), and so hold however often the data were looked at."
        )
    if any(isinstance(analysis.measures[row.metric], Quantile) for row in tested):
        yield "Percentiles were linearized for this by Woodruff’s method."
    kinds = {row.is_paired for row in tested if row.effect_size is not None}
    sizes = {
        True: "Cohen’s d_z, the difference over the SD of the paired differences",
        False: "Cohen’s d, the difference over the pooled SD of each one’s own value",
    }
    if kinds:
        yield f"The effect size is {', or else '.join(size for kind, size in sizes.items() if kind in kinds)}."


def _corrections(comparison: Comparison) -> str:
    across = "conditions" if comparison.factor == "condition" else "levels"
    has_several = len({row.condition for row in comparison.named if row.p is not None}) > 1
    primary = [row for row in comparison.named if row.p_primary is not None]
    if len(primary) > 1:
        others = f"corrected only across {across} within each measure" if has_several else "not corrected"
        return (
            f"Holm’s correction ran across the {len(primary)} tests of the primary measures; "
            f"the p values of other measures were {others}."
        )
    if has_several:
        return f"Holm’s correction ran across {across} within each measure, not across measures."
    return "The p values were not corrected for the number of measures."

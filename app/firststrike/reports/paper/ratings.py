"""What people said: how reliable the scales were, what they preferred, and how ratings go with what was measured."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.preference import preferences
from firststrike.analysis.people.answers import Tally, cronbachs_alpha
from firststrike.analysis.people.own_values import association, felt_against_waited
from firststrike.analysis.stats.correlation import Correlation
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import Line
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.paper import apa
from firststrike.reports.paper.sections import Prose, Section, Sentence, paragraphs
from firststrike.reports.words import wording
from firststrike.reports.words.wording import listing, plural


def reliability(analysis: Analysis, metric: str) -> Iterator[str]:
    """Nothing, unless the measure is a score of several items. A gap between conditions raises the α of all."""
    scores = (score for form in analysis.settings.questionnaires for score in form.scores)
    score, sample = next((score for score in scores if score.metric == metric), None), analysis.sample
    if score is None or (overall := cronbachs_alpha(sample, score, pl.lit(True))) is None:
        return
    conditions = sample.answers.filter(pl.col(metric).is_not_null())["condition"].unique().drop_nulls().sort()
    each = {name: cronbachs_alpha(sample, score, pl.col("condition") == name) for name in conditions}
    parts = [f"{apa.below_one(alpha)} with {name}" for name, alpha in each.items() if alpha is not None]
    alphas = apa.below_one(overall)
    if parts and 1 < len(each) <= apa.MOST_CONDITIONS_IN_WORDS:
        alphas = f"{listing(parts)} ({alphas} over all responses)"
    yield f"For its {len(score.items)} items, Cronbach’s α was {alphas}."


def closing_answers(answers: Sequence[Tally]) -> Section:
    """The preference, and the other answers that have no score."""
    chosen = [tally for tally in answers if tally.item.choices == "conditions"]
    others = [apa.of_tally(tally) for tally in answers if tally not in chosen]
    title = "Preference" if not others else "Preference and other answers" if chosen else "Other answers"
    return Section(title, paragraphs(*map(_preference, chosen), others))


def _preference(tally: Tally) -> Iterator[Sentence]:
    total = sum(tally.counts.values())
    if not total or len(tally.counts) < 2:
        return
    first, *rest = preferences(tally.counts)
    votes = listing(f"{each.people:,} chose {each.condition}" for each in (first, *rest))
    yield f"Asked “{tally.item.text or tally.item.key}”, of {plural(total, 'participant')}, {votes}."
    if tally.others:
        yield f"Another {tally.others:,} named no condition, and were left out."
    corrected = "Holm-adjusted " if len(rest) > 1 else ""
    for each in (first, *rest) if corrected else (first,):
        share = apa.estimate(each.people / total, *each.interval, "share")
        claim = f"The share for {each.condition} was {share}, against 1 in {len(tally.counts)} by chance"
        yield [f"{claim}, exact binomial {corrected}", *apa.p_is(each.p), "."]


def is_a_rating(line: Line) -> bool:
    """Whether people gave it, as against its being measured. A subscale is too."""
    return line.measure.unit == "rating" or line.measure.basis.population == "answers"


def associations(canvas: Canvas, lines: Sequence[Line], values: Mapping[str, pl.DataFrame]) -> Section:
    """Each rating among the `lines`, less subscales, against each of the others. `values` are people's own."""
    subscales = {score.metric for form in canvas.settings.questionnaires for score in form.scores[1:]}
    lines = [line for line in lines if line.measure.key in values.keys() - subscales]
    held = f"{wording.in_a_sentence(canvas.slicing.field.name)} held fixed"
    said: list[Prose] = []
    if felt := felt_against_waited(canvas.analysis.sample):
        said.append([*_claim("Input by input, the speed rating", "the log of wall time", felt), "."])
    rows = []
    for rating in filter(is_a_rating, lines):
        found = [
            (line, result)
            for line in lines
            if not is_a_rating(line)
            and (result := association(values[rating.measure.key], values[line.measure.key]))
        ]
        rows += [(rating.label, line.label, *apa.association_cells(result)) for line, result in found]
        if not found or (felt and rating.measure.key == "speed_rating"):
            continue
        # The pair that is put in words is not chosen by its size: speed goes with a wait, and the rest with the first.
        line, (overall, fixed) = max(
            found, key=lambda pair: pair[0].measure.unit == "ms" and rating.measure.unit == "rating"
        )
        also = [f"; with the {held} it was ", *apa.of_correlation(fixed)] if fixed else []
        said.append([*_claim(rating.label, wording.lowered(line.label), overall), *also, "."])
    caption = (
        "Correlations of participants’ own ratings with their own figures, with 95% confidence intervals."
    )
    headings = ("Rating", "Measure", "People", "r", "p", f"r, {held}", "Its p")
    width = len(headings) if canvas.is_split else 5
    table = TextTable(
        "correlations", caption, headings[:width], [row[:width] for row in rows], text_columns=3
    )
    return Section("Ratings and measured figures", paragraphs(said), [table])


def _claim(rating: str, measure: str, result: Correlation) -> Prose:
    where = "within" if result.is_within else "across"
    return [f"{rating} and {measure} had a correlation {where} people of ", *apa.of_correlation(result)]

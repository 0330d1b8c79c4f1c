"""How figures are written for people."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import Counts
from firststrike.analysis.compare.pairs import LevelDifference, SliceTest
from firststrike.analysis.compare.verdict import Effect
from firststrike.analysis.improve.scorecard import Score
from firststrike.analysis.measures.caveats import PER_PERSON, THREADS_AS_PEOPLE
from firststrike.analysis.measures.definition import Measure, Ratio
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.measures.evidence import Evidence
from firststrike.analysis.measures.in_groups import is_too_wide
from firststrike.model.dimensions import dimension, is_dimension, is_key
from firststrike.model.settings.study import Criterion
from firststrike.model.slots import ID, ONE_OF, Slots, as_list, in_words
from firststrike.model.times import zone

NOT_MEASURED = "–"
UNNAMED = "(none)"
TOO_FEW = "too few people to tell"
ORACLES = {"labels": "labels", "accepted": "what was accepted"}
EVIDENCE: dict[Evidence, str] = {
    "labels": "known right answers",
    "sample": "a random sample of labels",
    "some_labels": "only the inputs with a known right answer",
    "combined": "clicks and some known right answers",
    "accepted": "clicks alone",
}
VERDICTS = {
    "met": "met",
    "not_met": "not met",
    "too_few_data": "too few data to tell",
    "untested": "untested",
}
_COUNTING = {
    ("oracle", "auto"): "right answers: automatic",
    **{("oracle", key): f"right answers: {words}" for key, words in ORACLES.items()},
    ("weight", "participant"): "each person weighs the same",
    ("over", "participants"): "tasks held fixed",
    ("anonymous", "true"): "anonymous",
}
_DECIMALS = {"count": 0, "score": 3}


class Figures(NamedTuple):
    """A row's figures, as text."""

    value: str
    interval: str
    counts: str


def name(value: object) -> str:
    """A group's name; there is one for its absence too."""
    return UNNAMED if value is None else str(value)


def told_apart(values: Sequence[object], *, limit: int) -> list[str]:
    """Each on one line of at most `limit` characters. Names that differ give labels that differ."""
    names = [" ".join(name(value).split()) for value in values]
    labels = [_shortened(words, limit) for words in names]
    for label, count in Counter(labels).items():
        if count > 1:
            places = [place for place, other in enumerate(labels) if other == label]
            # They share both ends, so the part where they first differ is shown.
            start = max(_first_difference([names[place] for place in places]) - limit // 3, 0)
            for place in places:
                part = names[place][start:]
                labels[place] = ("…" if start else "") + (
                    part if len(part) < limit else f"{part[: limit - 2]}…"
                )
    counts = Counter(labels)
    return [f"{label} ({place})" if counts[label] > 1 else label for place, label in enumerate(labels, 1)]


def _first_difference(names: Sequence[str]) -> int:
    letters = enumerate(zip(*names, strict=False))
    return next((place for place, column in letters if len(set(column)) > 1), min(map(len, names)))


def _shortened(words: str, limit: int) -> str:
    """Long names often differ only at the end, so it is the middle that goes."""
    if len(words) <= limit:
        return words
    return f"{words[: (limit - 1) // 2]}…{words[-(limit // 2) :]}"


def lowered(label: str) -> str:
    """A label in the middle of a sentence. One such as "BLEU", "F-score" or "System Usability Scale" stays as it is."""
    is_a_name = label[1:2].isupper() or label[1:2] == "-" or re.search(r" [A-Z][a-z]", label)
    return label if is_a_name else label[:1].lower() + label[1:]


def in_a_sentence(dimension_name: str) -> str:
    """Such as "parser version". A key of the metadata stays as it was logged."""
    label = dimension(dimension_name).label
    return label if is_key(dimension_name) else label.lower()


def dimensions(names: Iterable[str]) -> str:
    """Such as "situation and parser version"."""
    return " and ".join(map(in_a_sentence, names))


def heading(dimension_name: str) -> str:
    """A key of the metadata may be called like another of a table's columns."""
    return dimension_name if is_key(dimension_name) else dimension(dimension_name).label


def level(factor: str, value: object) -> str:
    """A bare 2, or "true", would not say what it is a value of."""
    return name(value) if factor == "condition" else f"{in_a_sentence(factor)} {name(value)}"


def filter_chip(parameter: str, value: str) -> str:
    """One of a URL's filters, such as "language: de"."""
    if (parameter, value) in _COUNTING:
        return _COUNTING[parameter, value]
    if parameter == "top_n":
        return f"top {value}"
    if parameter == "without":
        return f"without: {in_a_sentence(value)}"
    return f"{in_a_sentence(parameter) if is_dimension(parameter) else parameter}: {value}"


def going_by(evidence: Evidence | None) -> str:
    """What follows a figure in a sentence, such as " (going by clicks alone)". Known right answers go without saying."""
    return "" if evidence in (None, "labels") else f" (going by {EVIDENCE[evidence]})"


def judged_by(evidence: Iterable[Evidence | None]) -> str:
    """A sentence on what some figures rest on. It is empty if none takes right answers."""
    kinds = [EVIDENCE[kind] for kind in dict.fromkeys(evidence) if kind]
    return f"Judged by {', or by '.join(kinds)}." if kinds else ""


def answer(ids: Iterable[str], slots: Slots | None) -> str:
    """A label's ids and slots, such as "set_alarm(time=7:00)"."""
    written = ", ".join(ids) or "none exists"
    if slots is None:
        return written
    # Several right answers each name their own id.
    names_its_ids = any(isinstance(each, dict) and ID in each for each in as_list(slots.get(ONE_OF)))
    return in_words(slots) if names_its_ids else f"{written}({in_words(slots)})"


def number(value: float | None, unit: str) -> str:
    """Rounded as suits the unit. Shares are percentages."""
    if value is None:
        return NOT_MEASURED
    if unit == "share":
        percent = value * 100
        # A near miss must not read as all or nothing.
        decimals = 2 if 0 < percent < 0.05 or 99.95 <= percent < 100 else 1
        return f"{percent:.{decimals}f}%"
    if unit == "points":
        return f"{value:.1f} points"
    if unit == "duration":
        return number(value / 1000, "seconds")
    if unit == "seconds":
        return f"{value:,.{2 if abs(value) < 1 else 1}f} s"
    if unit == "ms":
        return f"{value:,.{_decimals_of_a_wait(abs(value))}f} ms"
    if unit in ("amount", "number") and 0 < abs(value) < 1:
        # A cost may be a small part of a cent.
        return f"{value:.{min(2 - math.floor(math.log10(abs(value))), 12)}f}"
    return f"{value:,.{_DECIMALS.get(unit, 2)}f}"


def _decimals_of_a_wait(milliseconds: float) -> int:
    if milliseconds >= 100:
        return 0
    return 1 if milliseconds >= 1 else 2


def without_unit(written: str) -> str:
    """The bare number of "76.0%" or "120 ms"."""
    return written.removesuffix("%").partition(" ")[0]


def interval(low: float | None, high: float | None, unit: str) -> str:
    """Such as "76.0–87.0%"."""
    if low is None or high is None:
        return NOT_MEASURED
    return f"{without_unit(number(low, unit))}–{number(high, unit)}"


def counts(row: Row, unit: str) -> str:
    """What a value was worked out from, such as "322 of 391"."""
    if row.value is None:
        return NOT_MEASURED
    if row.evidence == "sample":
        return f"estimated from {row.sampled:,} labels"
    how = "from" if row.numerator is None else "mean of"
    if row.has_note(THREADS_AS_PEOPLE.code):
        return f"{how} {plural(row.denominator, 'person or other cluster', 'people or other clusters')}"
    if row.has_note(PER_PERSON.code):
        return f"{how} {plural(row.denominator, 'person', 'people')}"
    if unit == "attempts":
        return f"{row.numerator:,.0f} attempts for {plural(row.denominator, 'accept')}"
    if unit == "share":
        return f"{row.numerator:,.10g} of {row.denominator:,.10g}"
    return f"n = {row.denominator:,.0f}"


def basis(row: Row, measure: Measure) -> str:
    """As `counts`, saying what is counted: "322 of 391 negotiations"."""
    if row.has_note(PER_PERSON.code) or row.evidence == "sample":
        return counts(row, measure.unit)
    if isinstance(measure, Ratio) and measure.unit == "share" and measure.denominator is None:
        return f"{counts(row, measure.unit)} {measure.basis.noun}"
    return f"{row.size:,} {measure.basis.noun}"


def figures(row: Row, unit: str) -> Figures:
    """The value, its interval and its counts."""
    ends = TOO_FEW if row.is_too_wide else interval(row.low, row.high, unit)
    return Figures(number(row.value, unit), ends, counts(row, unit))


def per_person(row: Row, unit: str) -> Figures:
    """The mean of each person's own value, where a few people supply most of the data."""
    ends = interval(row.per_person_low, row.per_person_high, unit)
    ends = TOO_FEW if is_too_wide(unit, row.per_person, row.per_person_high) else ends
    return Figures(number(row.per_person, unit), ends, "mean of their own values")


def sizes(counts: Counts) -> str:
    """Such as "1 participant, 3 negotiations, 5 interactions"."""
    return ", ".join(plural(count, nouns.removesuffix("s")) for nouns, count in vars(counts).items())


def plural(count: float, one: str, many: str | None = None) -> str:
    """Such as "1 input" and "2 inputs"."""
    noun = one if count == 1 else many or f"{one}s"
    return f"{count:,.0f} {noun}"


def size(value: float, unit: str) -> str:
    """How large a difference is, either way. That of two shares is in percentage points."""
    return number(abs(value), unit).replace("%", " points")


def change(value: float, unit: str) -> str:
    """Such as "4.2 points higher"."""
    return f"{size(value, unit)} {'higher' if value > 0 else 'lower'}"


def signed(value: float | None, unit: str) -> str:
    """A difference, with its sign."""
    if value is None:
        return NOT_MEASURED
    if not re.search("[1-9]", size(value, unit)):
        value = 0  # What rounds to nothing has no minus sign.
    return f"{'−' if value < 0 else '+'}{size(value, unit).replace('points', 'pt')}"


def signed_interval(low: float | None, high: float | None, unit: str) -> str:
    """Such as "−2.0 to +5.1 pt"."""
    if low is None:
        return NOT_MEASURED
    return f"{without_unit(signed(low, unit))} to {signed(high, unit)}"


def p_value(p: float | None) -> str:
    """To three decimals. One just under 0.05 must not read as 0.05."""
    if p is None:
        return NOT_MEASURED
    if 0.0495 <= p < 0.05:
        return f"{math.floor(p * 10_000) / 10_000:.4f}"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float | None) -> str:
    """Such as "p < 0.001" or "p = 0.031"."""
    value = p_value(p)
    return f"p {value}" if value.startswith("<") else f"p = {value}"


def degrees(df: float) -> str:
    """Degrees of freedom, to one decimal unless they are whole."""
    return f"{round(df, 1):.12g}"


def t_test(row: LevelDifference) -> str:
    """Such as "t(23) = 4.10"."""
    if row.t is None or row.df is None:
        return NOT_MEASURED
    return f"t({degrees(row.df)}) = {row.t:.2f}".replace("-", "−")


def effect(row: LevelDifference) -> str:
    """Cohen's d, such as "0.82 [0.35, 1.28]"."""
    if row.effect_size is None:
        return NOT_MEASURED
    ends = "" if row.effect_size_low is None else f" [{row.effect_size_low:.2f}, {row.effect_size_high:.2f}]"
    return f"{row.effect_size:.2f}{ends}".replace("-", "−")


def design(row: LevelDifference) -> str:
    """Such as "Within, 2 incomplete". A reader would take "mixed" for a split-plot design."""
    if row.design != "mixed":
        return str(row.design).capitalize()
    if row.is_paired:
        return f"Within, {row.clusters - row.paired:,} incomplete"
    return f"Between, {row.paired:,} in both"


def f_test(test: SliceTest) -> str:
    """Such as "F(1, 22.4) = 6.10"."""
    if test.f is None or test.df2 is None:
        return NOT_MEASURED
    return f"F({test.df1}, {degrees(test.df2)}) = {test.f:.2f}"


def contrast(effect: Effect | None) -> tuple[str, str, str]:
    """The difference, its interval and its p, taken alone."""
    if effect is None:
        return NOT_MEASURED, NOT_MEASURED, NOT_MEASURED
    ends = signed_interval(effect.verdict.low, effect.verdict.high, effect.unit)
    return signed(effect.difference, effect.unit), ends, p_value(effect.verdict.p_alone)


def group(names: Mapping[str, object]) -> str:
    """Such as "condition: a, situation: billing"."""
    return ", ".join(f"{in_a_sentence(key)}: {name(value)}" for key, value in names.items()) or "Overall"


def in_a_slice(names: Mapping[str, object]) -> str:
    """Such as "language de and situation billing"."""
    return " and ".join(f"{in_a_sentence(key)} {name(value)}" for key, value in names.items())


def listing(items: Iterable[str], *, most: int | None = None) -> str:
    """Such as "a, b and c" or, with room for two at `most`, "a, b and 5 more"."""
    named = list(items)
    if most and len(named) > most:
        named[most:] = [f"{len(named) - most:,} more"]
    return " and ".join(filter(None, (", ".join(named[:-1]), *named[-1:])))


def criterion(wanted: Criterion | Score, analysis: Analysis) -> str:
    """Such as "First strike ≥ 80.0%"."""
    measure = analysis.measures[wanted.measure]
    sides = (("≥", wanted.at_least), ("≤", wanted.at_most))
    limits = " and ".join(
        f"{sign} {number(value, measure.unit)}" for sign, value in sides if value is not None
    )
    return f"{measure.label_for(analysis.settings)} {limits}"


def score_cells(score: Score, analysis: Analysis) -> tuple[str, str, str, str, str]:
    """Where, the criterion, the verdict, the value and its interval."""
    unit = analysis.measures[score.measure].unit
    value, ends = number(score.value, unit), figures(score.row, unit).interval if score.row else NOT_MEASURED
    return (
        group(score.group),
        criterion(score, analysis),
        VERDICTS[score.verdict] + going_by(score.evidence),
        value,
        ends,
    )


def local_time(instant: datetime | str | None, timezone: str) -> str:
    """To the second, in the study's zone."""
    if instant is None:
        return NOT_MEASURED
    if isinstance(instant, str):
        instant = datetime.fromisoformat(instant)
    return instant.astimezone(zone(timezone)).strftime("%Y-%m-%d %H:%M:%S")

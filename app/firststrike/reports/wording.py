"""How figures are written for people."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.caveats import PER_PERSON, THREADS_AS_PEOPLE
from firststrike.evaluation.comparison import Difference, SliceTest
from firststrike.evaluation.estimate import Row
from firststrike.evaluation.measure import Measure, Ratio
from firststrike.evaluation.scorecard import Score
from firststrike.evaluation.stats.differences import ALPHA
from firststrike.events.dimensions import dimension, is_dimension, is_key
from firststrike.events.slots import Slots, pairs_of
from firststrike.events.times import zone
from firststrike.settings import Criterion

NOT_MEASURED = "–"
UNNAMED = "(none)"
TOO_FEW = "too few people to tell"
ORACLES = {"labels": "labels", "accepted": "what was accepted"}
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


class ContrastFigures(NamedTuple):
    """A difference's figures, as text."""

    difference: str = NOT_MEASURED
    interval: str = NOT_MEASURED
    p: str = NOT_MEASURED
    p_holm: str = NOT_MEASURED


def name(value: object) -> str:
    """A group's name; there is one for its absence too."""
    return UNNAMED if value is None else str(value)


def shortened(words: str, limit: int) -> str:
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


def filter_chip(parameter: str, value: str) -> str:
    """One of a URL's filters, such as "language: de"."""
    if (parameter, value) in _COUNTING:
        return _COUNTING[parameter, value]
    if parameter == "top_n":
        return f"top {value}"
    if parameter == "without":
        return f"without: {in_a_sentence(value)}"
    return f"{in_a_sentence(parameter) if is_dimension(parameter) else parameter}: {value}"


def answer(ids: Iterable[str], slots: Slots | None) -> str:
    """A label's ids and slots, such as "set_alarm(time=7:00)"."""
    written = ", ".join(ids) or "none exists"
    if slots is None:
        return written
    return f"{written}({', '.join(f'{slot}={value}' for slot, value in pairs_of(slots))})"


def number(value: float | None, unit: str) -> str:
    """Rounded as suits the unit. Shares are percentages."""
    if value is None:
        return NOT_MEASURED
    if unit == "share":
        percent = value * 100
        # A near miss must not read as all or nothing.
        decimals = 2 if 0 < percent < 0.05 or 99.95 <= percent < 100 else 1
        return f"{percent:.{decimals}f}%"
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


def interval(low: float | None, high: float | None, unit: str) -> str:
    """Such as "76.0–87.0%"."""
    if low is None or high is None:
        return NOT_MEASURED
    return f"{number(low, unit).removesuffix('%').partition(' ')[0]}–{number(high, unit)}"


def counts(row: Row, unit: str) -> str:
    """What a value was worked out from, such as "322 of 391"."""
    if row.value is None:
        return NOT_MEASURED
    if row.has_note(THREADS_AS_PEOPLE.code):
        return f"mean of {plural(row.denominator, 'person or thread', 'people or threads')}"
    if row.has_note(PER_PERSON.code):
        return f"mean of {plural(row.denominator, 'person', 'people')}"
    if unit == "attempts":
        return f"{row.numerator:,.0f} attempts for {plural(row.denominator, 'accept')}"
    if unit == "share":
        return f"{row.numerator:,.10g} of {row.denominator:,.10g}"
    return f"n = {row.denominator:,.0f}"


def basis(row: Row, measure: Measure) -> str:
    """As `counts`, saying what is counted: "322 of 391 negotiations"."""
    if row.has_note(PER_PERSON.code):
        return counts(row, measure.unit)
    if isinstance(measure, Ratio) and measure.unit == "share" and measure.denominator is None:
        return f"{counts(row, measure.unit)} {measure.basis.noun}"
    return f"{row.size:,} {measure.basis.noun}"


def figures(row: Row, measure: Measure) -> Figures:
    """The value, its interval and its counts."""
    unit = measure.unit
    ends = TOO_FEW if row.is_too_wide else interval(row.low, row.high, unit)
    return Figures(number(row.value, unit), ends, counts(row, unit))


def per_person(row: Row, unit: str) -> str:
    """The mean of each person's own value, with its interval, where a few people supply most of the data."""
    return f"{number(row.per_person, unit)} ({interval(row.per_person_low, row.per_person_high, unit)})"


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
    return f"{'−' if value < 0 else '+'}{size(value, unit).replace('points', 'pt')}"


def signed_interval(low: float | None, high: float | None, unit: str) -> str:
    """Such as "−2.0 to +5.1 pt"."""
    if low is None:
        return NOT_MEASURED
    without_unit = signed(low, unit).partition(" ")[0]
    return f"{without_unit} to {signed(high, unit)}"


def p_value(p: float | None) -> str:
    """To three decimals. One just under 0.05 must not read as 0.05."""
    if p is None:
        return NOT_MEASURED
    if 0.0495 <= p < 0.05:
        return f"{math.floor(p * 10_000) / 10_000:.4f}"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float) -> str:
    """Such as "p < 0.001" or "p = 0.031"."""
    value = p_value(p)
    return f"p {value}" if value.startswith("<") else f"p = {value}"


def degrees(df: float) -> str:
    """Degrees of freedom, to one decimal unless they are whole."""
    return f"{round(df, 1):.12g}"


def t_test(row: Difference) -> str:
    """Such as "t(23) = 4.10"."""
    if row.t is None or row.df is None:
        return NOT_MEASURED
    return f"t({degrees(row.df)}) = {row.t:.2f}".replace("-", "−")


def effect(row: Difference) -> str:
    """Cohen's d, to two decimals."""
    return NOT_MEASURED if row.effect_size is None else f"{row.effect_size:.2f}".replace("-", "−")


def verdict(row: Difference) -> str:
    """What its corrected p says, in a word or two."""
    if row.t is None or row.deciding_p is None:
        return "can't be tested"
    return "clear" if row.deciding_p < ALPHA else "not settled"


def design(row: Difference) -> str:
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


def contrast(row: Difference | None, unit: str) -> ContrastFigures:
    """The difference, its interval, p, and Holm's p."""
    if row is None:
        return ContrastFigures()
    # Where nothing varies there is no t, and so no p to print.
    return ContrastFigures(
        difference=signed(row.difference, unit),
        interval=signed_interval(row.low, row.high, unit),
        p=p_value(None if row.t is None else row.p),
        p_holm=p_value(None if row.t is None else row.p_holm),
    )


def group(names: Mapping[str, object]) -> str:
    """Such as "condition: a, situation: billing"."""
    return ", ".join(f"{in_a_sentence(key)}: {name(value)}" for key, value in names.items()) or "Overall"


def in_a_slice(names: Mapping[str, object]) -> str:
    """Such as "language de and situation billing"."""
    return " and ".join(f"{in_a_sentence(key)} {name(value)}" for key, value in names.items())


def listing(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def criterion(wanted: Criterion | Score, analysis: Analysis) -> str:
    """Such as "First strike ≥ 80.0%"."""
    measure = analysis.measures[wanted.measure]
    sides = (("≥", wanted.at_least), ("≤", wanted.at_most))
    limits = " and ".join(
        f"{sign} {number(value, measure.unit)}" for sign, value in sides if value is not None
    )
    return f"{measure.label_for(analysis.settings)} {limits}"


def local_time(instant: datetime | str | None, timezone: str) -> str:
    """To the second, in the study's zone."""
    if instant is None:
        return NOT_MEASURED
    if isinstance(instant, str):
        instant = datetime.fromisoformat(instant)
    return instant.astimezone(zone(timezone)).strftime("%Y-%m-%d %H:%M:%S")

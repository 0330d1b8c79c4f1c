"""How figures are written for people."""

from firststrike.evaluation.caveats import PER_PARTICIPANT
from firststrike.evaluation.comparison import Comparison
from firststrike.evaluation.estimate import Row
from firststrike.evaluation.measures import BY_KEY, Measure, Ratio
from firststrike.settings import Criterion, Settings

NOT_MEASURED = "–"
UNNAMED = "(none)"


def name(value: object) -> str:
    return UNNAMED if value is None else str(value)


def number(value: float | None, unit: str) -> str:
    if value is None:
        return NOT_MEASURED
    if unit == "share":
        percent = value * 100
        # A near miss must not read as all or nothing.
        digits = 2 if 0 < percent < 0.05 or 99.95 <= percent < 100 else 1
        return f"{percent:.{digits}f}%"
    if unit == "ms":
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2}f} ms"
    if unit == "count":
        return f"{value:,.0f}"
    return f"{value:,.{3 if unit == 'score' else 2}f}"


def interval(low: float | None, high: float | None, unit: str) -> str:
    if low is None or high is None:
        return NOT_MEASURED
    return f"{number(low, unit).removesuffix('%').removesuffix(' ms')}–{number(high, unit)}"


def counts(row: Row, measure: Measure) -> str:
    """Such as "322 of 391"."""
    if row.value is None:
        return NOT_MEASURED
    if PER_PARTICIPANT in row.notes:
        return f"{row.denominator:,.0f} people’s"
    if measure.unit == "attempts":
        return f"{row.numerator:,.0f} in {row.denominator:,.0f}"
    if isinstance(measure, Ratio) and measure.unit == "share":
        return f"{row.numerator:,.10g} of {row.denominator:,.10g}"
    return f"n = {row.denominator:,.0f}"


def figures(row: Row, measure: Measure) -> tuple[str, str, str]:
    return number(row.value, measure.unit), interval(row.low, row.high, measure.unit), counts(row, measure)


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def signed(value: float | None, unit: str) -> str:
    """A difference. That of two shares is in percentage points."""
    if value is None:
        return NOT_MEASURED
    return f"{'−' if value < 0 else '+'}{number(abs(value), unit).replace('%', ' pt')}"


def signed_interval(low: float | None, high: float | None, unit: str) -> str:
    return NOT_MEASURED if low is None else f"{signed(low, unit).partition(' ')[0]} to {signed(high, unit)}"


def p_value(p: float | None) -> str:
    return NOT_MEASURED if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def contrast(row: Comparison | None, unit: str) -> tuple[str, str, str, str]:
    """The difference, its interval, p, and Holm's p."""
    if row is None:
        return (NOT_MEASURED,) * 4
    return (
        signed(row.difference, unit),
        signed_interval(row.low, row.high, unit),
        p_value(row.p),
        p_value(row.p_holm),
    )


VERDICTS = {
    "met": "met",
    "not_met": "not met",
    "too_few_data": "too few data to tell",
    "untested": "untested",
}


def group(names: dict[str, object]) -> str:
    return ", ".join(f"{key.replace('_', ' ')}: {name(value)}" for key, value in names.items()) or "Overall"


def criterion(wanted: Criterion, settings: Settings) -> str:
    measure = BY_KEY[wanted.measure]
    sides = (("≥", wanted.at_least), ("≤", wanted.at_most))
    limits = " and ".join(
        f"{sign} {number(value, measure.unit)}" for sign, value in sides if value is not None
    )
    return f"{measure.label_for(settings)} {limits}"

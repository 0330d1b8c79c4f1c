"""Verdicts and figures in the form that the APA's Publication Manual gives them. Pages use `plain_voice.py`."""

from collections.abc import Sequence
from typing import NamedTuple

from firststrike.analysis.compare.pairs import LevelDifference, SliceTest
from firststrike.analysis.compare.verdict import Effect, Verdict
from firststrike.analysis.measures.caveats import UNEVEN
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.measures.in_groups import is_too_wide
from firststrike.reports.document.latex import latex_text
from firststrike.reports.document.results_table import Line
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Columns, Comparison


class Symbol(NamedTuple):
    """A statistic's letter, which is set in italics."""

    letter: str
    subscript: str = ""

    def __str__(self) -> str:
        return f"{self.letter}_{self.subscript}" if self.subscript else self.letter


Prose = Sequence[str | Symbol]


def latex_prose(prose: Prose) -> str:
    """With its symbols as mathematics."""
    return "".join(f"${part}$" if isinstance(part, Symbol) else latex_text(part) for part in prose)


def _bare(value: float | None, unit: str = "") -> str:
    """A figure without its unit. What rounds to nothing has no sign."""
    written = wording.without_unit(wording.number(value, unit))
    return written.replace("-", "−" if written.strip("-0.") else "")


def _brackets(low: float | None, high: float | None, unit: str, *, lead: str = "") -> str:
    """Such as " [76.0, 87.0]", or nothing."""
    return "" if low is None or high is None else f"{lead} [{_bare(low, unit)}, {_bare(high, unit)}]"


def _interval(low: float | None, high: float | None, unit: str) -> str:
    return _brackets(low, high, unit, lead=", 95% CI")


def _p_value(p: float | None) -> str:
    """Such as ".031": a figure that can't pass 1 has no leading zero."""
    return "> .999" if p is not None and p >= 0.9995 else wording.p_value(p).replace("0.", ".")


def cell(row: Row | None, unit: str) -> str:
    """Such as "82.4% [76.0, 87.0]"."""
    if row is None:
        return wording.NOT_MEASURED
    return wording.number(row.value, unit) + (
        " [too few]" if row.is_too_wide else _brackets(row.low, row.high, unit)
    )


COLUMNS: Columns = {
    "Difference": lambda row: (
        wording.signed(row.difference, row.unit) + _brackets(row.verdict.low, row.verdict.high, row.unit)
    ),
    "t": lambda row: _bare(row.t),
    "df": lambda row: wording.NOT_MEASURED if row.df is None else wording.degrees(row.df),
    "p": lambda row: _p_value(row.verdict.p_alone),
    "Holm p": lambda row: _p_value(row.verdict.p),
    "Effect size": wording.effect,
}


def _p(p: float | None) -> Prose:
    value = _p_value(p)
    return [Symbol("p"), f" {value}" if value[0] in "<>" else f" = {value}"]


def _verdicts_p(verdict: Verdict) -> Prose:
    return ["anytime-valid " if verdict.is_interim else "", *_p(verdict.p_alone)]


def _t(effect: Effect) -> Prose:
    if effect.df is None:
        return ["sign test, ", *_verdicts_p(effect.verdict)]
    return [
        Symbol("t"),
        f"({wording.degrees(effect.df)}) = {_bare(effect.t)}, ",
        *_verdicts_p(effect.verdict),
    ]


def _amount(effect: Effect) -> str:
    size = wording.number(effect.difference, effect.unit).replace("-", "−").replace("%", " percentage points")
    return size + _interval(effect.verdict.low, effect.verdict.high, effect.unit)


def _estimate(row: Row, unit: str) -> str:
    if row.is_too_wide:
        return f"{wording.number(row.value, unit)}, from too few people for a useful interval"
    return wording.number(row.value, unit) + _interval(row.low, row.high, unit)


def of_value(line: Line, row: Row, *, where: str) -> Prose:
    """One measure by itself. `where` is nothing, or such as " with keywords"."""
    return [f"{line.label} was {_estimate(row, line.measure.unit)}{where}{wording.going_by(row.evidence)}."]


def of_uneven(line: Line, row: Row, *, where: str) -> Prose:
    """Nothing, unless a few people supply most of the row's data."""
    if not row.has_note(UNEVEN) or row.per_person is None:
        return []
    unit = line.measure.unit
    mean = wording.number(row.per_person, unit)
    if not is_too_wide(unit, row.per_person, row.per_person_high):
        mean += _interval(row.per_person_low, row.per_person_high, unit)
    return [
        f"Activity{where} was uneven, with an effective sample size of {row.effective_clusters:.1f} "
        f"of {row.clusters:,} participants; the mean of their own values was {mean}."
    ]


def of_difference(line: Line, row: LevelDifference, comparison: Comparison) -> Prose:
    """With the figures of both sides."""
    one, other = (
        f"{wording.level(comparison.factor, level)} ({_estimate(line.rows[level], row.unit)})"
        for level in (row.condition, comparison.baseline)
    )
    verdict, adjusted = row.verdict, "period-adjusted " if row.is_adjusted else ""
    gap = f"a {adjusted}difference of {_amount(row)}{wording.going_by(row.evidence)}"
    if not verdict.is_tested:
        cause = next((note.text for note in row.notes if note.code == "no_test"), "")
        cause = cause.removeprefix("No test: ").removesuffix(".") or "nothing varied"
        return [
            f"Between {one} and {other}, {wording.lowered(row.label)} had {gap}, which was not tested: {cause}."
        ]
    if verdict.is_clear:
        subject = (
            f"After adjustment for period, {wording.lowered(row.label)}" if row.is_adjusted else row.label
        )
        claim = f"{subject} was {verdict.direction} with {one} than with {other}"
    else:
        after = " after correction" if verdict.is_lost_to_correction else ""
        yet = " yet" if verdict.is_interim else ""
        claim = f"{row.label} did not{yet} differ significantly{after} between {one} and {other}"
    figures = [*_t(row)]
    if verdict.is_corrected:
        figures += [", Holm-adjusted ", *_p(verdict.p)]
    if row.effect_size is not None:
        figures += [", ", Symbol("d", "z" if row.is_paired else ""), f" = {_bare(row.effect_size)}"]
    if row.is_clear_only_on_these_tasks:
        fixed, level = row.on_these_tasks, wording.level(comparison.factor, row.condition)
        figures += [
            f". With the tasks held fixed it was {fixed.direction} with {level}, ",
            *_verdicts_p(fixed),
        ]
        figures += [", but they were too few or too varied to generalize from"]
    return [f"{claim}, {gap}, ", *figures, "."]


def of_slices(test: SliceTest, comparison: Comparison) -> Prose:
    """Nothing, if there was no test."""
    if not test.verdict.is_tested:
        return []
    one, other = (wording.level(comparison.factor, level) for level in (test.condition, comparison.baseline))
    depended = "depended" if test.verdict.is_clear else "did not depend significantly"
    adjusted = [", Holm-adjusted ", *_p(test.verdict.p)] if test.verdict.is_corrected else []
    claim = f"The difference between {one} and {other} {depended} on {wording.dimensions(comparison.by)}, "
    return [claim, Symbol("F"), f"{wording.f_test(test)[1:]}, ", *_verdicts_p(test.verdict), *adjusted, "."]


def of_order(effect: Effect) -> Prose:
    """Nothing, if there was no test."""
    if not effect.verdict.is_tested:
        return []
    significant = "a significant" if effect.verdict.is_clear else "no significant"
    claim = f"There was {significant} effect of period, with a change per period of {_amount(effect)}, "
    return [claim, *_t(effect), "."]

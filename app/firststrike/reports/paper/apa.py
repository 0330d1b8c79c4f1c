"""Verdicts and figures in the form that the APA's Publication Manual gives them. Pages use `plain_voice.py`."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from firststrike.analysis.compare.pairs import LevelDifference, SliceTest
from firststrike.analysis.compare.verdict import Effect, Verdict
from firststrike.analysis.measures.caveats import UNEVEN
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.people.answers import Tally
from firststrike.analysis.people.own_values import Association, Described
from firststrike.analysis.stats.correlation import Correlation
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import Line
from firststrike.reports.paper.sections import Prose, Symbol, joined
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Columns, Comparison

MOST_CONDITIONS_IN_WORDS = 4
# People's own values of one measure, by the name of each level.
Own = Mapping[Value, Described]


def _bare(value: float | None, unit: str = "") -> str:
    """A figure without its unit."""
    return _with_a_minus(wording.without_unit(wording.number(value, unit)))


def _with_a_minus(written: str) -> str:
    """What rounds to nothing has no sign."""
    return written.replace("-", "−" if wording.without_unit(written).strip("-0.") else "")


def _alike(unit: str, *values: float | None) -> str:
    """The unit in which to write them together. By itself, an amount under 1 would get more decimals than the rest."""
    is_any_large = any(abs(value or 0) >= 1 for value in values)
    return "" if unit in ("amount", "number") and is_any_large else unit


def _brackets(low: float | None, high: float | None, unit: str, *, lead: str = "") -> str:
    """Such as " [76.0, 87.0]", or nothing."""
    unit = _alike(unit, low, high)
    return "" if low is None or high is None else f"{lead} [{_bare(low, unit)}, {_bare(high, unit)}]"


def _interval(low: float | None, high: float | None, unit: str) -> str:
    return _brackets(low, high, unit, lead=", 95% CI")


def estimate(value: float | None, low: float | None, high: float | None, unit: str) -> str:
    """Such as "82.4%, 95% CI [76.0, 87.0]"."""
    return _with_a_minus(wording.number(value, _alike(unit, value, low, high))) + _interval(low, high, unit)


def below_one(value: float) -> str:
    """Such as "−.31": a figure that can't pass 1 has no leading zero."""
    return _bare(value).replace("0.", ".", abs(value) < 1)


def _p_value(p: float | None) -> str:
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
    "Holm p": lambda row: _p_value(row.verdict.p if row.verdict.rivals else None),
    "Effect size": wording.effect,
}


def p_is(p: float | None) -> Prose:
    """Such as "p = .031"."""
    value = _p_value(p)
    return [Symbol("p"), f" {value}" if value[0] in "<>" else f" = {value}"]


def _verdicts_p(verdict: Verdict) -> Prose:
    return ["anytime-valid " if verdict.is_interim else "", *p_is(verdict.p_alone)]


def _t(effect: Effect) -> Prose:
    if effect.df is None:
        return ["sign test, ", *_verdicts_p(effect.verdict)]
    return [
        Symbol("t"),
        f"({wording.degrees(effect.df)}) = {_bare(effect.t)}, ",
        *_verdicts_p(effect.verdict),
    ]


def _amount(effect: Effect) -> str:
    written = estimate(effect.difference, effect.verdict.low, effect.verdict.high, effect.unit)
    return written.replace("%", " percentage points", effect.unit == "share")


def _written(own: Described, unit: str) -> tuple[str, str]:
    """The mean, and the SD or else nothing."""
    sd = "" if own.sd is None else _bare(own.sd, _alike(unit, own.mean))
    return estimate(own.mean, None, None, unit), sd


def _mean_and_sd(own: Described, unit: str) -> Prose:
    mean, sd = _written(own, unit)
    figures = {"M": mean, "SD": sd, "n": f"{own.people:,}"}
    return joined(([Symbol(name), f" = {value}"] for name, value in figures.items() if value), ", ")


def own_cell(own: Described | None, unit: str) -> str:
    """Such as "82.4% (9.1)"."""
    if own is None:
        return wording.NOT_MEASURED
    mean, sd = _written(own, unit)
    return f"{mean} ({sd})" if sd else mean


def _figures(row: Row, own: Described | None, unit: str) -> Prose:
    """M and SD, after the figure that is tested if that is another."""
    if own is None:
        return [_estimate(row, unit)]
    value = wording.number(row.value, unit)
    return ["" if value == wording.number(own.mean, unit) else f"{value} overall; ", *_mean_and_sd(own, unit)]


def _estimate(row: Row, unit: str) -> str:
    if row.is_too_wide:
        return f"{wording.number(row.value, unit)}, from too few people for a useful interval"
    return estimate(row.value, row.low, row.high, unit)


def of_value(line: Line, row: Row, own: Described | None, *, where: str) -> Prose:
    """One measure by itself. `where` is nothing, or such as " with keywords"."""
    unit = line.measure.unit
    each: Prose = ["; per participant, ", *_mean_and_sd(own, unit)] if own and own.people > 1 else []
    return [f"{line.label} was {_estimate(row, unit)}{where}{wording.going_by(row.evidence)}", *each, "."]


def of_uneven(row: Row, *, where: str) -> str:
    """Nothing, unless a few people supply most of the row's data."""
    if not row.has_note(UNEVEN):
        return ""
    size = f"{row.effective_clusters:.1f} of {row.clusters:,} participants"
    return f"Activity{where} was uneven, with an effective sample size of {size}."


def cohens_d(row: LevelDifference) -> Symbol:
    """The symbol of its effect size."""
    return Symbol("d", "z" if row.is_paired else "")


def of_difference(line: Line, row: LevelDifference, own: Own, comparison: Comparison) -> Iterator[Prose]:
    """The claim with the figures of both sides, and then its test."""
    one, other = (
        [
            f"{wording.level(comparison.factor, level)} (",
            *_figures(line.rows[level], own.get(str(level)), row.unit),
            ")",
        ]
        for level in (row.condition, comparison.baseline)
    )
    verdict = row.verdict
    if verdict.is_clear:
        yield [f"{row.label} was {verdict.direction} with ", *one, " than with ", *other, "."]
    elif verdict.is_tested:
        after = " after correction" if verdict.is_lost_to_correction else ""
        yet = " yet" if verdict.is_interim else ""
        yield [f"{row.label} did not{yet} differ significantly{after} between ", *one, " and ", *other, "."]
    else:
        yield [f"{row.label} was measured with ", *one, " and with ", *other, "."]
    adjusted = "period-adjusted " if row.is_adjusted else ""
    gap = f"The {adjusted}difference was {_amount(row)}{wording.going_by(row.evidence)}"
    if not verdict.is_tested:
        cause = next((note.text for note in row.notes if note.code == "no_test"), "")
        yield [f"{gap}, which was not tested: {cause.removeprefix('No test: ') or 'nothing varied.'}"]
        return
    figures: list[Prose] = [[gap], _t(row)]
    if verdict.rivals:
        figures.append(["Holm-adjusted ", *p_is(verdict.p)])
    if row.effect_size is not None:
        ends = _interval(row.effect_size_low, row.effect_size_high, "")
        figures.append([cohens_d(row), f" = {_bare(row.effect_size)}{ends}"])
    yield [*joined(figures, ", "), "."]
    if row.is_clear_only_on_these_tasks:
        fixed, level = row.on_these_tasks, wording.level(comparison.factor, row.condition)
        claim = f"With the tasks held fixed it was {fixed.direction} with {level}, "
        yield [claim, *_verdicts_p(fixed), ", but they were too few or too varied to generalize from."]


def in_each_slice(rows: Sequence[LevelDifference]) -> str:
    """One measure's differences. Nothing if they are too many for a sentence."""
    each = [f"{_amount(row)} for {wording.in_a_slice(row.group)}" for row in rows]
    if not 0 < len(each) <= MOST_CONDITIONS_IN_WORDS or len({row.condition for row in rows}) > 1:
        return ""
    return f"Slice by slice, the difference was {'; '.join(each)}."


def of_slices(test: SliceTest, comparison: Comparison) -> Prose:
    """Nothing, if there was no test."""
    if not test.verdict.is_tested:
        return []
    one, other = (wording.level(comparison.factor, level) for level in (test.condition, comparison.baseline))
    depended = "depended" if test.verdict.is_clear else "did not depend significantly"
    adjusted = [", Holm-adjusted ", *p_is(test.verdict.p)] if test.verdict.is_corrected else []
    claim = f"The difference between {one} and {other} {depended} on {wording.dimensions(comparison.by)}, "
    return [claim, Symbol("F"), f"{wording.f_test(test)[1:]}, ", *_verdicts_p(test.verdict), *adjusted, "."]


def of_order(effects: Sequence[Effect]) -> Iterator[Prose]:
    """Each clear effect of period, and then the rest in one sentence."""
    unclear = [effect for effect in effects if effect.verdict.is_tested and not effect.verdict.is_clear]
    for effect in effects:
        if effect.verdict.is_clear:
            yield [
                f"{effect.label} changed from one period to the next by {_amount(effect)}, ",
                *_t(effect),
                ".",
            ]
    if unclear:
        labels = wording.listing(wording.lowered(effect.label) for effect in unclear).replace(" and ", " or ")
        least = min(unclear, key=lambda effect: effect.verdict.p_alone or 0).verdict
        smallest = "smallest " if len(unclear) > 1 else ""
        yield [f"Period had no significant effect on {labels} ({smallest}", *_verdicts_p(least), ")."]


def of_tally(tally: Tally) -> Prose:
    """The answers to one item that has no score."""
    item, numbers = tally.item, tally.numbers
    asked = f"Asked “{item.text or item.key}”" + (f" after {tally.condition}" if tally.condition else "")
    others = f"{tally.others:,} gave {'no usable number' if item.type == 'number' else 'other answers'}"
    if not numbers:
        given = [f"{count:,} answered “{value}”" for value, count in tally.counts.items() if count]
        return [f"{asked}, {wording.listing([*given, others] if tally.others else given)}."]
    own = Described(len(numbers), statistics.mean(numbers), statistics.stdev(numbers))
    claim = f"{asked}, they answered with numbers"
    # The ends of a range are two people's own answers, so only that of ages is given, as is usual.
    if item.key.lower() == "age":
        claim = f"Their ages ran from {min(numbers):,g} to {max(numbers):,g}"
    return [f"{claim} (", *_mean_and_sd(own, "number"), f"); {others}." if tally.others else ")."]


def _r(result: Correlation, lead: str = "") -> str:
    return f"{below_one(result.r)}{lead} [{below_one(result.low)}, {below_one(result.high)}]"


def of_correlation(result: Correlation) -> Prose:
    """Such as "r_rm(412) = −.61, 95% CI [−.67, −.55], p < .001"."""
    symbol = Symbol("r", "rm" if result.is_within else "s")
    return [symbol, f"({result.df}) = {_r(result, ', 95% CI')}, ", *p_is(result.p)]


def association_cells(association: Association) -> list[str]:
    """Whether it is within or across people, and then each r with its p."""
    cells = ["Within" if association.overall.is_within else "Across"]
    for result in association:
        cells += [_r(result), _p_value(result.p)] if result else [wording.NOT_MEASURED] * 2
    return cells

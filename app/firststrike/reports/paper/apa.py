"""Results as sentences, in the form that the APA's Publication Manual gives statistics."""

from dataclasses import dataclass

from firststrike.evaluation.caveats import UNEVEN
from firststrike.evaluation.comparison import Difference, SliceTest
from firststrike.evaluation.estimate import Row
from firststrike.evaluation.order import OrderEffect
from firststrike.evaluation.stats.differences import ALPHA
from firststrike.formats.writers.typeset import Prose, Symbol
from firststrike.reports import wording
from firststrike.reports.sentences import Sentences


def bare(value: float, unit: str) -> str:
    """A figure without its unit."""
    written = wording.number(value, unit).removesuffix("%").partition(" ")[0]
    return written.replace("-", "−" if written.strip("-0.") else "")


def brackets(low: float | None, high: float | None, unit: str) -> str:
    """Such as "[76.0, 87.0]", or nothing."""
    return "" if low is None or high is None else f"[{bare(low, unit)}, {bare(high, unit)}]"


def p_value(p: float | None) -> str:
    """Such as ".031": a figure that can't pass 1 has no leading zero."""
    return "> .999" if p is not None and p >= 0.9995 else wording.p_value(p).replace("0.", ".")


def _interval(low: float | None, high: float | None, unit: str) -> str:
    return "" if low is None else f", 95% CI {brackets(low, high, unit)}"


def _amount(value: float, unit: str) -> str:
    return wording.number(value, unit).replace("-", "−").replace("%", " percentage points")


def _p(p: float) -> Prose:
    value = p_value(p)
    return [Symbol("p"), f" {value}" if value[0] in "<>" else f" = {value}"]


def _t(found: Difference | OrderEffect) -> Prose:
    assert found.t is not None
    assert found.df is not None
    assert found.p is not None
    return [Symbol("t"), f"({wording.degrees(found.df)}) = {bare(found.t, 't')}, ", *_p(found.p)]


@dataclass(frozen=True)
class Apa:
    """Writes them for one comparison, whose plain sentences give the names."""

    names: Sentences

    def _unit(self, metric: str) -> str:
        return self.names.analysis.measures[metric].unit

    def _estimate(self, row: Row) -> str:
        unit = self._unit(row.metric)
        if row.is_too_wide:
            return f"{wording.number(row.value, unit)}, from too few people for a useful interval"
        return wording.number(row.value, unit) + _interval(row.low, row.high, unit)

    def of_value(self, row: Row, *, where: str = "") -> Prose:
        """One measure by itself."""
        place = f" with {where}" if where else ""
        return [f"{self.names.label(row.metric)} was {self._estimate(row)}{place}."]

    def of_uneven(self, row: Row, *, where: str = "") -> Prose:
        """Nothing, unless a few people supply most of the row's data."""
        if not row.has_note(UNEVEN) or row.per_person is None or row.effective_clusters is None:
            return []
        unit, place = self._unit(row.metric), f" with {where}" if where else ""
        own = wording.number(row.per_person, unit) + _interval(row.per_person_low, row.per_person_high, unit)
        return [
            f"Activity{place} was uneven, with an effective sample size of {row.effective_clusters:.1f} "
            f"of {row.clusters:,} participants; the mean of their own values was {own}."
        ]

    def of_difference(self, row: Difference, *, own: Row, base: Row, is_corrected: bool) -> Prose:
        """`own` and `base` are the two sides' figures."""
        assert row.difference is not None
        label, unit = self.names.label(row.metric), self._unit(row.metric)
        names = self.names.sides(row.condition)
        one, other = (
            f"{name} ({self._estimate(side)})" for name, side in zip(names, (own, base), strict=True)
        )
        gap = f"a difference of {_amount(row.difference, unit)}{_interval(row.low, row.high, unit)}"
        if row.t is None or row.p is None or row.deciding_p is None:
            cause = next((note.text for note in row.notes if note.code == "no_test"), "")
            cause = cause.removeprefix("No test: ").removesuffix(".") or "nothing varied"
            return [
                f"Between {one} and {other}, {wording.lowered(label)} had {gap}, which was not tested: {cause}."
            ]
        if row.deciding_p < ALPHA:
            verdict = (
                f"{label} was {'higher' if row.difference > 0 else 'lower'} with {one} than with {other}"
            )
        else:
            after = " after correction" if row.p < ALPHA else ""
            verdict = f"{label} did not differ significantly{after} between {one} and {other}"
        figures = [*_t(row)]
        if is_corrected:
            figures += [", Holm-adjusted ", *_p(row.deciding_p)]
        if row.effect_size is not None:
            figures += [", ", Symbol("d", "z" if row.is_paired else ""), f" = {bare(row.effect_size, 'd')}"]
        return [f"{verdict}, {gap}, ", *figures, "."]

    def of_slices(self, test: SliceTest) -> Prose:
        """Nothing, if there was no test."""
        if test.p is None or test.p_holm is None:
            return []
        one, other = self.names.sides(test.condition)
        verdict = "depended" if test.p_holm < ALPHA else "did not depend significantly"
        slices = " and ".join(map(wording.in_a_sentence, self.names.by))
        adjusted = [] if test.p_holm == test.p else [", Holm-adjusted ", *_p(test.p_holm)]
        claim = f"The difference between {one} and {other} {verdict} on {slices}, "
        return [claim, Symbol("F"), f"{wording.f_test(test)[1:]}, ", *_p(test.p), *adjusted, "."]

    def of_order(self, effect: OrderEffect) -> Prose:
        """Nothing, if there was no test."""
        if effect.t is None or effect.p is None or effect.difference is None:
            return []
        unit = self._unit(effect.metric)
        verdict = "a significant" if effect.p < ALPHA else "no significant"
        change = _amount(effect.difference, unit) + _interval(effect.low, effect.high, unit)
        return [
            f"There was {verdict} effect of period, with a change per period of {change}, ",
            *_t(effect),
            ".",
        ]

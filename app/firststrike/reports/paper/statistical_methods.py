"""The sentences of a paper's methods that say how its intervals and tests were worked out."""

from collections.abc import Iterator, Sequence

from firststrike import __version__
from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.pairs import ONE_ORDER
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.definition import Quantile
from firststrike.analysis.measures.in_groups import LOG_FLOORS
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import ResultsTable
from firststrike.reports.paper.sections import Section, Sentence, Symbol, paragraphs
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, Finding
from firststrike.reports.words.wording import listing

_MOST_ORDERS_NAMED = 6
_EXPLORING = (
    "Correlations are exploratory and uncorrected. Those within people are repeated-measures correlations (Bakdash "
    "and Marusich, 2017), and those across people are Spearman’s."
)


def statistics(canvas: Canvas, *, table: ResultsTable, overall: Comparison, is_exploring: bool) -> Section:
    """`table` has the figures that the paper gives, and `overall` is the comparison over all slices.

    `is_exploring` says that the paper has correlations.
    """
    said = paragraphs(
        [f"We analyzed the data with firststrike {__version__}.", *_intervals(canvas.analysis, table)],
        _comparisons(canvas, overall),
        [*_primary(canvas.analysis, table), *_corrections(overall), _EXPLORING if is_exploring else ""],
        _periods(overall),
    )
    return Section("Analysis", said)


def _primary(analysis: Analysis, table: ResultsTable) -> Iterator[str]:
    settings = analysis.settings
    labels = {key: wording.lowered(analysis.measures[key].label_for(settings)) for key in settings.primary}
    if labels:
        yield f"The primary {'measure was' if len(labels) == 1 else 'measures were'} {listing(labels.values())}."
    if absent := [label for key, label in labels.items() if key not in table.keys]:
        yield f"The data gave no value of {listing(absent)}."


def _comparisons(canvas: Canvas, overall: Comparison) -> Iterator[Sentence]:
    analysis, sliced = canvas.analysis, canvas.comparison
    for cut in (canvas.slicing, canvas.within):
        if cut and cut.is_binned:
            yield f"The values of {wording.in_a_sentence(cut.field.name)} were put in bins of about equal size."
    if tested := [row for row in overall.named if row.verdict.is_tested]:
        yield from _tests(analysis, overall, tested)
    if any(test.verdict.is_tested for test in sliced.slice_tests):
        slices = wording.dimensions(sliced.by)
        yield (
            f"The comparisons were repeated within each level of {slices}, with Holm’s correction across those "
            f"levels too. Whether a difference depended on {slices} was tested with Hotelling’s T² on the "
            "jackknife covariance."
        )


def _periods(overall: Comparison) -> Iterator[str]:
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


def _intervals(analysis: Analysis, table: ResultsTable) -> Iterator[Sentence]:
    if not (rows := [row for line in table.lines for row in line.cells]):
        return
    has_quantiles = any(isinstance(analysis.measures[row.metric], Quantile) for row in rows)
    clusters = caveats.cluster_noun(analysis.sample.interactions)
    if not analysis.sample.is_per_person:
        yield "Each overall figure, and each test, pools the data of all who contributed to it."
    else:
        but = ", and in percentiles each weighs the same" if has_quantiles else ""
        yield f"Each figure is a mean over {clusters} of their own values{but}."
    if analysis.sample.interactions["participant"].count():
        yield [Symbol("M"), " and ", Symbol("SD"), " are those of the participants’ own values."]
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


def _tests(analysis: Analysis, comparison: Comparison, tested: Sequence[Finding]) -> Iterator[Sentence]:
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
        yield "Percentiles were linearized by Woodruff’s method, and their effect sizes rest on the linearized values."
    kinds = {row.is_paired for row in tested if row.effect_size is not None}
    if True in kinds:
        yield [
            "Cohen’s ",
            Symbol("d", "z"),
            " is ",
            Symbol("t"),
            " over the root of the number of pairs.",
        ]
    if False in kinds:
        shrunk = ", shrunk as the tasks shrink t" if comparison.over != "participants" else ""
        yield [
            "Cohen’s ",
            Symbol("d"),
            f" is the difference over the pooled SD of people’s own values{shrunk}.",
        ]
    if kinds:
        yield f"Its interval is {'anytime-valid too' if comparison.interim else 'from the noncentral t distribution'}."


def _corrections(comparison: Comparison) -> Iterator[str]:
    across = "conditions" if comparison.factor == "condition" else "levels"
    has_several = len({row.condition for row in comparison.named if row.p is not None}) > 1
    primary = [row for row in comparison.named if row.p_primary is not None]
    if len(primary) > 1:
        others = f"corrected only across {across} within each measure" if has_several else "not corrected"
        yield (
            f"Holm’s correction ran across the {len(primary)} tests of the primary measures; "
            f"the p values of other measures were {others}."
        )
    elif has_several:
        yield f"Holm’s correction ran across {across} within each measure, not across measures."
    elif any(row.verdict.is_tested for row in comparison.named):
        yield "The p values were not corrected for the number of measures."

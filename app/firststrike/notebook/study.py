"""The object that a notebook works with."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import count
from firststrike.analysis.compare.pilot import Kind
from firststrike.analysis.compare.verdict import ALPHA
from firststrike.analysis.dimension_list import dimension_list
from firststrike.analysis.query.query import Query, read_dimensions
from firststrike.analysis.stats.effect_sizes import POWER
from firststrike.errors import BadInput, quoted, unknown
from firststrike.lazy import cached_property
from firststrike.log.study_log import Log
from firststrike.model.dimensions import as_text
from firststrike.notebook import tables
from firststrike.notebook.narrowing import listed, narrowed
from firststrike.notebook.own_measure import Values, own_estimate
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.figure import figure, text
from firststrike.reports.charts.plots import measure_chart
from firststrike.reports.document.templating import templates
from firststrike.reports.document.text_table import TextTable, for_a_terminal
from firststrike.reports.exports.people import ANSWERS, PARTICIPANTS
from firststrike.reports.exports.result_files import comparison_frame, report_frame
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import compare
from firststrike.reports.words.planning import SizePlan, plan
from firststrike.reports.words.summary import Summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Names = str | Sequence[str] | None
_ROOM_FOR_THE_TITLE = 70


class Study:
    """A study, or a filtered part of one. Get one from `analyze` or `open_study`. It never changes."""

    def __init__(self, log: Log, query: Query | None = None) -> None:
        self._log = log
        self._query = query or Query()
        self._analysis = Analysis(log, self._query)

    def where(self, filters: Mapping[str, Any] | None = None, /, **keywords: Any) -> "Study":
        """The same study, filtered. Negotiations are cut before any filter, so none is split.

        A dimension takes a value or a list, in which None stands for the events that lack it. `from_` and `to` take
        dates or times. `top_n`, `oracle`, `weight`, `over` and `anonymous` change how it is counted and shown.

            study.where(condition=["a", "b"], from_="2026-03-01", weight="participant")
        """
        if not isinstance(filters, Mapping | None):
            raise BadInput("bad_parameter", 'where takes keywords or a dict, such as where(condition="a").')
        given = {**(filters or {}), **keywords}
        study = Study(self._log, narrowed(self._log, self._query, given))
        if doubts := study._analysis.filter_doubts:
            warnings.warn(" ".join(doubts), stacklevel=2)
        return study

    def report(self, by: Names = None) -> pl.DataFrame:
        """Every measure with its 95% interval: a column for each dimension in `by`, and a row for each measure."""
        return report_frame(self._analysis, by=_names(by))

    def compare(self, baseline: Any = None, *, factor: str = "condition", by: Names = None) -> pl.DataFrame:
        """Each value of `factor` minus the baseline, which by default is the first, with intervals and p.

        With `by` it does so within each slice, and `slices_p` tests whether the difference depends on the slice.

            study.compare(factor="metadata.model", baseline="small", by="metadata.language")
        """
        if isinstance(baseline, int | float):
            baseline = as_text(baseline)
        base = None if baseline is None else str(baseline)
        comparison = compare(self._analysis, factor=str(factor), baseline=base, by=_names(by))
        if not comparison.rows:
            warnings.warn(f"There is nothing to compare: it takes two values of {factor}.", stacklevel=2)
        return comparison_frame(comparison)

    def plan(
        self,
        measure: str | None = None,
        difference: float | None = None,
        *,
        effect_size: float | None = None,
        power: float = POWER,
        alpha: float = ALPHA,
        design: Kind | None = None,
    ) -> SizePlan:
        """How many people it takes to find a difference between two conditions.

        It goes by this study's spread or, with no pilot, by an assumed Cohen's d (d_z within subjects).

            study.plan("first_strike", 0.08).participants
            analyze([]).plan(effect_size=0.5, design="within").participants
        """
        return plan(
            self._analysis,
            measure=measure,
            difference=difference,
            effect_size=effect_size,
            power=power,
            alpha=alpha,
            design=design,
        )

    def estimate(
        self,
        numerator: Values,
        denominator: Values | None = None,
        by: Values | Sequence[Values] | None = None,
        *,
        table: Literal["interactions", "negotiations"] = "interactions",
    ) -> pl.DataFrame:
        """Σ numerator / Σ denominator, with a 95% interval that is clustered by participant, as `report` gives it.

        With no denominator it is the mean, or the share of rows where a condition holds. Rows with no value are
        left out. All three are evaluated on the frame that `table` names, so `by` may be any of its columns.

            study.estimate(pl.col("text").str.len_chars() > 20, by="condition")
        """
        if table not in ("interactions", "negotiations"):
            raise BadInput(
                "bad_parameter", f"table must be interactions or negotiations, not {quoted(table)}."
            )
        rows = getattr(self, table)
        if isinstance(numerator, str) and numerator not in rows and numerator in self.negotiations:
            raise BadInput(
                "bad_expression", f'{numerator} is a column of negotiations. Pass table="negotiations".'
            )
        groups = [] if by is None else listed(by)
        return own_estimate(
            self._analysis, rows, numerator, pl.lit(1) if denominator is None else denominator, groups
        )

    def chart(self, measure: str, by: Names = None) -> "Figure":
        """One measure with its intervals, as a Plotly figure. A second dimension in `by` gives the colors."""
        # Imported here, since it takes a second.
        from plotly.graph_objects import Figure

        known = self._analysis.measures
        if str(measure) not in known:
            raise BadInput("bad_parameter", unknown(str(measure), "a measure", known))
        canvas = Canvas(self._analysis)
        drawn = measure_chart(canvas, known[measure], by=_names(by))
        caption = drawn.caption if drawn.plot.points else f"Not measured. {known[measure].basis.needs}"
        subtitle = " ".join([caption, *map(str, self._analysis.notes), "; ".join(self._asked())])
        words = {"text": text(drawn.title), "subtitle": {"text": text(subtitle, len(subtitle))}}
        plain = figure(drawn, canvas.palette)
        return Figure(plain).update_layout(
            template="none",
            title=words | {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}},
            margin={"t": _ROOM_FOR_THE_TITLE + 20},
            height=plain["layout"]["height"] + _ROOM_FOR_THE_TITLE,
        )

    @cached_property
    def dimensions(self) -> pl.DataFrame:
        """What it can be grouped and filtered by, with how many values each has and how many interactions have none."""
        return pl.DataFrame(dimension_list(self._analysis))

    @cached_property
    def interactions(self) -> pl.DataFrame:
        """A row for each interaction, after feedback, with a column `metadata.KEY` for each key of the metadata."""
        return tables.interactions(self._analysis)

    @cached_property
    def negotiations(self) -> pl.DataFrame:
        """A row for each negotiation. Its names, time and metadata are those of its first attempt."""
        return tables.negotiations(self._analysis, self.interactions)

    @cached_property
    def participants(self) -> pl.DataFrame:
        """A row for each participant in each condition, with their own value of every measure."""
        return tables.whole(PARTICIPANTS, self._analysis)

    @cached_property
    def answers(self) -> pl.DataFrame:
        """A row for each answer to a questionnaire's item."""
        return tables.whole(ANSWERS, self._analysis)

    def _asked(self) -> list[str]:
        return [f"{name}: {value}" for name, value in self._analysis.query.pairs()]

    def _headline(self) -> tuple[TextTable, list[str]]:
        """The table of the headline measures, and its notes."""
        analysis, summary = self._analysis, Summary(Canvas(self._analysis))
        about = f"{analysis.log.about.title}: {wording.sizes(count(analysis.sample))}"
        table = summary.table.as_text(by=["condition"] if summary.is_split else [])
        notes = [*map(str, analysis.notes), *summary.table.footnotes()]
        return table._replace(caption="; ".join([about, *self._asked()])), notes

    def __repr__(self) -> str:
        table, notes = self._headline()
        return for_a_terminal(table) + "\n".join(f"* {note}" for note in notes)

    def _repr_html_(self) -> str:
        table, notes = self._headline()
        return templates.get_template("notebook.html").render(table=table, notes=notes)


def _names(by: Names) -> list[str]:
    return [] if by is None else read_dimensions(map(str, listed(by)))

"""What a page's charts and tables are drawn from: an analysis, what it is split by, and the slices' colors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.groups import MAX_GROUPS, Split
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.slicing import Slicing, slicing_to_draw
from firststrike.lazy import cached_property
from firststrike.model.dimensions import Value
from firststrike.model.settings.study import Settings
from firststrike.reports.document.results_table import SERIES, Measures, ResultsTable
from firststrike.reports.words.comparisons import Comparison, compare_slices
from firststrike.reports.words.wording import told_apart

SERIES_DRAWN = 12
_MOST_WITH_A_FIXED_COLOR = 1000
# Okabe and Ito's colorblind-safe set, with their yellow and black darkened and lightened to show on both themes.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#A89A12", "#7F8590")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "triangle-down", "pentagon", "cross")


class Palette:
    """Gives each name a place, and each place a color and a marker."""

    def __init__(self, names: Sequence[Value]) -> None:
        """`names` in order of first arrival, so that a new slice recolors no old one."""
        self._places = {name: place for place, name in enumerate(names)}

    def place(self, name: Value) -> int:
        """A name that is new takes the next place."""
        return self._places.setdefault(name, len(self._places))

    def color(self, name: Value) -> str:
        """As #RRGGBB."""
        return COLORS[self.place(name) % len(COLORS)]

    def symbol(self, name: Value) -> str:
        """Plotly's name for its marker."""
        return SYMBOLS[self.place(name) % len(SYMBOLS)]


@dataclass(frozen=True)
class Canvas:
    """`choices` are what the reader chose beyond the query, such as what to split by and the baseline."""

    analysis: Analysis
    choices: Mapping[str, str] = field(default_factory=dict)
    _short_names: dict[int, dict[Value, str]] = field(default_factory=dict, init=False)

    @property
    def settings(self) -> Settings:
        """Those in use."""
        return self.analysis.settings

    @cached_property
    def slicing(self) -> Slicing:
        """What gives each chart its series, and each table its columns."""
        return slicing_to_draw(self.analysis.log, self.choices.get("split") or "condition")

    @property
    def label(self) -> str:
        """What that is called, such as "Condition"."""
        return self.slicing.field.label

    @cached_property
    def split(self) -> Split:
        """Groups by it, under the name `SERIES`."""
        return self.slicing.split(SERIES)

    @cached_property
    def drawn(self) -> Sample:
        """The analysis's sample, less the slices that charts have no room for."""
        return self.analysis.sample.largest(self.slicing.values, SERIES_DRAWN)

    @cached_property
    def series(self) -> list[Value]:
        """The slices that are drawn, in order."""
        return self.slicing.present(self.drawn).to_list()

    @cached_property
    def series_count(self) -> int:
        """How many slices the filters select, drawn or not."""
        return self.analysis.sample.values(self.slicing.values).n_unique()

    @property
    def is_split(self) -> bool:
        """With several slices, each has its own figures."""
        return self.series_count > 1

    def rows(self, measures: Measures, sample: Sample) -> list[Row]:
        """The measures in each of the sample's slices, in the slices' order."""
        if not (self.is_split and measures):
            return estimate(sample, measures=measures)
        places = {level: place for place, level in enumerate(self.slicing.present(sample))}
        rows = estimate(sample, by=[self.split], measures=measures)
        return sorted(rows, key=lambda row: places.get(row.group[SERIES], len(places)))

    def table(self, measures: Measures, *, most: int = MAX_GROUPS) -> ResultsTable:
        """Of the measures that have a value, in the `most` largest slices."""
        sample = self.analysis.sample
        if self.series_count > most:
            sample = sample.largest(self.slicing.values, most)
        return ResultsTable.of(measures, self.rows(measures, sample), self.settings).measured()

    def short_name(self, level: Value, limit: int) -> str:
        """A slice's name in at most `limit` characters, and unlike those of the other slices."""
        if limit not in self._short_names:
            levels = self.slicing.order.head(_MOST_WITH_A_FIXED_COLOR).to_list()
            self._short_names[limit] = dict(zip(levels, told_apart(levels, limit=limit), strict=True))
        return self._short_names[limit].get(level) or told_apart([level], limit=limit)[0]

    @cached_property
    def palette(self) -> Palette:
        """The color of every slice in the study."""
        order = self.slicing.order
        return Palette(order.to_list() if len(order) <= _MOST_WITH_A_FIXED_COLOR else self.series)

    @cached_property
    def within(self) -> Slicing | None:
        """The slices to compare within, if others were chosen."""
        name = self.choices.get("by")
        return slicing_to_draw(self.analysis.log, name) if name and name != self.slicing.field.name else None

    @cached_property
    def baseline(self) -> str | None:
        """The one that was chosen, unless the filters or another split have left it out."""
        chosen = self.choices.get("baseline")
        spellings = self.analysis.log.spellings(self.slicing.field.name, chosen) if chosen else []
        present = (name for name in spellings if name in self.slicing.present(self.analysis.sample).cast(str))
        return next(present, None)

    @cached_property
    def comparison(self) -> Comparison:
        """Of the slices, against that baseline or else the usual one."""
        by = [self.within] if self.within else []
        return compare_slices(self.analysis, self.slicing, baseline=self.baseline, by=by)

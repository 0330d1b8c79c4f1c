"""What a page's charts and tables are drawn from: an analysis, what it is split by, and the slices' colors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.groups import Split
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.slicing import Slicing, slicing_to_draw
from firststrike.events.dimensions import Value
from firststrike.lazy import cached_property
from firststrike.reports.charts.names import told_apart
from firststrike.reports.charts.palette import Palette
from firststrike.reports.comparisons import Comparison, compare_slices
from firststrike.settings import Settings

SERIES_DRAWN = 12
# The name under which a row's group holds its slice.
SERIES = "series"
_MOST_WITH_A_FIXED_COLOR = 1000


@dataclass(frozen=True)
class Canvas:
    """`choices` are what the reader chose beyond the query, such as what to split by and the baseline."""

    analysis: Analysis
    choices: Mapping[str, str] = field(default_factory=dict)

    def changed(self, **changes: object) -> "Canvas":
        """The same choices through a changed query."""
        return Canvas(self.analysis.changed(**changes), self.choices)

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

    def short_name(self, level: Value, limit: int) -> str:
        """A slice's name in at most `limit` characters, and unlike those of the other slices."""
        if limit not in self._short_names:
            levels = self.slicing.order.head(_MOST_WITH_A_FIXED_COLOR).to_list()
            self._short_names[limit] = dict(zip(levels, told_apart(levels, limit=limit), strict=True))
        return self._short_names[limit].get(level) or told_apart([level], limit=limit)[0]

    @cached_property
    def _short_names(self) -> dict[int, dict[Value, str]]:
        return {}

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
        return chosen if chosen and chosen in self.slicing.present(self.analysis.sample).cast(str) else None

    @cached_property
    def comparison(self) -> Comparison:
        """Of the slices, against that baseline or else the usual one."""
        by = [self.within] if self.within else []
        return compare_slices(self.analysis, self.slicing, baseline=self.baseline, by=by)

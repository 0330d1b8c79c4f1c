"""What the filter bar offers: a menu for the few dimensions in use, and a list of all the others."""

from dataclasses import dataclass
from typing import NamedTuple

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.groups import sort_keys
from firststrike.evaluation.slicing import dimensions_of
from firststrike.events.dimensions import dimension
from firststrike.events.fields import Field
from firststrike.lazy import cached_property

_VALUES_LISTED = 200
_ALWAYS_SHOWN = ("condition", "situation", "participant")


class Menu(NamedTuple):
    """A filter's menu: the values listed, chosen ones first, and how many the study has in all."""

    field: Field
    values: list[str]
    chosen: list[str]
    total: int


@dataclass
class FilterBar:
    """`picked` is a dimension whose menu the reader has asked for."""

    analysis: Analysis
    picked: str | None

    @cached_property
    def dimensions(self) -> list[Field]:
        """Those that the study has values of."""
        return dimensions_of(self.analysis.log)

    @property
    def splits(self) -> list[Field]:
        """The same, but always with the condition first, since a page goes back to that."""
        return list(dict.fromkeys([dimension("condition"), *self.dimensions]))

    def menu(self, name: str) -> Menu:
        """What one filter offers."""
        known = self.analysis.log.values(name).drop_nulls().to_frame()
        listed = (
            known.lazy().sort(sort_keys(name), nulls_last=True).head(_VALUES_LISTED).collect()[name].cast(str)
        )
        chosen = [str(value) for value in self.analysis.query.where.get(name, ()) if value is not None]
        return Menu(dimension(name), list(dict.fromkeys([*chosen, *listed])), chosen, len(known))

    @cached_property
    def menus(self) -> list[Menu]:
        """Those that have anything to offer."""
        names = dict.fromkeys([*_ALWAYS_SHOWN, *self.analysis.query.where, *filter(None, [self.picked])])
        menus = map(self.menu, names)
        return [menu for menu in menus if menu.total > 1 or menu.chosen or menu.field.name == self.picked]

    @property
    def others(self) -> list[Field]:
        """The dimensions that have no menu now."""
        shown = {menu.field.name for menu in self.menus}
        return [field for field in self.dimensions if field.name not in shown]

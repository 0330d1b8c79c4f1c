"""How a reader gets around a study: the side bar, which follows a study's life, and the filter bar."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.groups import sort_keys
from firststrike.analysis.query.slicing import dimensions_of
from firststrike.lazy import cached_property
from firststrike.log.study_log import Log
from firststrike.model.dimensions import dimension
from firststrike.model.events.fields import Field
from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.chapters.chapter import Chapter
from firststrike.reports.charts.canvas import Canvas
from firststrike.web.http.access import Role

_VALUES_LISTED = 200
_ALWAYS_SHOWN = ("condition", "situation", "participant")
# Each entry, in order, with the heading that it stands under.
_ENTRIES = {
    "Overview": "",
    **dict.fromkeys(("Connect", "Design", "Settings"), "Set up"),
    **dict.fromkeys(("Participants", "Interactions", "Data health"), "Collect"),
    **dict.fromkeys(("Compare", "Measures"), "Results"),
    **dict.fromkeys(("Diagnose", "Label"), "Improve"),
    "Export": "Publish",
}


class Tab(NamedTuple):
    """A page, by its path under the study's.

    Attributes:
        entry: The entry of the side bar that it belongs to; by default, the one with its own title.
        role: Who may see it, as well as the owner.
        applies: Whether the study has anything for it to show. With None, it always has.
        is_live: Whether it redraws itself as events arrive.
    """

    path: str
    title: str
    entry: str = ""
    role: Role = Role.viewer
    applies: Callable[[Canvas], bool] | None = None
    can_split: bool = False
    is_live: bool = False


class SideBarEntry(NamedTuple):
    """A line of the side bar. It leads to its first page, and shows several as tabs."""

    title: str
    group: str
    tabs: list[Tab]


def path_of(chapter: Chapter) -> str:
    """The first chapter is the study's own page."""
    return "" if chapter is CHAPTERS[0] else chapter.slug


def _has_interactions(canvas: Canvas) -> bool:
    return not canvas.analysis.log.interactions.is_empty()


def _has_people(canvas: Canvas) -> bool:
    log = canvas.analysis.log
    return bool(log.settings.design or log.interactions["participant"].count() or len(log.answers))


def _can_exclude(canvas: Canvas) -> bool:
    return _has_interactions(canvas) or bool(canvas.analysis.log.annotations.exclusions)


def _can_label(canvas: Canvas) -> bool:
    log = canvas.analysis.log
    return bool(log.annotations.descriptions) or any(
        map(log.has_any, ("candidate_count", "accepted", "oracle"))
    )


def _has_labels(canvas: Canvas) -> bool:
    return bool(canvas.analysis.log.annotations.labels.every)


def _has_events(canvas: Canvas) -> bool:
    log = canvas.analysis.log
    return any(map(len, (log.interactions, log.ratings, log.answers, log.practice)))


_EVERY_PAGE = (
    Tab("connect", "Connect", role=Role.owner),
    Tab("import", "Import", "Connect", Role.owner),
    Tab("design", "Design", role=Role.owner),
    Tab("settings", "Settings", role=Role.owner),
    Tab("participants", "Participants", applies=_has_people, is_live=True),
    Tab("exclusions", "Exclusions", "Participants", applies=_can_exclude),
    Tab("interactions", "Interactions", applies=_has_interactions),
    Tab("health", "Data health", is_live=True),
    *(
        Tab(
            path_of(chapter),
            chapter.title,
            chapter.entry,
            applies=chapter.applies if path_of(chapter) else None,
            can_split=chapter.can_split,
            is_live=True,
        )
        for chapter in CHAPTERS
    ),
    Tab("label", "Label", role=Role.labeler, applies=_can_label),
    Tab("agreement", "Agreement", "Label", applies=_has_labels),
    Tab("export", "Export", applies=_has_events),
)
TABS = {tab.path: tab for tab in _EVERY_PAGE}


def paths_to_show(log: Log, split: str) -> list[str]:
    """Those of the pages that have something to show for the whole study."""
    canvas = Canvas(Analysis(log), {"split": split})
    return [tab.path for tab in _EVERY_PAGE if tab.applies is None or tab.applies(canvas)]


def side_bar(paths: Collection[str], role: Role) -> list[SideBarEntry]:
    """The entries that have any of these pages, among those that the role may see."""
    shown = [tab for tab in _EVERY_PAGE if tab.path in paths and role in (tab.role, Role.owner)]
    entries = []
    for title, group in _ENTRIES.items():
        if tabs := [tab for tab in shown if (tab.entry or tab.title) == title]:
            # An entry that is named after a page that is left out takes the name of its first other page.
            is_named_after_a_page = any(tab.title == title for tab in _EVERY_PAGE)
            entries.append(SideBarEntry(tabs[0].title if is_named_after_a_page else title, group, tabs))
    return entries


class Menu(NamedTuple):
    """A filter's menu: the values listed, chosen ones first, and how many the study has in all.

    None, for no value, is listed last, if any interaction has none.
    """

    field: Field
    values: list[str | None]
    chosen: list[str | None]
    total: int


@dataclass
class FilterBar:
    """A menu for the few dimensions in use, and a list of the others. `picked` is one that the reader asked for."""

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
        values = self.analysis.log.values(name)
        ordered = values.to_frame().lazy().sort(sort_keys(name), nulls_last=True)
        listed = ordered.drop_nulls().head(_VALUES_LISTED).collect()[name].cast(str)
        none = [None] if values.has_nulls() else []
        chosen = [None if value is None else str(value) for value in self.analysis.query.where.get(name, ())]
        return Menu(dimension(name), list(dict.fromkeys([*chosen, *listed, *none])), chosen, len(values))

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

"""The side bar, which follows a study's life. An entry with several pages shows them as tabs."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.chapters.chapter import Chapter
from firststrike.reports.charts.canvas import Canvas
from firststrike.web.http.access import Role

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


class Entry(NamedTuple):
    """A line of the side bar, which leads to the first of its tabs."""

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
    Tab(
        "agreement",
        "Agreement",
        "Label",
        applies=lambda canvas: bool(canvas.analysis.log.annotations.labels.every),
    ),
    Tab("export", "Export", applies=_has_events),
)
TABS = {tab.path: tab for tab in _EVERY_PAGE}


def paths_to_show(canvas: Canvas) -> list[str]:
    """Those of the pages that have something to show for the study."""
    return [tab.path for tab in _EVERY_PAGE if tab.applies is None or tab.applies(canvas)]


def side_bar(paths: Collection[str], *, roles: Collection[Role]) -> list[Entry]:
    """The entries that have any of these pages, among those that the roles may see."""
    shown = [tab for tab in _EVERY_PAGE if tab.path in paths and tab.role in roles]
    found = ((title, group, _of(title, shown)) for title, group in _ENTRIES.items())
    return [Entry(_title(title, tabs), group, tabs) for title, group, tabs in found if tabs]


def _of(entry: str, tabs: Iterable[Tab]) -> list[Tab]:
    return [tab for tab in tabs if (tab.entry or tab.title) == entry]


def _title(entry: str, tabs: list[Tab]) -> str:
    """An entry that is named after a page that is left out takes the name of its first other page."""
    is_named_after_a_page = any(tab.title == entry for tab in _EVERY_PAGE)
    return tabs[0].title if is_named_after_a_page else entry

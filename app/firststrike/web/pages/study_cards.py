"""Each study's figures for the list of studies, as far as that can be had quickly."""

import logging
from collections.abc import Sequence
from functools import partial

from markupsafe import Markup

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.flow import count
from firststrike.reports.attention import in_the_log, too_few
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.summary import Summary
from firststrike.reports.templating import templates
from firststrike.store.cache import Cache, Loaded
from firststrike.store.studies import StoredStudy

# The list must open at once, even beside a study that is too large to load.
_MOST_STUDIES, _MOST_EVENTS = 24, 300_000


def summaries(cache: Cache, newest_first: Sequence[StoredStudy]) -> dict[int, Markup]:
    """By the study's id. A study past the limits has one only if it is in memory, as it was when it was last read."""
    found, room = {}, _MOST_EVENTS
    for study in [study for study in newest_first if study.events][:_MOST_STUDIES]:
        try:
            loaded = cache.load(study) if study.events <= room else cache.held(study)
            if loaded:
                found[study.id] = Markup(loaded.page("card", partial(_card, loaded)).decode())
        except Exception:
            # One damaged study must not hide the way to the others, nor to its own Settings page.
            logging.getLogger(__name__).exception("The study %s can't be summed up.", study.slug)
        room -= study.events if study.events <= room else 0
    return found


def _card(loaded: Loaded) -> bytes:
    canvas = Canvas(Analysis(loaded.log))
    summary = Summary(canvas)
    card = templates.get_template("parts/study_card.html").render(
        canvas=canvas,
        summary=summary,
        counts=count(canvas.analysis.sample.interactions),
        concerns=[*in_the_log(loaded.log), *too_few(summary)],
    )
    return card.encode(errors="replace")

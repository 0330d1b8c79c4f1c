"""Does, soon after the start, the work that would otherwise keep the first reader waiting."""

import threading
from importlib import import_module

from firststrike.reports.templating import templates
from firststrike.web import assets

# By then the server answers, and has taken whatever events were waiting for it.
_DELAY_S = 2


def warm_up_soon() -> None:
    """In a thread that doesn't keep the process alive."""
    timer = threading.Timer(_DELAY_S, _warm_up)
    timer.daemon = True
    timer.start()


def _warm_up() -> None:
    assets.packed("plotly.js")
    import_module("scipy.special")
    for name in templates.list_templates():
        if name.startswith("parts/") or name in ("base.html", "study.html", "chapters/overview.html"):
            templates.get_template(name)

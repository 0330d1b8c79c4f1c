"""A paper's files, as text."""

from unittest.mock import patch

from firststrike.reports.charts.printed import Printed
from firststrike.reports.paper.document import Paper
from tests.support.logs import analysis_of


def texts_of(analysis, **options):
    """Without the figures, which take most of the time."""
    with patch("firststrike.reports.paper.document.printed", return_value=Printed(b"", b"", False)):
        files = Paper(analysis, **options).files()
    return {name: content.decode() for name, content in files.items()}


def texts(events, *, query=None, baseline="a", **settings):
    return texts_of(analysis_of(events, query, **settings), baseline=baseline)

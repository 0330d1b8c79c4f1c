import json

import pytest

from firststrike.importing.catalog import open_files
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.model.events.check import check_event
from firststrike.model.events.problems import Unreadable
from firststrike.model.settings.study import Settings


class Read:
    """Called with a file's content, it gives each event as it would be stored, or why its row is refused."""

    def __init__(self, folder):
        self.path = folder / "log"

    def __call__(self, content, **options):
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        (self.reading,) = open_files([Source(self.path, "log")], Options(**options))
        return [self._shown(sent) for sent in self.reading.events()]

    def _shown(self, sent):
        if isinstance(sent.event, Unreadable):
            return f"{sent.place}, {sent.event.problem.field}: {sent.event.problem.message}"
        stored = json.loads(check_event(sent.event, Settings(), "now")[0].body)
        return {
            name: value for name, value in stored.items() if name not in ("id", "type") and value != "now"
        }

    def said(self):
        """All that the last file's reading told the user."""
        return "\n".join(remark.in_words() for remark in self.reading.remarks)


@pytest.fixture
def read(tmp_path):
    return Read(tmp_path)

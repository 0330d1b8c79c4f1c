"""The Python API: the same `Analysis` that the server uses, with loading and charts added."""

from firststrike.errors import Refusal
from firststrike.notebook.opening import BadEvents, analyze, open_study
from firststrike.notebook.study import Study

__all__ = ["BadEvents", "Refusal", "Study", "analyze", "open_study"]

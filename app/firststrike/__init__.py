"""A self-hosted dashboard for user studies of embedded parsers.

In a notebook, start with `analyze` or `open_study`. In an app, use `firststrike.client`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firststrike.notebook import BadEvents, Refusal, Study, analyze, open_study

__version__ = "0.2.0"
__all__ = ["BadEvents", "Refusal", "Study", "analyze", "open_study"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that an app which only logs imports nothing but the standard library.
    if name in __all__:
        return getattr(import_module("firststrike.notebook"), name)
    raise AttributeError(f"module 'firststrike' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]

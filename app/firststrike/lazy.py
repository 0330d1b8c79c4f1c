"""A cached property that takes no lock.

On Python 3.11, each `functools.cached_property` has one lock for all instances. Two threads that read two such
properties in opposite orders then wait for each other for ever, even if they share no object.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached_property = functools.cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        """Two threads may both work the value out. Both then get the one that was ready first."""

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))

"""How much of the server a request may take: rate limits, and threads. Each process keeps its own.

Pages and downloads share a few threads. Ingest and the health check have their own, and never wait for those.
"""

import asyncio
import math
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from cachetools import LRUCache

from firststrike.errors import TooMany

Result = TypeVar("Result")
# More would finish no sooner, and would take Python's lock from ingest more of the time.
PAGE_THREADS = 8
_INGEST_THREADS = ThreadPoolExecutor(16, "ingest")
# Checking is all Python, so more threads would only make the one that commits wait longer for Python's lock.
_CHECKER = ThreadPoolExecutor(1, "checker")


async def ahead_of_pages(work: Callable[..., Result], *arguments: Any) -> Result:
    """Runs blocking work in a thread that no page can take."""
    return await asyncio.get_running_loop().run_in_executor(_INGEST_THREADS, work, *arguments)


async def in_turn(check: Callable[..., Result], *arguments: Any) -> Result:
    """Checks a request's events, after those of the requests before it."""
    return await asyncio.get_running_loop().run_in_executor(_CHECKER, check, *arguments)


class RateLimit:
    """Each caller has a minute's allowance, which refills steadily. With `per_minute` 0 there is no limit.

    A limit by fixed windows would keep a participant waiting for up to a minute, longer than our clients try.
    """

    def __init__(self, per_minute: int, what: str) -> None:
        self._words = f"{per_minute:,} {what} a minute"
        self._seconds_each = 60 / per_minute if per_minute else 0
        self._full_again_at: LRUCache[Hashable, float] = LRUCache(10_000)

    def check(self, who: Hashable) -> None:
        """Raises `TooMany` if their allowance is used up."""
        wait = math.ceil(self._full_again_at.get(who, 0) - time.monotonic() + self._seconds_each - 60)
        if wait > 0:
            raise TooMany(f"Over the limit of {self._words}. Try again in {wait} s.", wait)

    def spend(self, who: Hashable, amount: int) -> None:
        """May overdraw, so that a batch larger than the allowance still gets through in time."""
        start = max(self._full_again_at.get(who, 0), time.monotonic())
        self._full_again_at[who] = start + amount * self._seconds_each

    def admit(self, who: Hashable) -> None:
        """Spends one, or raises `TooMany`."""
        self.check(who)
        self.spend(who, 1)

"""Pages and downloads share a few threads. Ingest and the health check have their own, and never wait for those."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import anyio.to_thread

Result = TypeVar("Result")
# More would finish no sooner, and would take Python's lock from ingest more of the time.
PAGE_THREADS = 8
_OWN_THREADS = ThreadPoolExecutor(16, "ingest")
# Checking is all Python, so more threads would only make the one that commits wait longer for Python's lock.
_CHECKER = ThreadPoolExecutor(1, "checker")


def limit_page_threads() -> None:
    """Call it in the server's event loop."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = PAGE_THREADS


async def ahead_of_pages(work: Callable[..., Result], *arguments: Any) -> Result:
    """Runs blocking work in a thread that no page can take."""
    return await asyncio.get_running_loop().run_in_executor(_OWN_THREADS, work, *arguments)


async def in_turn(check: Callable[..., Result], *arguments: Any) -> Result:
    """Checks a request's events, after those of the requests before it."""
    return await asyncio.get_running_loop().run_in_executor(_CHECKER, check, *arguments)

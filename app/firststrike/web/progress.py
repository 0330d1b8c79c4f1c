"""How far this server's long imports and exports have got, for the pages that started them to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Job:
    """`total` is 0 if it isn't known. A title holds only our own words, since viewers see it too."""

    study: int
    title: str
    total: int
    done: int = 0

    def advance(self, count: int) -> None:
        """That much more is done."""
        self.done += count


class Jobs:
    """Those that are under way."""

    def __init__(self) -> None:
        self._running: list[Job] = []

    @contextmanager
    def running(self, study: int, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Gives a function that advances the job."""
        job = Job(study, title, total)
        self._running.append(job)
        try:
            yield job.advance
        finally:
            self._running.remove(job)

    def of(self, study: int) -> list[Job]:
        """The oldest first."""
        return [job for job in list(self._running) if job.study == study]

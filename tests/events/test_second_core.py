"""A second process must check events just as this one does."""

import subprocess

import pytest

from firststrike.errors import Unavailable
from firststrike.events.problems import Problem, Unreadable
from firststrike.events.second_core import check_beside, check_here
from firststrike.settings import Settings
from tests.support.logs import START, messy_log, said


def test_it_gives_the_same_batches_in_the_same_order():
    odd = [said(id="a", time=START, text="\ud800", colour="red"), said(speed_rating=9), 7]
    unreadable = [Unreadable("{", Problem("invalid_json", None, "Cut short.")), said(id="b", time=START)]
    chunks = list(enumerate([messy_log(1), odd, unreadable, messy_log(2)]))
    assert list(check_beside(chunks, Settings())) == list(check_here(chunks, Settings()))


def test_a_process_that_is_killed_is_named(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **more: started.append(start(*given, **more)) or started[0]
    )

    def chunks():
        yield 1, [said()]
        started[0].kill()
        yield from [(2, [said()])] * 2

    with pytest.raises(Unavailable, match="was stopped"):
        list(check_beside(chunks(), Settings()))

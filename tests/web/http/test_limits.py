"""Waits are by hand: at 30 a minute, one more is allowed every 2 s."""

from types import SimpleNamespace

import pytest

from firststrike.errors import TooMany
from firststrike.web.http import limits
from firststrike.web.http.limits import RateLimit


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=5.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(limits, "time", clock)
    return clock


def wait_of(limit, who):
    try:
        limit.admit(who)
    except TooMany as refusal:
        return refusal.retry_after
    return 0


def test_a_minutes_allowance_may_be_used_at_once_and_then_refills_steadily(clock):
    limit = RateLimit(30, "things")
    assert [wait_of(limit, "a") for _ in range(32)] == [0] * 30 + [2, 2]
    assert wait_of(limit, "b") == 0
    clock.now += 4
    assert [wait_of(limit, "a") for _ in range(3)] == [0, 0, 2]
    clock.now += 3600
    assert [wait_of(limit, "a") for _ in range(31)] == [0] * 30 + [2]


def test_an_overdraft_is_waited_out(clock):
    limit = RateLimit(30, "things")
    limit.spend("a", 90)
    assert wait_of(limit, "a") == 122


def test_zero_is_no_limit(clock):
    limit = RateLimit(0, "things")
    limit.spend("a", 10**9)
    assert wait_of(limit, "a") == 0

"""Many people read one study at once, while it grows."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from firststrike.lazy import cached_property
from tests.support.logs import messy_log, said

ROUNDS = 10
READ_AT_ONCE = ("", "/compare", "/speed", "/compare?weight=participant", "?anonymous=true", "/negotiation")


@pytest.mark.slow
def test_pages_drawn_side_by_side_all_answer_while_events_arrive(install):
    study = install.serve().new_study()
    study.post(messy_log(1, 300))

    def read(path):
        return study.http.get(study.page + path, timeout=60).status_code

    with ThreadPoolExecutor(len(READ_AT_ONCE)) as pool:
        for number in range(ROUNDS):
            statuses = pool.map(read, READ_AT_ONCE)
            study.post(said(f"p{number}", condition="x", outcome="accept", latency_ms=number))
            assert set(statuses) == {200}


def test_two_objects_work_out_the_same_property_at_once():
    both_are_inside = threading.Barrier(2, timeout=10)

    class Figure:
        @cached_property
        def value(self):
            return both_are_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda figure: figure.value, [Figure(), Figure()])) == [0, 1]


def test_threads_that_work_out_one_objects_property_at_once_get_the_same_value():
    both_are_inside = threading.Barrier(2, timeout=10)

    class Figure:
        @cached_property
        def value(self):
            return [both_are_inside.wait()]

    figure = Figure()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: figure.value, range(2))
    assert first is second is figure.value

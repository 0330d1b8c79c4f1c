import pytest

from tests.support.logs import said
from tests.support.pages import follow, page_of, words

KINDS = [
    {"outcome": "accept"},
    said(outcome="maybe"),
    said(latency_ms=-1),
    said(time="whenever"),
    said(speed_rating=99),
    said(type="unheard of"),
]


@pytest.fixture(scope="module")
def troubled(server):
    study = server.new_study()
    study.post([said(), *KINDS, *[said(accepted_rank=0)] * 30])
    return study


def causes(study, section):
    return page_of(study, "health").select(f"#{section} tbody tr")


def test_a_flood_of_one_fault_hides_no_other(troubled):
    counts = sorted(int(words(row.select_one(".num"))) for row in causes(troubled, "rejected"))
    assert counts == [1] * len(KINDS) + [30]


def test_the_cases_of_a_cause_are_paged(troubled):
    first = follow(troubled, causes(troubled, "rejected")[0].a)
    second = follow(troubled, first.select_one("a[rel=next]"))
    assert [len(page.select(".case")) for page in (first, second)] == [25, 5]


def test_a_post_with_a_wrong_key_leaves_a_count_but_nothing_of_itself(study):
    study.post(said(text="a secret"), 401, headers={"Authorization": "Bearer not-the-key"})
    assert [words(row.select_one(".num")) for row in causes(study, "turned-away")] == ["1"]
    assert not any(part in study.html("health") for part in ("a secret", "not-the-key"))

import json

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


def rejected(study):
    return sum(int(words(row.select_one(".num"))) for row in causes(study, "rejected"))


def to_mend(study, **params):
    return [json.loads(line) for line in study.html("health/rejected.jsonl", **params).splitlines()]


def dismiss(study, place, page=None):
    form = (page or page_of(study, "health")).select_one(f"{place} form")
    reply = study.http.post(form["action"], data={form.input["name"]: form.input["value"]})
    assert reply.status_code == 303


# An event that is rejected, and what mends it.
MENDED = [
    ({"id": 7, "text": "a", "latency_ms": -1}, {"latency_ms": 1}),
    ({"id": "i", "text": "a" * 40_000}, {"text": "a"}),
    ({"participant": "p", "text": "a", "latency_ms": -1, "outcome": "?"}, {"latency_ms": 1, "outcome": None}),
    ({"participant": "p", "text": "a", "time": "whenever"}, {"time": "2026-03-01"}),
    ({"participant": "p", "words": "a", "time": 1772357400}, {"text": "a", "time": "2026-03-01T09:30Z"}),
    ({"type": "rating", "participant": "p", "speed_rating": 99}, {"speed_rating": 4}),
    ({"type": "feedback", "interaction": "first", "accepted_rank": 0}, {"accepted_rank": 1}),
    ({"id": "first", "text": "another"}, {"id": "second"}),
]


@pytest.mark.parametrize(("event", "mend"), MENDED)
def test_a_rejected_event_leaves_health_and_overview_once_it_is_mended(study, event, mend):
    study.post(said(id="first"))
    study.post(event, 422)
    assert (rejected(study), "1 event was rejected" in study.html()) == (1, True)
    study.post(event | mend)
    assert (rejected(study), "was rejected" in study.html(), to_mend(study)) == (0, False, [])


def test_broken_json_leaves_once_it_is_mended(study):
    study.post('{"id": "i", "text": "a", "latency_ms": 1,}', 422)
    study.post({"id": "i", "text": "a"})
    assert rejected(study) == 0


def test_a_rejected_event_leaves_once_its_mended_download_is_imported(study):
    study.post({"participant": "p", "text": "a", "latency_ms": -1}, 422)
    mended = study.html("health/rejected.jsonl").replace("-1", "1")
    study.server.install.run("import", study.slug, study.server.install.write("mended.jsonl", mended))
    assert rejected(study) == 0


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ({"participant": "p", "text": "a", "latency_ms": -1}, {"participant": "q", "text": "a"}),
        ({"text": "a", "time": 1772357400, "latency_ms": -1}, {"text": "a", "time": 1772357401}),
        ({"participant": "p"}, {"participant": "p", "text": "a"}),
        ({"id": "first", "text": "a", "outcome": "reject"}, {"id": "first", "text": "a"}),
        (
            {"type": "feedback", "interaction": "first", "outcome": "?"},
            {"type": "feedback", "interaction": "first", "speed_rating": 3},
        ),
    ],
)
def test_another_event_mends_nothing(study, event, other):
    study.post({"id": "first", "text": "a"})
    study.post(event, 422)
    study.post(other)
    assert (rejected(study), to_mend(study)) == (1, [event])


def test_without_ids_one_event_stands_for_one_that_was_rejected(study):
    study.post([{"text": "a", "latency_ms": -1}] * 3, 422)
    study.post({"text": "a"})
    assert (rejected(study), len(to_mend(study, set_aside="true"))) == (2, 1)


def test_a_rejected_event_stays_downloadable_since_another_may_have_used_its_id(study):
    study.post({"id": "i", "input": "the only copy"}, 422)
    study.post({"id": "i", "text": "another"})
    assert (rejected(study), len(to_mend(study, set_aside="true"))) == (0, 1)


@pytest.mark.parametrize(
    ("fields", "route", "correction"),
    [
        ({"accepted": "z"}, "events", {"type": "feedback", "accepted": "x"}),
        ({"parse_ms": 9, "latency_ms": 5}, "events", {"type": "feedback", "painted_ms": 20}),
        ({"oracle_slots": "?"}, "labels", {"labeler": "ann", "oracle": ["x"], "oracle_slots": {"a": 1}}),
    ],
)
def test_a_warning_leaves_once_it_is_corrected(study, fields, route, correction):
    study.post([said(id=name, candidates=["x", "y"], **fields) for name in "ab"])
    counts = []
    for name in "ab":
        study.send(route, [correction | {"interaction": name}])
        counts.append([words(row.select_one(".num")) for row in causes(study, "warnings")])
    assert counts == [["1"], []]


def test_more_warnings_than_are_kept_leave_once_all_are_corrected(study):
    study.post([said(id=n, candidates=["x"], accepted="z") for n in range(100)])
    study.post([{"type": "feedback", "interaction": n, "accepted": "x"} for n in range(100)])
    assert causes(study, "warnings") == []


def test_a_trials_warning_shows(study):
    study.post(said("firststrike-trial", candidates=["x"], accepted="z"))
    assert len(causes(study, "warnings")) == 1


def test_a_rows_warning_leaves_once_a_mended_file_replaces_it(study):
    install = study.server.install
    rows = [{"text": text, "parse_ms": 1, "latency_ms": 5} for text in "abc"]
    install.run("import", study.slug, install.write("log.jsonl", [*rows, {"text": "d", "parse_error": "no"}]))
    assert len(causes(study, "warnings")) == 1
    install.run("import", study.slug, install.write("log.jsonl", [*rows, {"text": "d"}]), "--replace", "1")
    assert causes(study, "warnings") == []


def test_dismissing_a_cause_keeps_its_events_and_the_other_causes(study):
    study.post([said(latency_ms=-1), said(latency_ms=-1), said(speed_rating=99)], 422)
    dismiss(study, "#rejected")
    assert to_mend(study, set_aside="true") == [said(latency_ms=-1)] * 2
    assert (rejected(study), to_mend(study)) == (1, [said(speed_rating=99)])


def make_trouble(study):
    study.post(
        [
            said(latency_ms=-1),
            said(parse_error="no"),
            {"type": "feedback", "interaction": "never", "outcome": "reject"},
        ]
    )
    study.post(said(), 401, headers={"Authorization": "Bearer not-the-key"})


def sections_and_links(study):
    return len(page_of(study, "health").select("section")), len(
        page_of(study).select(".concerns a[href$=health]")
    )


def test_what_was_dismissed_leaves_overview_and_shows_when_it_happens_again(study):
    for _ in range(2):
        make_trouble(study)
        assert (sections_and_links(study), rejected(study)) == ((4, 4), 1)
        dismiss(study, ".actions")
        assert sections_and_links(study) == (0, 0)


def test_an_old_tab_dismisses_nothing_newer(study):
    make_trouble(study)
    old = page_of(study, "health")
    make_trouble(study)
    dismiss(study, ".actions", old)
    assert (sections_and_links(study), rejected(study)) == ((4, 4), 1)


@pytest.mark.parametrize("damaged", ["", "{", '{"what": "all"}', '{"what": "x", "time": "", "revision": 1}'])
def test_a_damaged_dismissal_is_refused(study, damaged):
    assert study.http.post(f"{study.page}/health/dismiss", data={"dismissal": damaged}).status_code == 422


def test_a_dismissed_event_is_not_in_the_anonymous_form_and_can_be_erased(study):
    study.post([said("ann"), said("ann", text="a secret", latency_ms=-1)])
    dismiss(study, "#rejected")
    assert to_mend(study, set_aside="true", anonymous="true") == []
    study.send("participants/ann", None, method="DELETE")
    assert to_mend(study, set_aside="true") == []


def test_it_says_why_there_are_more_events_than_interactions(study):
    feedback = {"type": "feedback", "interaction": "i", "outcome": "accept"}
    study.post([said(id="i"), said("q"), feedback, {"type": "rating", "participant": "p", "speed_rating": 3}])
    study.send("exclusions", {"participant": "q", "reason": "pilot"}, 201)
    assert words(page_of(study, "health").select_one("#stored-counts")) == (
        "The figures count 1 interaction. The rest: 1 piece of feedback, 1 overall rating, 1 excluded interaction."
    )


def test_an_erased_persons_problems_go_with_them(study):
    study.post(
        [
            said("zed", latency_ms=-1),
            said("zed", parse_error="crashed"),
            said("ann", speed_rating=9),
            said("ann"),
        ]
    )
    study.send("participants/zed", None, method="DELETE")
    assert (rejected(study), "crashed" in study.html("health") + study.html()) == (1, False)

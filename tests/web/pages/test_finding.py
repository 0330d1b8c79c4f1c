"""The overview's sentences on awkward studies. Figures are by hand."""

from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.words.attention import concerns
from firststrike.reports.words.summary import Summary
from tests.support.logs import analysis_of, said
from tests.support.pages import page_of, words


def arm(condition, hits, **more):
    """Twelve people make four attempts each. Person n succeeds in `hits[n % len(hits)]` of them."""
    return [
        said(
            f"{condition}-{n}",
            condition=condition,
            outcome="accept" if k < hits[n % len(hits)] else "give_up",
            **more,
        )
        for n in range(12)
        for k in range(4)
    ]


def finding(events):
    analysis = analysis_of(events)
    summary = Summary(Canvas(analysis))
    return " ".join([*summary.sentences, *(concern.text for concern in concerns(analysis.log, summary))])


def test_events_with_no_condition_are_no_side_of_the_finding():
    text = finding([*arm("old", [1, 2]), *arm("new", [3, 4]), said("stray", outcome="give_up")])
    assert text.startswith("First strike was 37.5% with old and 87.5% with new. That is a clear difference")
    assert "Some interactions have no condition" in text


def test_a_difference_that_has_no_test_is_named():
    assert "There was no test for c" in finding([*arm("a", [4]), *arm("b", [2, 3]), *arm("c", [0])[:4]])


def test_a_first_condition_that_lacks_the_measure_is_not_the_baseline():
    events = [said(None, condition="timed only", latency_ms=5), *arm("b", [0, 1]), *arm("c", [3, 4])]
    assert "c is likely" in finding(events)


def test_long_names_that_differ_in_the_middle_are_told_apart(study):
    study.post(
        [event for size in (8, 70) for event in arm(f"llama-3.1-instruct-{size}b-quantized-q4km", [1, 2])]
    )
    one, other = words(page_of(study).select_one(".difference span")).split(" minus ")
    assert ("70b" in one, "8b" in other) == (True, True)


def test_a_measure_that_repeats_another_is_no_second_win():
    events = [
        said(f"{condition}{n}", condition=condition, candidates=["x"], oracle=[right])
        for condition, rights in (("a", "xxxy"), ("b", "xyyy"))
        for n in range(12)
        for right in rights[n % 2 :]
    ]
    text = finding(events)
    assert "clear difference" in text
    assert "Of the other measures" not in text


def test_values_that_do_not_vary_are_given_no_range():
    text = finding([said(f"p{n}", latency_ms=100) for n in range(20)])
    assert "between 100 ms and 100 ms" not in text
    assert "hardly vary" in text


def test_the_rows_of_a_threshold_state_no_other_figure(study):
    offer = [{"id": "x", "score": 0.5}]
    study.post([said(f"p{n}", latency_ms=n, candidates=offer, oracle=["x"]) for n in range(20)])
    link = page_of(study, "diagnose").select("#threshold-accuracy table a")[-1]["href"]
    assert "that give" in study.http.get(link.replace("figure=none", "")).text
    assert "that give" not in study.http.get(link).text


def test_a_failure_among_events_with_no_condition_is_on_the_scorecard(server):
    study = server.new_study(
        criteria=[{"measure": "first_strike", "at_least": 0.5}], situations=["s1", "s2", "s3"]
    )
    lost = [said(f"p{n}", situation="s3", outcome="give_up") for n in range(30)]
    study.post(
        [
            *arm("a", [4], situation="s1"),
            *arm("a", [4], situation="s2"),
            *arm("b", [4], situation="s1"),
            *lost,
        ]
    )
    rows = [words(row).lower() for row in page_of(study, "scale-up").select("tr")]
    assert any("s3" in row and "not met" in row for row in rows)
    assert any("s2" in row and "untested" in row for row in rows)

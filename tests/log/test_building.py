"""Trial events and excluded events decide nothing."""

from firststrike.analysis.measures.estimate import estimate
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import NewExclusion
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.reports.exports.bundle import event_lines
from firststrike.reports.words.comparisons import compare
from tests.support.logs import analysis_of, said

REAL = [said(condition="a", candidates=["x"], accepted="x"), said(condition="b", latency_ms=5)]
WITHOUT_THE_PILOT = Annotations(
    exclusions=[
        NewExclusion(participant="pilot", reason="-").settled(
            timezone="UTC", created="2026-01-01T00:00:00.000000Z"
        )
    ]
)


def odd_events(participant):
    """Each of these would change the figures of others: by its oracle, its outcome, or by coming first."""
    return [
        said(participant, id="odd", condition="b", oracle=["x"]),
        {"type": "feedback", "interaction": "odd", "outcome": "accept"},
        {"type": "rating", "participant": participant, "speed_rating": 1},
    ]


def figures(analysis):
    rows = estimate(analysis.sample, by=["condition"])
    return analysis.oracle, compare(analysis).baseline, [(row.group, row.metric, row.value) for row in rows]


def test_excluded_events_decide_nothing():
    events = [*odd_events("pilot"), *REAL]
    assert figures(analysis_of(events, annotations=WITHOUT_THE_PILOT)) == figures(analysis_of(REAL))
    assert figures(analysis_of(events)) != figures(analysis_of(REAL))


def test_trial_events_never_count():
    analysis = analysis_of([*odd_events(TRIAL_PARTICIPANT), *REAL])
    assert figures(analysis) == figures(analysis_of(REAL))
    assert analysis.log.orphans.is_empty()


def test_trial_events_stay_in_the_lossless_export_but_not_in_the_anonymous_one():
    analysis = analysis_of([*odd_events(TRIAL_PARTICIPANT), *REAL])
    assert [
        b"".join(event_lines(analysis.changed(anonymous=flag))).count(b"\n") for flag in (False, True)
    ] == [5, 2]

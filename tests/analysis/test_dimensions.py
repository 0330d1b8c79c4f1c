"""Expected values are counted by hand."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firststrike import Refusal, analyze
from firststrike.analysis.query.slicing import slicing_to_draw
from tests.support.logs import START, analysis_of, messy_log, negotiation, said


def groups(events, by, metric="completion"):
    rows = analyze(events).report(by=by).filter(metric=metric)
    return dict(rows.select(by, "denominator").rows())


def with_metadata(*values):
    return [said(outcome="accept", metadata={"key": value}) for value in values]


@pytest.mark.filterwarnings("ignore:accepted")
@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_a_key_of_the_metadata_gives_exactly_the_figures_of_the_same_values_as_conditions(seed):
    # Conditions also cut negotiations, so both logs have the values in their sessions too.
    events = [
        event
        | {"session": f"{event.get('condition')} {event.get('session')}"}
        | (
            {"negotiation": f"{event.get('condition')} {event['negotiation']}"}
            if "negotiation" in event
            else {}
        )
        if event.get("type") != "feedback"
        else event
        for event in messy_log(seed)
        if event.get("condition") != "mute" and (event.get("type") == "feedback" or "participant" in event)
    ]
    moved = [
        {name: value for name, value in event.items() if name != "condition"}
        | {"metadata": {"arm": event.get("condition")}}
        for event in events
    ]
    one, other = analyze(events), analyze(moved)
    assert other.report(by="metadata.arm").rows() == one.report(by="condition").rows()
    assert other.where({"metadata.arm": "x"}).report().rows() == one.where(condition="x").report().rows()
    # Only conditions are taken to be parsers, and get the notes on what those logged.
    figures = other.compare("x", factor="metadata.arm").drop("sentence", "notes")
    assert figures.rows() == one.compare("x").drop("sentence", "notes").rows()


def test_values_are_text_in_jsons_spelling():
    events = with_metadata(7, 7.0, "7", 10, 0.00001, True, "true", None, "", [1], 10**30)
    assert list(groups(events, "metadata.key").items()) == [
        ("0.00001", 1),
        ("7", 3),
        ("10", 1),
        (str(10**30), 1),
        ("true", 2),
        (None, 3),
    ]


def test_dots_reach_into_objects():
    assert groups(with_metadata({"os": "ios"}, {"os": "web"}, "flat"), "metadata.key.os") == {
        "ios": 1,
        "web": 1,
        None: 1,
    }


@pytest.mark.parametrize(
    ("asked", "count"), [(7, 2), ("7", 2), ("7.0", 2), (True, 1), ("True", 1), (None, 1), ([7.0, None], 3)]
)
def test_a_filter_takes_a_value_of_any_type(asked, count):
    study = analyze(with_metadata(7, "7", True, None, "other"))
    assert len(study.where({"metadata.key": asked}).interactions) == count


def test_a_key_that_no_event_has_is_refused_with_the_nearest():
    study = analyze([said(metadata={"language": "de", "device": "phone"})])
    with pytest.raises(Refusal, match=r"nearest is .metadata\.language"):
        study.report(by="metadata.lang")


def test_a_negotiation_goes_with_the_metadata_of_its_first_attempt():
    events = [said(outcome="reject", metadata={"key": "first"}), *with_metadata("second")]
    assert groups(events, "metadata.key") == {"first": 1, "second": 0}


def test_attempt_trial_and_period():
    conditions = {"p": "xxy", "q": "yx"}
    events = [
        event | {"condition": condition}
        for who, order in conditions.items()
        for condition in order
        for event in negotiation(2, who)
    ]
    study = analyze([event | {"time": START + n} for n, event in enumerate(events)])
    assert study.interactions.select("attempt", "trial", "period").rows() == [
        (attempt, trial, period)
        for trial, period in [(1, 1), (2, 1), (1, 2), (1, 1), (1, 2)]
        for attempt in (1, 2)
    ]


def test_the_list_counts_values_and_absences():
    found = analyze(with_metadata("a", "a", "b", None)).dimensions
    assert found.filter(name="metadata.key").rows() == [("metadata.key", 2, 1)]


def test_the_anonymous_form_refuses_the_metadata():
    with pytest.raises(Refusal, match="anonymous"):
        analyze(with_metadata("a")).where(anonymous=True).report(by="metadata.key")


def test_the_largest_number_can_be_put_in_a_bin():
    analysis = analysis_of(with_metadata(*range(20), *[sys.float_info.max] * 20))
    assert slicing_to_draw(analysis.log, "metadata.key").present(analysis.sample).to_list()[0] == "up to 8"


def test_many_numbers_are_drawn_in_bins_that_select_their_own_rows():
    analysis = analysis_of(with_metadata(*range(1, 51), None))
    sample, bins = analysis.sample, slicing_to_draw(analysis.log, "metadata.key")
    labels = bins.present(sample).to_list()
    assert labels == ["up to 11", "12 to 21", "22 to 31", "32 to 41", "over 41", None]
    tests = [bins.select(sample.selection, label).test(sample.settings) for label in labels]
    assert [sample.values(test).sum() for test in tests] == [11, 10, 10, 10, 9, 1]

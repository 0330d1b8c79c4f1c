"""What a `Study` gives. Figures are worked by hand unless a test names another source."""

from datetime import date

import plotly.graph_objects as go
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from firststrike import Refusal, analyze
from tests.support.logs import messy_log, said, values_in

pytestmark = pytest.mark.filterwarnings("ignore:events")
FIGURES = ("value", "numerator", "denominator", "low", "high", "clusters")


@pytest.fixture(scope="module")
def messy():
    return analyze(messy_log(1))


@pytest.fixture(scope="module")
def week():
    conditions = ["a", "a", "b", "b", "c", None, None]
    return analyze(said(condition=name, time=f"2026-03-0{day}") for day, name in enumerate(conditions, 1))


def days(study):
    return study.interactions["day"].dt.day().to_list()


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"condition": "a"}, [1, 2]),
        ({"condition": ["c", None]}, [5, 6, 7]),
        ({"without": "condition"}, [6, 7]),
        ({"from": "2026-03-03", "to": date(2026, 3, 5)}, [3, 4]),
        ({"from_": "2026-03-07"}, [7]),
        ({"day": date(2026, 3, 2)}, [2]),
    ],
)
def test_where(week, filters, expected):
    assert days(week.where(**filters)) == days(week.where(filters)) == expected


def test_a_second_filter_only_narrows(week):
    first = week.where(condition=["a", "b"], from_="2026-03-04")
    assert days(first.where(condition=["b", "c"], from_="2026-03-01")) == [4]


def test_a_filter_that_leaves_nothing_warns(week):
    with pytest.warns(match="No interaction is left"):
        assert days(week.where(condition="a").where(condition="b")) == []


def test_an_anonymous_study_has_no_names_or_texts():
    frame = (
        analyze([said("Secret", text="Secret", metadata={"a": "Secret"})]).where(anonymous=True).interactions
    )
    assert len(frame) == 1
    assert "Secret" not in frame.write_json()


def test_compare_gives_the_routes_rows(study):
    events = messy_log(1)
    study.post(events)
    study.send("", {"closed": True}, method="PATCH")
    rows = [row.pop("group") | row for row in study.get("compare", baseline="y").json()["rows"]]
    assert analyze(events).compare(baseline="y").to_dicts() == rows


def test_lists_are_lists():
    study = analyze(
        [said(candidates=[{"id": "a", "score": 0.5}, "b"], oracle=["b"]), said(candidates=[]), said()]
    )
    assert study.interactions.select("candidates", "scores", "oracle").rows() == [
        (["a", "b"], [0.5, None], ["b"]),
        ([], [], None),
        (None, None, None),
    ]


@pytest.mark.parametrize(
    ("sent", "column"),
    [
        ([1, 2.5], [1, 2.5]),
        ([True, None], [True, None]),
        ([7, "seven"], ["7", "seven"]),
        ([["a"], []], [["a"], []]),
        ([10**30, 1], [str(10**30), "1"]),
    ],
)
def test_metadata_is_columns(sent, column):
    study = analyze([said(outcome="accept", metadata={"deep": {"key": value}}) for value in sent])
    assert study.interactions["metadata.deep.key"].to_list() == column
    assert study.negotiations["metadata.deep.key"].to_list() == column


def test_a_study_with_no_events_has_empty_tables():
    study = analyze([])
    assert [len(frame) for frame in (study.interactions, study.negotiations, study.participants)] == [0, 0, 0]
    assert study.estimate("latency_ms")["value"].to_list() == [None]


@pytest.mark.parametrize("weight", ["pooled", "participant"])
@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        ("first_strike", {"numerator": "first_strike", "table": "negotiations"}),
        ("coverage", {"numerator": pl.col("candidates").list.len() > 0}),
    ],
)
def test_an_own_share_gets_the_reports_interval(messy, weight, metric, arguments):
    study = messy.where(weight=weight)
    ours = (
        study.report(by="condition").filter(metric=metric).select("condition", *FIGURES).drop_nulls("value")
    )
    assert study.estimate(**arguments, by="condition").select(ours.columns).rows() == ours.rows()


def test_an_own_mean_with_a_row_for_each_person_is_scipys_t_interval():
    gains = [-3.5, 1, 4, 0.5, 2, -1]
    study = analyze(said(f"p{n}", metadata={"gain": gain}) for n, gain in enumerate(gains))
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert study.estimate("metadata.gain").select("low", "high").row(0) == approx(tuple(expected))


def test_an_own_ratio_is_of_sums_and_groups_by_any_column():
    rows = [("de", 1, 10), ("de", 5, 20), ("en", 3, 4), ("en", None, 100)]
    study = analyze(
        said(metadata={"language": name, "typos": typos, "words": words}) for name, typos, words in rows
    )
    ratios = study.estimate("metadata.typos", "metadata.words", by="metadata.language")
    assert ratios.select("metadata.language", "value").rows() == [("de", 0.2), ("en", 0.75)]
    assert "1 of all 4 rows have no value and are left out." in ratios["notes"][0]


def test_a_chart_is_a_plotly_figure_of_the_reports_values(messy):
    figure = messy.chart("first_strike", by="condition")
    assert isinstance(figure, go.Figure)
    expected = messy.report(by="condition").filter(metric="first_strike")["value"].drop_nulls()
    assert sorted(x for trace in figure.data for x in trace.x) == approx(sorted(expected))


@pytest.mark.parametrize("by", [None, "day", ["situation", "condition"], ["day", "participant"]])
def test_a_chart_takes_no_dimension_or_two(messy, by):
    assert messy.chart("latency_p50", by=by).data


def test_a_chart_of_what_was_not_logged_says_what_to_log(week):
    assert "latency_ms" in week.chart("latency_p50").layout.title.subtitle.text


def test_a_study_shows_its_headline_table_with_its_title_as_text():
    study = analyze([said(outcome="accept"), said(outcome="give_up")], title="<b>pilot")
    assert values_in(study.report())["first_strike"] == 0.5
    assert "<td>First strike</td><td>50.0%</td>" in study._repr_html_()
    assert "&lt;b&gt;pilot" in study._repr_html_()
    assert "50.0%" in repr(study)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda study: study.where(conditon="x"), "Did you mean condition"),
        (lambda study: study.where(pl.col("condition") == "x"), "keywords or a dict"),
        (lambda study: study.where(from_="soon"), "can't be read"),
        (lambda study: study.report(by="colour"), "'colour' is not a dimension"),
        (lambda study: study.compare(baseline="z"), "not among the values of condition"),
        (lambda study: study.chart("first strike"), "Did you mean first_strike"),
        (lambda study: study.estimate("latency"), "Did you mean latency_ms"),
        (lambda study: study.estimate("text"), "not a number"),
        (lambda study: study.estimate(pl.col("latency_ms").mean()), "a value for each row"),
    ],
)
def test_a_mistake_is_named(messy, call, words):
    with pytest.raises(Refusal, match=words):
        call(messy)


def test_a_name_that_no_event_has_is_warned_of(week):
    with pytest.warns(match="No event has the condition 'B'"):
        week.where(condition=["a", "B"])


def test_a_real_name_and_its_pseudonym_narrow_to_the_same_person(messy):
    theirs = messy.where(participant="p").where(anonymous=True)
    pseudonym = theirs.interactions["participant"][0]
    assert theirs.where(participant=pseudonym).interactions.equals(theirs.interactions)


def test_groups_with_one_name_are_refused(messy):
    with pytest.raises(Refusal, match="two columns named latency_ms"):
        messy.estimate("speed_rating", by=[pl.col("latency_ms") > 20, pl.col("latency_ms") > 30])


def test_a_survey_file_gives_scores_and_a_frame_of_answers(tmp_path):
    (tmp_path / "a.csv").write_text("participant,Q2_1,Q2_2\np,4,1\n")
    feel = {
        "key": "feel",
        "low": 1,
        "high": 5,
        "score": "sum",
        "items": [{"key": "a"}, {"key": "b", "reversed": True}],
    }
    study = analyze(tmp_path / "a.csv", questionnaire="feel", questionnaires=[feel])
    assert study.answers.select("item", "points", "score").rows() == [("a", 4, 9), ("b", 5, 9)]

"""Every expected value is hand arithmetic, unless its test names another source."""

import pytest
from scipy import stats

from firststrike.analysis.measures.estimate import estimate
from firststrike.errors import BadInput
from firststrike.model.settings.design import TEMPLATES
from firststrike.reports.words.comparisons import compare
from tests.support.logs import START, analysis_of, rows_of, said, values_of

FEEL = {
    "key": "feel",
    "low": 1,
    "high": 5,
    "score": "sum",
    "items": [
        {"key": "q1", "text": "It understood me."},
        {"key": "q2", "reversed": True},
        {"key": "check", "expected": 2},
    ],
}


def answered(participant="p", questionnaire="feel", *, answers, **fields):
    return {
        "type": "answers",
        "participant": participant,
        "questionnaire": questionnaire,
        "answers": answers,
        **fields,
    }


def score(answers, definition=FEEL):
    events = [answered(questionnaire=definition["key"], answers=answers)]
    return values_of(events, questionnaires=[definition])[f"questionnaire.{definition['key']}"]


@pytest.mark.parametrize(
    ("key", "answers", "expected"),
    [
        # Brooke's rule: odd items less 1 give 3+4+2+3+4, even ones from 5 give 3+4+3+2+4, and 32 × 2.5 is 80.
        ("sus", [4, 2, 5, 1, 3, 2, 4, 3, 5, 1], 80),
        ("sus", [1, 5] * 5, 0),
        ("sus", [3] * 10, 50),
        # (6 + 4 − 2) / 12.
        ("umux_lite", [6, 4], 200 / 3),
        ("tlx", [55, 10, 40, 25, 60, 35], 37.5),
    ],
)
def test_the_templates_score_as_their_authors_do(key, answers, expected):
    template = TEMPLATES[key]
    given = dict(zip((item.key for item in template.items), answers, strict=True))
    assert score(given, template.model_dump()) == pytest.approx(expected)


@pytest.mark.parametrize(
    "answers",
    [
        {"q1": 4, "q2": 1},
        {"q1": "4", "q2": 1.0, "check": 5, "comment": "fine"},
        {"Q1": "4 - Agree", "FEEL_2": "Strongly disagree (1)"},
        {"How was it? [It understood me]": 4, "q2": "1,0"},
    ],
)
def test_answers_are_scored_however_a_survey_tool_wrote_them(answers):
    assert score(answers) == 4 + 5


@pytest.mark.parametrize("second", [None, 0, 6, "Often", True, "2-3"])
def test_a_response_with_an_item_missing_or_off_the_scale_is_counted_in_a_note(second):
    events = [answered(answers={"q1": 4, "q2": second}), answered("q", answers={"q1": 1, "q2": 5})]
    row = rows_of(events, questionnaires=[FEEL])["questionnaire.feel"]
    assert (row.value, row.notes[0].text[:22]) == (2, "1 of 2 responses have ")


def test_the_note_stands_even_if_no_response_is_scored():
    assert rows_of([answered(answers={"q1": 4})], questionnaires=[FEEL])["questionnaire.feel"].has_note(
        "unscored"
    )


def test_only_the_latest_response_in_a_condition_counts():
    events = [
        answered(answers={"q1": 5, "q2": 1}, condition="x", time=START + 1),
        answered(answers={"q1": 1, "q2": 5}, condition="x", time=START),
        answered(answers={"q1": 3, "q2": 3}, condition="y", time=START),
        answered(questionnaire="other", answers={"q1": 1}, condition="x", time=START + 2),
    ]
    assert values_of(events, questionnaires=[FEEL])["questionnaire.feel"] == (10 + 6) / 2


def test_scores_are_compared_as_by_scipys_paired_t_test():
    firsts = {"x": [5, 4, 4, 2, 5], "y": [3, 4, 1, 1, 2]}
    events = [
        event
        for condition, own in firsts.items()
        for person, first in enumerate(own)
        for event in (
            said(f"p{person}", condition=condition),
            answered(f"p{person}", condition=condition, answers={"q1": first, "q2": 5}),
        )
    ]
    (row,) = (
        own
        for own in compare(analysis_of(events, questionnaires=[FEEL])).measured
        if own.metric == "questionnaire.feel"
    )
    assert (row.difference, row.p) == pytest.approx((-1.8, stats.ttest_rel(firsts["y"], firsts["x"]).pvalue))


def test_an_interval_stays_on_the_scale():
    events = [answered(name, answers={"q1": first, "q2": 1}) for name, first in (("p", 5), ("q", 1))]
    row = rows_of(events, questionnaires=[FEEL])["questionnaire.feel"]
    assert (row.low, row.high) == (2, 10)


SPLIT = [
    said("p", condition="x", accepted="a"),
    said("p", condition="y", outcome="give_up"),
    said("q", condition="x", accepted="a"),
    answered("p", condition="x", answers={"q1": 5, "comment": "call me Ann"}),
    answered("p", condition="y", answers={"q1": 2.0}),
    answered("p", "about", answers={"native": True}),
]


def first_strikes(item, **options):
    rows = estimate(analysis_of(SPLIT, **options).sample, by=[f"answers.{item}"])
    return {row.group[f"answers.{item}"]: row.value for row in rows if row.metric == "first_strike"}


def test_an_item_splits_interactions_by_the_answer_in_their_condition():
    assert first_strikes("q1") == {"2": 0, "5": 1, None: 1}


def test_an_answer_that_names_no_condition_holds_in_all():
    assert first_strikes("native") == {"true": 0.5, None: 1}


def test_an_item_that_nobody_answered_is_refused_with_the_nearest():
    with pytest.raises(BadInput, match=r"nearest is 'answers\.native'"):
        first_strikes("nativ")


def test_the_anonymous_form_splits_by_points():
    declared = [{"key": "feel", "low": 1, "high": 5, "score": "mean", "items": [{"key": "q1"}]}]
    assert first_strikes("q1", query={"anonymous": "true"}, questionnaires=declared) == first_strikes("q1")


def test_the_anonymous_form_refuses_to_split_by_free_text():
    with pytest.raises(BadInput, match="hides free text"):
        first_strikes("comment", query={"anonymous": "true"})


def test_an_item_may_be_called_like_a_field():
    answers = {"q1": 4, "q2": 1, "metadata": "x", "slots": 10**30, "oracle_tree": "("}
    assert score(answers) == 9


def test_an_item_that_two_questionnaires_share_can_be_named_with_either():
    events = [said(), answered(answers={"q1": 1}), answered(questionnaire="other", answers={"q1": 5})]
    sample = analysis_of(events).sample
    names = ("answers.q1", "answers.feel.q1", "answers.other.q1")
    assert list(estimate(sample, by=names)[0].group.values()) == ["5", "1", "5"]


@pytest.mark.parametrize(("kind", "condition"), [("between", "x"), ("within", None)])
def test_between_subjects_a_response_is_about_the_condition_that_was_met(kind, condition):
    events = [said(condition="x"), answered(answers={"q1": 1})]
    sample = analysis_of(events, design={"kind": kind, "conditions": ["x", "y"]}).sample
    assert sample.answers["condition"].to_list() == [condition]


def test_a_subscale_is_scored_from_its_own_items_even_if_another_is_missing():
    events = [answered("p", answers={"q1": 4, "q2": 1}), answered("q", answers={"q2": 3})]
    found = values_of(events, questionnaires=[FEEL | {"scales": {"ease": ["q2"]}}])
    # q2 is reversed, and gives 5 and 3.
    assert (found["questionnaire.feel"], found["questionnaire.feel.ease"]) == (9, 4)


def test_choices_numbers_and_texts_are_not_scored():
    others = [
        {"key": "age", "type": "number"},
        {"key": "why", "type": "text"},
        {"key": "os", "choices": ["1", "2"]},
    ]
    assert score({"q1": 4, "q2": 1, "age": 3, "os": "2"}, FEEL | {"items": FEEL["items"] + others}) == 9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scales": {"ease": ["check"]}}, "'check' is not one"),
        ({"low": None}, "give low, high and score"),
        ({"items": [{"key": "a", "choices": ["only"]}]}, "two or more choices"),
        ({"items": [{"key": "a", "choices": "conditions"}], "when": "start"}, "only at the end"),
    ],
)
def test_a_questionnaire_that_cannot_be_asked_or_scored_is_refused(change, cause):
    with pytest.raises(BadInput, match=cause):
        analysis_of([], questionnaires=[FEEL | change])


def test_opening_questions_make_no_group_of_their_own():
    about = {"key": "about", "when": "start", "items": [{"key": "age", "type": "number"}]}
    events = [said(condition="x"), answered(questionnaire="about", answers={"age": 30})]
    rows = estimate(analysis_of(events, questionnaires=[FEEL, about]).sample, by=["condition"])
    assert {row.group["condition"] for row in rows} == {"x"}

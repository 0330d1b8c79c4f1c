"""What survey tools export. The files are made up, in the layouts of the tools that they are named after."""

import json

import pytest

from firststrike.errors import BadInput
from firststrike.importing.catalog import open_files
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.model.questionnaires import AnswerRules
from firststrike.model.settings.design import Questionnaire


def form(**changes):
    items = [{"key": "easy"}, {"key": "quick"}]
    return Questionnaire(**{"key": "feel", "low": 1, "high": 5, "score": "mean", "items": items} | changes)


class Survey:
    """Called with a file's content, it gives the responses."""

    def __init__(self, folder):
        self.path = folder / "survey"

    def __call__(self, content, defined=None, **options):
        self.path.write_text(content, encoding="utf-8")
        given = Options(questionnaire="feel", defined=[defined or form()], **options)
        (self.reading,) = open_files([Source(self.path, "survey")], given)
        return [sent.event for sent in self.reading.events()]


@pytest.fixture
def survey(tmp_path):
    return Survey(tmp_path)


def each(field, responses):
    return [response[field] for response in responses]


@pytest.mark.parametrize(
    ("headings", "real", "other", "why"),
    [
        # The codes are those of Qualtrics' numeric export.
        ("ResponseId,Status", "R_1,0", "R_2,1", "previews or tests"),
        ("ResponseId,Status", "R_1,16", "R_2,8", "spam"),
        ("ResponseId,Status", "R_1,IP Address", "R_2,Survey Test", "previews or tests"),
        ("ResponseId,DistributionChannel", "R_1,email", "R_2,preview", "previews or tests"),
        ("ResponseId,Finished", "R_1,TRUE", "R_2,FALSE", "unfinished"),
        ("HITId,AssignmentStatus", "H,Submitted", "H,Rejected", "rejected"),
    ],
)
def test_a_row_that_is_no_real_response_is_left_out_and_counted(survey, headings, real, other, why):
    responses = survey(f"{headings},pid,easy\n{real},p1,4\n{other},p2,1\n")
    assert (each("participant", responses), survey.reading.passed_over[why]) == (["p1"], 1)


def test_qualtrics_codes_mean_nothing_in_another_table(survey):
    assert len(survey("pid,Status,Finished,easy\np1,1,0,4\n")) == 1


def qualtrics(zone):
    return (
        "EndDate,RecordedDate,ResponseId,Q1,easy\n"
        "End Date,Recorded Date,Response ID,Participant ID,Easy?\n"
        f'"{{""ImportId"":""endDate"",""timeZone"":""{zone}""}}",{{}},{{}},{{}},{{}}\n'
        "2026-07-01 09:30:00,2026-07-08 09:30:00,R_1,p1,4\n"
    )


@pytest.mark.parametrize(("zone", "offset"), [("America/Denver", "-06:00"), ("Z", "+00:00")])
def test_qualtrics_time_is_the_end_in_the_headers_zone(survey, zone, offset):
    """Denver keeps summer time in July, six hours behind UTC."""
    assert each("time", survey(qualtrics(zone))) == [f"2026-07-01T09:30:00{offset}"]


def test_an_unknown_zone_is_named(survey):
    with pytest.raises(BadInput, match="unknown time zone 'Mars/Base'"):
        survey(qualtrics("Mars/Base"))


def test_qualtrics_wording_may_ask_for_the_participant(survey):
    assert each("participant", survey(qualtrics("Z"))) == ["p1"]


@pytest.mark.parametrize(
    "content",
    [
        "Username,Your participant ID,easy\nann@example.org,p1,4\n",
        "pid,What is your name?,Where can we reach you?,easy\np1,Ann Lee,ann@example.org,4\n",
        "pid,Last name,comment,easy\np1,Lee,write to ann@example.org,4\n",
    ],
)
def test_names_and_emails_are_not_stored(survey, content):
    (response,) = survey(content)
    assert response["participant"] == "p1"
    assert [text for text in ("Lee", "ann@") if text in json.dumps(response)] == []


def test_a_declared_item_is_kept_whatever_it_is_called(survey):
    items = [{"key": "name", "type": "text"}, {"key": "status", "type": "text"}]
    (response,) = survey("pid,Name,Status\np1,Ann,rejected\n", form(items=items))
    assert response["answers"] == {"name": "Ann", "status": "rejected"}


@pytest.mark.parametrize(
    "content",
    ["Username,easy\nann@example.org,4\n", "ID,Completion time,Email,easy\n1,2026-03-01,ann@example.org,4\n"],
)
def test_emails_as_the_only_ids_are_asked_about(survey, content):
    with pytest.raises(BadInput, match="holds emails or names"):
        survey(content)


def test_emails_are_the_participants_if_the_user_says_so(survey):
    responses = survey("Email,easy\nann@example.org,4\n", mapping={"Email": "participant"})
    assert each("participant", responses) == ["ann@example.org"]


def test_a_column_that_holds_the_logs_people_is_the_participant(survey):
    responses = survey("Kennung,easy\nfox,4\nowl,2\n", known={"participant": ["fox", "owl"]})
    assert each("participant", responses) == ["fox", "owl"]


def test_without_ids_even_equal_rows_are_two_people(survey):
    assert len(set(each("participant", survey("easy,quick\n4,4\n4,4\n")))) == 2


def test_without_ids_a_longer_export_gives_the_same_people(survey):
    assert survey("easy,quick\n1,2\n4,4\n")[1:] == survey("easy,quick\n4,4\n")


@pytest.mark.parametrize(
    ("typed", "read"), [("Key Words.", "key_words"), ("c", "C"), ("C++", "C++"), ("AB", "AB")]
)
def test_a_condition_gets_the_studys_spelling_if_only_one_fits(survey, typed, read):
    known = {"condition": ["key_words", "C", "ab", "Ab"]}
    assert each("condition", survey(f"pid,condition,easy\np1,{typed},4\n", known=known)) == [read]


TWICE = "pid,Layout,easy\np1,wide,4\np1,tall,2\np2,wide,5\np2,tall,1\n"


def test_a_column_that_tells_a_persons_rows_apart_is_asked_about(survey):
    with pytest.raises(BadInput, match="--map Layout=condition"):
        survey(TWICE)


def test_such_a_column_is_an_answer_if_the_user_says_so(survey):
    assert len(survey(TWICE, mapping={"Layout": "answers.Layout"})) == 4


def test_a_comment_is_not_taken_for_a_condition(survey):
    assert len(survey("pid,comment,easy\np1,oops,1\np1,again,4\np2,fine,5\np3,good,3\n")) == 4


@pytest.mark.parametrize("files", [["1,p1,4\n2,p1,2\n"], ["1,p1,4\n", "2,p1,2\n"]])
def test_a_second_response_is_warned_of_by_name(install, files):
    for number, rows in enumerate(files):
        dated = "".join(f"2026-03-0{row}\n" for row in rows.splitlines())
        sheet = install.write(f"{number}.csv", f"time,pid,easy\n{dated}")
        said = install.run("import", "s", sheet, "--questionnaire", "feel").stderr
    assert "'p1' has more than one response to feel. Only the latest counts." in said


def trial(kind, response):
    return {"trial_type": kind, "time_elapsed": 900, "subject": "p1", "response": response}


@pytest.mark.parametrize(
    "trials",
    [
        [trial("html-keyboard-response", "j"), trial("survey-likert", {"Q0": 0, "Q1": 4})],
        [trial("survey-likert", {"easy": 0}), trial("survey-likert", {"quick": 4})],
        [trial("survey-likert", {"Q0": 0, "Q1": 4}), trial("survey-text", {"Q0": "no", "Q1": "fine"})],
        [trial("survey-likert", {"Q0": 0, "Q1": 4}), trial("survey-likert", {"Q0": 1, "Q1": 1, "Q2": 1})],
    ],
)
def test_jspsychs_first_and_fifth_labels_are_the_points_1_and_5(survey, trials):
    assert each("answers", survey(json.dumps(trials))) == [{"easy": "1", "quick": "5"}]


@pytest.mark.parametrize(
    ("changes", "text", "point"),
    [
        # Each is the word's place among the usual labels of five or seven points.
        ({}, "Agree", 4),
        ({}, "somewhat disagree", 2),
        ({"high": 7}, "Agree", 6),
        ({"high": 7}, "Neither agree nor disagree", 4),
        ({"low": -3, "high": 3}, "Slightly agree", 1),
        ({"low_label": "Strongly agree", "high_label": "Strongly disagree"}, "Agree", 2),
        ({"low_label": "Never"}, "Agree", None),
        ({"high": 6}, "Agree", None),
    ],
)
def test_words_of_agreement_have_a_point_only_where_it_is_certain(changes, text, point):
    assert AnswerRules([form(**changes)]).read("feel", "easy", text).points == point


def test_the_words_of_seven_points_on_a_scale_of_five_are_asked_about(survey):
    with pytest.raises(BadInput, match="both 'Agree' and 'Somewhat agree'"):
        survey("pid,easy,quick\np1,Agree,Somewhat agree\n")


def test_ticks_on_a_scale_of_100_are_asked_about(survey):
    with pytest.raises(BadInput, match="no answer is above 17"):
        survey("pid,easy,quick\np1,3,17\n", form(low=0, high=100))


@pytest.mark.parametrize(("row", "mapping"), [("5,20", {}), ("3,17", {"easy": "answers.easy"})])
def test_low_answers_stand_if_they_are_in_fives_or_the_user_says_so(survey, row, mapping):
    assert survey(f"pid,easy,quick\np1,{row}\n", form(low=0, high=100), mapping=mapping)


def test_a_file_that_is_read_otherwise_the_second_time_is_not_added_again(install):
    """The log that comes between gives the condition another spelling."""
    sheet = install.write("a.csv", "pid,condition,easy\np1,WIDE,4\n")
    install.run("import", "s", sheet, "--questionnaire", "feel")
    install.run("import", "s", install.write("log.csv", "pid,condition,text\np1,wide,hello\n"))
    assert "--replace 1" in install.run("import", "s", sheet, "--questionnaire", "feel", status=1).stderr


def test_a_first_question_that_asks_who_is_not_the_item_q1(survey):
    scale = form(items=[{"key": "q1", "text": "It understood me."}])
    sheet = "ResponseId,Q1,Q2\nResponse ID,What is your Prolific ID?,It understood me.\nR_1,p1,4\n"
    assert each("participant", survey(sheet, scale)) == ["p1"]


def test_a_personal_column_is_known_whatever_reason_its_heading_gives(survey):
    sheet = "participant,easy,quick,Your phone number (for the voucher)\np1,4,5,555-0101\n"
    assert each("answers", survey(sheet)) == [{"easy": 4, "quick": 5}]


def test_a_column_of_the_studys_conditions_is_asked_about(survey):
    with pytest.raises(BadInput, match="'Which one' holds the study's conditions"):
        survey("participant,Which one,easy,quick\np1,Menu,4,5\n", known={"condition": ["menu", "palette"]})


def test_an_item_that_no_column_matches_is_named(survey):
    survey("participant,easy,quik\np1,4,5\n")
    assert "No column matches these items: quick." in [remark.text for remark in survey.reading.remarks]


@pytest.mark.parametrize(
    ("known", "names"),
    [
        ({}, ["P1", "P1"]),
        ({"respondent": ["p1"]}, ["p1", "p1"]),
        ({"respondent": ["P1", "p1"]}, ["P1", "p1"]),
    ],
)
def test_a_code_in_either_case_is_one_person_unless_the_log_has_both(survey, known, names):
    assert each("participant", survey("pid,easy\nP1,4\np1,2\n", known=known)) == names


def test_a_later_survey_is_said_to_take_an_earlier_ones_spelling(install):
    install.run("import", "s", install.write("a.csv", "pid,easy\np1,4\n"), "--questionnaire", "before")
    later = install.run(
        "import", "s", install.write("b.csv", "pid,quick\nP1,4\n"), "--questionnaire", "after"
    )
    assert "'P1' is read as 'p1'" in later.stderr


def test_the_file_of_refused_rows_keeps_nothing_that_the_study_leaves_out(install):
    rows = [
        f"{name},{time},Ann Lee,192.0.2.1,ask ann@example.org,4" for name, time in (("p1", ""), ("p2", "x"))
    ]
    sheet = install.write("a.csv", "\n".join(["pid,time,Name,IPAddress,comment,easy", *rows]))
    install.run("import", "s", sheet, "--questionnaire", "feel", "--skip-bad")
    assert "p2,x,,,ask [email],4," in (install.folder / "a.refused.csv").read_text()


def test_an_erased_persons_survey_stays_out_though_it_spells_their_code_otherwise(study):
    study.post({"participant": "p07", "text": "hello"})
    install = study.server.install
    arguments = (
        "import",
        study.slug,
        install.write("s.csv", "pid,easy\nP07,4\n"),
        "--questionnaire",
        "after",
    )
    install.run(*arguments)
    study.send("participants/p07", None, method="DELETE")
    assert "0 stored" in install.run(*arguments).stdout

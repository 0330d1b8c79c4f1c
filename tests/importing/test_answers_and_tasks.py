import pytest

from firststrike.errors import BadInput
from firststrike.importing.catalog import open_files
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.importing.study_files.task_file import read_tasks
from firststrike.model.settings.design import Questionnaire


@pytest.fixture
def source(tmp_path):
    def write(content, name="a.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return Source(tmp_path / name, name)

    return write


def events(source, **options):
    (reading,) = open_files([source], Options(**options))
    return [sent.event for sent in reading.events()]


QUALTRICS = """StartDate,IPAddress,LocationLatitude,ResponseId,PROLIFIC_PID,Q1,Q2
Start Date,IP Address,Location Latitude,Response ID,PROLIFIC_PID,It understood me,Anything else?
"{""ImportId"":""startDate""}",{},{},{},{},{},{}
2026-03-01 09:30:00,192.0.2.1,52.5,R_1,p1,4,fine
"""


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("participant,Q1,Q2\np1,4,fine\np2,,\n", "a.csv"),
        ("Our survey\n\nID;Q1;Q2\np1;4,0;fine\n", "a.csv"),
        ("Timestamp,Participant ID,Q1,Q2\n2026/03/01 9:30:00 AM GMT+1,p1,4,fine\n", "a.csv"),
        (QUALTRICS, "a.csv"),
        ('[{"user": "p1", "Q1": 4, "Q2": "fine"}]', "a.json"),
    ],
)
def test_a_row_for_each_person_gives_their_answers(source, content, name):
    (event,) = events(source(content, name), questionnaire="sus")
    assert (event["participant"], event["questionnaire"], event["answers"]) == (
        "p1",
        "sus",
        {"Q1": 4, "Q2": "fine"},
    )


def test_a_row_that_holds_every_condition_gives_the_one_that_is_filled_in(source):
    (event,) = events(
        source("participant,a_q1,q2.A,b_q1,age\np1,1,2,3,40\n"), questionnaire="sus", fill={"condition": "a"}
    )
    assert (event["condition"], event["answers"]) == ("a", {"q1": 1, "q2": 2})


def items(source, *, is_worded=True, **options):
    """The answers of the file's only row to a scale of two items, and the warnings."""
    texts = ("It understood me.", "It was quick.") if is_worded else ("", "")
    worded = [{"key": f"q{number}", "text": text} for number, text in enumerate(texts, 1)]
    scale = Questionnaire(key="sus", low=1, high=5, score="mean", items=worded)
    (reading,) = open_files([source], Options(questionnaire="sus", defined=[scale], **options))
    (sent,) = reading.events()
    return sent.event["answers"], [remark.text for remark in reading.remarks if remark.is_warning]


CONSENT_FIRST = (
    "ResponseId,pid,Q1,Q2,Q3\n"
    "Response ID,pid,Do you consent?,Rate - It understood me.,It was quick\nR,p,1,4,5\n"
)


def test_qualtrics_wording_comes_before_its_numbering(source):
    assert items(source(CONSENT_FIRST)) == ({"Q1 (another question)": 1, "q1": 4, "q2": 5}, [])


def test_without_wording_a_column_left_over_is_warned_of(source):
    assert "off by one" in items(source(CONSENT_FIRST), is_worded=False)[1][0]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("pid,1. It understood me,2. It was quick", {}),
        ("pid,Q3_1,Q3_2", {}),
        ("pid,first,second", {"mapping": {"first": "answers.q1", "Second": "answers.q2"}}),
        ("pid,SUS_1,SUS_2", {"fill": {"condition": "1"}}),
        ("pid,1_q1,1_q2", {"fill": {"condition": "1"}}),
    ],
)
def test_columns_are_matched_to_items(source, header, options):
    assert items(source(f"{header}\np,4,5\n"), **options) == ({"q1": 4, "q2": 5}, [])


def test_two_columns_for_one_item_are_asked_about(source):
    with pytest.raises(BadInput, match="could both be the item q1"):
        items(source("pid,A [It understood me.],B [It understood me.]\np,4,5\n"))


def test_a_survey_tools_addresses_and_locations_are_not_stored(source):
    assert set(events(source(QUALTRICS), questionnaire="sus")[0]["metadata"]) == {"StartDate", "ResponseId"}


def test_a_survey_tools_best_column_stands_in_for_the_participant(source):
    (event,) = events(
        source("ID,PROLIFIC_PID,RecipientEmail,q1\n1,p1,a@example.org,4\n"), questionnaire="sus"
    )
    assert (event["participant"], event["answers"]) == ("p1", {"ID": 1, "q1": 4})
    assert "metadata" not in event


def test_answers_without_a_participant_are_asked_about(source):
    with pytest.raises(BadInput, match="no column for the participant"):
        events(source("who,q1\np1,4\n"), questionnaire="sus")


def test_a_row_of_means_is_no_participant(source):
    assert (
        "summary" in events(source("participant,q1\np1,4\nMean,4\n"), questionnaire="sus")[1].problem.message
    )


def test_an_import_says_why_a_response_will_have_no_score(install):
    sus = '[{"key": "sus", "low": 1, "high": 5, "score": "mean", "items": [{"key": "q1"}]}]'
    sheet = install.write("a.csv", "participant,q1\np1,Often\np2,4\n")
    said = install.run(
        "import", "s", sheet, "--questionnaire", "sus", "--set", f"questionnaires={sus}"
    ).stderr
    assert "'Often' is no number from 1 to 5" in said
    assert "sus: 4.00" in said


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text,Task\nt,one\n", {"task": "one", "situation": "one"}),
        ("text,task,screen\nt,one,home\n", {"task": "one", "situation": "home"}),
        ("text,started\nt,13/03/2026 09:30\n", {"started": "2026-03-13T09:30:00"}),
        ("text,Started\nt,yes\n", {"metadata": {"Started": "yes"}}),
        ("text,started\nt,01/03/2026 09:30\n", {"metadata": {"started": "01/03/2026 09:30"}}),
        ("text,answers\nt,42\n", {"metadata": {"answers": "42"}}),
    ],
)
def test_a_log_with_the_new_names_imports_with_no_option(source, content, expected):
    assert events(source(content)) == [{"text": "t", **expected}]


@pytest.mark.parametrize(
    "content",
    [
        'id,goal,oracle,oracle_slots,practice\nwarm,Try it,,,yes\nalarm,"Wake, at 7",set|add,"{""time"": 7}",\n',
        "Our tasks\n\nTask;Instruction;Right answer;Right slots;Practice\n"
        "warm;Try it;;;X\n\nalarm;Wake, at 7;['set', 'add'];{'time': 7};FALSE\n",
    ],
)
def test_tasks_are_read_as_people_type_them(source, content):
    assert [task.model_dump(exclude_defaults=True) for task in read_tasks(source(content)).tasks] == [
        {"id": "warm", "goal": "Try it", "practice": True},
        {"id": "alarm", "goal": "Wake, at 7", "oracle": ["set", "add"], "oracle_slots": {"time": 7}},
    ]


@pytest.mark.parametrize(
    "content", ["Task,Goal\na,One\n", "Task,Task ID\nOne,a\n", "name,text,id\nx,One,a\n"]
)
def test_each_field_of_a_task_takes_its_best_free_column(source, content):
    (task,) = read_tasks(source(content)).tasks
    assert (task.id, task.goal) == ("a", "One")


def test_tasks_in_json_are_refused(source):
    with pytest.raises(BadInput, match="is JSON"):
        read_tasks(source('[{"id": "a", "goal": "One"}]', "a.json"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("goal,oracle\nWake,set\n", "no column headed id"),
        ("id,goal\na,One\na,Two\n", "row 3: An earlier row has the id 'a'"),
        ("id,goal\na,Wake, at 7\n", "row 2: It has too many cells"),
        ("id,goal,practice\na,One,maybe\n", "Practice is yes or no"),
        ("id,goal,oracle,slots\na,One,set,time=7\n", "The right slots are written like"),
        ("id,goal\n", "no tasks"),
        ('id,goal\na,"One\n', "row 2: A quote is never closed"),
    ],
)
def test_a_bad_file_of_tasks_is_refused_with_the_cause(source, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_tasks(source(content))

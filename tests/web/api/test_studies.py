import pytest

from firststrike.model.events.schema import TRIAL_PARTICIPANT
from tests.support.logs import said


def test_create_list_change_and_delete(server):
    study = server.new_study(title="Pilot", top_n=3)
    study.post([said(), said(outcome="accept")])
    assert study.slug in [listed["slug"] for listed in server.http.get("/api/v1/studies").json()]
    assert study.values()["first_strike"] == 0
    changed = study.send("", server.http.get(study.path).json() | {"no_outcome": "accept"}, method="PATCH")
    assert (changed["title"], changed["top_n"], changed["idle_timeout_s"]) == ("Pilot", 3, 1800)
    assert study.values()["first_strike"] == 1
    assert server.http.post("/api/v1/studies", json={"slug": study.slug}).status_code == 409
    study.send("", None, 204, "DELETE")
    assert study.get("report", 404).json()["code"] == "no_such_study"
    assert server.new_study(slug=study.slug).report()["counts"]["interactions"] == 0


@pytest.mark.parametrize(
    "body",
    [
        {"slug": "a b"},
        {"slug": None},
        {"timezone": "Mars"},
        {"top_n": 0},
        {"topn": 3},
        {"speed_scale": 3},
        {"title": "\0"},
    ],
)
def test_a_bad_setting_is_named(server, body):
    reply = server.http.post("/api/v1/studies", json={"slug": "never-made"} | body)
    assert reply.status_code == 422
    assert next(iter(body)) in reply.json()["message"]


def test_the_openapi_examples_are_taken(server, study):
    operation = server.http.get("/openapi.json").json()["paths"]["/api/v1/studies/{study}/events"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"].values()
    assert [study.post(example["value"])["stored"] for example in examples] == [1, 2, 1, 1]


@pytest.mark.parametrize(
    "rated", [said(), {"type": "feedback", "interaction": "i"}, {"type": "rating", "participant": "p"}]
)
def test_the_speed_scale_cannot_be_lowered_under_a_stored_rating(study, rated):
    study.post(
        [
            rated | {"speed_rating": 4},
            said(metadata={"speed_rating": 5}),
            said(TRIAL_PARTICIPANT, speed_rating=5),
        ]
    )
    assert (
        "holds a rating of 4"
        in study.send("", {"speed_scale": 3, "fast_enough_from": 2}, 422, "PATCH")["message"]
    )
    study.send("", {"speed_scale": 4}, method="PATCH")


@pytest.mark.parametrize(
    ("edit", "codes"),
    [
        ({"low": 0, "score": "percent"}, ["rescored"]),
        ({"items": [{"key": "a"}, {"key": "b"}]}, ["rescored"]),
        ({"title": "Only its name"}, []),
    ],
)
def test_a_change_that_rescores_responses_says_so(server, edit, codes):
    form = {"key": "feel", "low": 1, "high": 5, "score": "mean", "items": [{"key": "a"}]}
    study = server.new_study(questionnaires=[form])
    study.post({"type": "answers", "participant": "p", "questionnaire": "feel", "answers": {"a": 4}})
    reply = study.send("", {"questionnaires": [form | edit]}, method="PATCH")
    assert [warning["code"] for warning in reply.get("warnings", [])] == codes
    assert "warnings" not in study.send("", reply, method="PATCH")

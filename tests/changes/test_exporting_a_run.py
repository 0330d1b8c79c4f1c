"""A study that people have finished, in its bundle and its exports."""

import io
import time
import zipfile

import pytest

from tests.support.enrolling import designed, enroll
from tests.support.logs import said
from tests.support.servers import values


@pytest.fixture(scope="module")
def run(server):
    """Two people have done everything, one of them wrongly."""
    study = designed(server)
    for name, taken in (("annabel", "hidden"), ("benedict", "other")):
        for step in enroll(study, name)["steps"]:
            who = {"participant": name, "condition": step["condition"]}
            for task in step["tasks"]:
                offered = [{"id": taken, "slots": {"hidden": "hidden"}}]
                study.post(
                    said(**who, task=task["id"], started=time.time() - 5, candidates=offered, accepted=taken)
                )
            answers = {"q1": len(name) - 4, "check": "Purple", "why": "my own words", "phone": 5551234567}
            study.post({"type": "answers", **who, "questionnaire": "feel", "answers": answers})
        study.send("completions", {"participant": name})
    return study


def restored(study, **params):
    bundle = study.server.install.write("run.zip", study.get("bundle.zip", **params).content)
    slug = f"{study.slug}-{len(params)}"
    study.server.install.run("import", slug, bundle)
    return study.server.study(slug)


def test_a_bundle_carries_the_whole_study(run):
    copy = restored(run)
    assert copy.get("participants").json() == run.get("participants").json()
    assert (copy.events(), copy.values()) == (run.events(), run.values())
    assert enroll(copy, "annabel") == enroll(run, "annabel")


def test_an_anonymous_bundle_keeps_the_figures(run):
    figures = restored(run, anonymous="true").values()
    assert (figures, figures["task_success"], figures["questionnaire.feel"]) == (run.values(), 0.5, 3.5)


def test_the_anonymous_form_has_no_name_free_text_or_completion_code(run):
    with zipfile.ZipFile(io.BytesIO(run.get("bundle.zip", anonymous="true").content)) as bundle:
        shown = [bundle.read(name).decode() for name in bundle.namelist()]
    shown += [
        run.get(route, anonymous="true").text
        for route in ("participants", "answers.csv", "report", "codebook.csv")
    ]
    shown.append(run.html("participants", anonymous="true"))
    secrets = ("annabel", "benedict", "own words", "5551234567", "SECRET")
    assert [word for word in secrets if word in "".join(shown)] == []


def test_the_tidy_export_has_a_row_for_each_answer(run):
    rows = [
        row for row in run.table("answers.csv") if (row["participant"], row["condition"]) == ("annabel", "x")
    ]
    assert [(row["item"], row["answer"], row["points"], row["score"]) for row in rows] == [
        ("q1", "3", "3.0", "3.0"),
        ("check", "Purple", "", "3.0"),
        ("why", "my own words", "", "3.0"),
        ("phone", "5551234567", "", "3.0"),
    ]


def test_the_table_of_interactions_imports_back_with_its_tasks_and_times(run):
    install = run.server.install
    install.run("import", f"{run.slug}-back", install.write("run.csv", run.get("interactions.csv").content))
    figures = values(install.report(f"{run.slug}-back"))
    assert [figures[key] for key in ("task_success", "time_on_task_mean")] == [
        0.5,
        run.values()["time_on_task_mean"],
    ]

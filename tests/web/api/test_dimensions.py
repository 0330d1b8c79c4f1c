"""Dimensions through the routes and commands. Expected values are counted by hand."""

import json

import pytest

from firststrike.store.rows.event_log import SEGMENT_SIZE
from tests.support.logs import said
from tests.support.servers import values


@pytest.fixture
def languages(study):
    """Six people try two models in two languages. Only the small model misses, and only in German."""
    study.post(
        [
            said(
                f"p{n}",
                situation="practice" if n == 0 else "real",
                outcome="give_up" if (model, language) == ("small", "de") and n % 3 else "accept",
                metadata={"model": model, "language": language},
            )
            for n in range(6)
            for model in ("small", "large")
            for language in ("de", "en")
        ]
    )
    return study


def test_every_export_takes_a_key_as_a_filter(languages):
    german = {"metadata.language": "de"}
    assert len(languages.events(**german)) == 12
    assert [len(languages.table(f"{name}.csv", **german)) for name in ("interactions", "negotiations")] == [
        12,
        12,
    ]


def test_the_dimensions_are_listed_within_the_filters(languages):
    reply = languages.get("dimensions", **{"metadata.model": "small"}).json()
    counts = {row["name"]: row["values"] for row in reply}
    assert counts.items() >= {"participant": 6, "metadata.language": 2, "metadata.model": 1}.items()


@pytest.mark.parametrize(
    ("route", "asked"),
    [
        ("report", {"metadata.langauge": "de"}),
        ("report", {"by": "metadata.langauge"}),
        ("report", {"without": "metadata.langauge"}),
        ("compare", {"factor": "metadata.langauge"}),
        ("interactions.csv", {"metadata.langauge": "de"}),
        ("report.csv", {"by": "metadata.langauge"}),
    ],
)
def test_a_mistyped_key_is_refused_with_the_nearest(languages, route, asked):
    assert "'metadata.language'" in languages.get(route, 422, **asked).json()["message"]


def test_a_factor_within_slices_of_another(languages):
    reply = languages.get("compare", factor="metadata.model", baseline="small", by="metadata.language").json()
    rows = [row for row in reply["rows"] if row["metric"] == "first_strike"]
    assert [(row["group"], row["condition"], round(row["difference"], 3)) for row in rows] == [
        ({"metadata.language": "de"}, "large", 0.667),
        ({"metadata.language": "en"}, "large", 0),
    ]
    (test,) = (test for test in reply["slice_tests"] if test["metric"] == "first_strike")
    assert "depends on language (F(1, 5) = 10.00" in test["sentence"]


def test_the_commands_take_the_same(languages):
    run, slug = languages.server.install.run, languages.slug
    options = ("--factor", "metadata.model", "--by", "metadata.language", "--where", "situation=real")
    asked = {"factor": "metadata.model", "by": "metadata.language", "situation": "real"}
    assert (
        json.loads(run("compare", slug, *options, "--format", "json").stdout)
        == languages.get("compare", **asked).json()
    )
    assert "depends on language" in run("compare", slug, *options).stdout


def test_the_paper_compares_any_factor(languages):
    page = languages.get("report.html", factor="metadata.model", by="metadata.language").text
    assert "The levels of model were compared with “small”" in page
    assert "repeated within each level of language" in page


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ({"situation": "practice"}, 20),
        ({"metadata.language": "de", "metadata.model": "small"}, 18),
        ({"trial": [1, 2]}, 12),
        ({"condition": None}, 0),
    ],
)
def test_an_exclusion_goes_by_any_dimension_and_travels_in_the_bundle(languages, install, where, left):
    languages.send("exclusions", {"where": where, "reason": "planned"}, 201)
    assert languages.report()["counts"]["interactions"] == left
    install.run("import", "copy", install.write("bundle.zip", languages.get("bundle.zip").content))
    assert install.report("copy")["counts"]["interactions"] == left


@pytest.mark.parametrize(
    "where", [{"metadata.langauge": "de"}, {"colour": "red"}, {"trial": "first"}, {"trial": []}]
)
def test_an_exclusion_that_can_match_nothing_is_refused(languages, where):
    languages.send("exclusions", {"where": where, "reason": "planned"}, 422)


def test_excluding_what_lacks_a_key_of_the_interactions_leaves_the_overall_ratings(languages):
    languages.post({"type": "rating", "participant": "p1", "speed_rating": 4})
    languages.send("exclusions", {"where": {"metadata.model": None}, "reason": "planned"}, 201)
    assert languages.values()["overall_speed_rating"] == 4


def test_a_key_is_found_in_saved_segments_and_grows_with_new_events(study):
    for _ in range(2):
        study.post([said(outcome="accept", metadata={"lab": "north"})] * (SEGMENT_SIZE // 2))
    study.report()
    study.post(said(outcome="give_up", metadata={"lab": "north"}))
    study.report(by="metadata.lab")
    study.post(said(outcome="give_up", metadata={"lab": "south"}))
    for report in (
        study.report(by="metadata.lab"),
        study.server.install.report(study.slug, "--by", "metadata.lab"),
    ):
        completions = [values(report, **{"metadata.lab": lab})["completion"] for lab in ("north", "south")]
        assert completions == [SEGMENT_SIZE / (SEGMENT_SIZE + 1), 0]


def test_an_erased_persons_keys_are_no_longer_offered(study):
    study.post([said(), said("q", metadata={"theirs": 1})])
    study.report(by="metadata.theirs")
    study.send("participants/q", None, method="DELETE")
    assert "theirs" not in study.get("dimensions").text


def test_an_import_can_set_a_custom_measure(install):
    file = install.write("log.csv", "text,cost\na,1\nb,2\n")
    install.run("import", "s", file, "--set", 'measures=[{"key": "cost", "field": "metadata.cost"}]')
    assert values(install.report("s"))["custom.cost"] == 1.5


def test_a_criterion_may_be_about_a_custom_measure(study):
    study.post([said(f"p{n}", metadata={"cost": 1 + n / 100}) for n in range(5)])
    changes = {
        "measures": [{"key": "cost", "field": "metadata.cost"}],
        "criteria": [{"measure": "custom.cost", "at_most": 2}],
        "closed": True,
    }
    study.send("", changes, method="PATCH")
    assert study.get("scorecard").json()["rows"][0]["verdict"] == "met"

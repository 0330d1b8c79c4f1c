import re

from tests.support.logs import said
from tests.support.routes import every_route


def test_exclusions_are_counted_within_the_filters(study):
    study.post([said(condition="x"), said("q", condition="x"), said("q", condition="y")])
    study.send("exclusions", {"participant": "q", "reason": "pilot"}, 201)
    reply = study.get("exclusions", condition="x").json()
    assert [reply[stage]["interactions"] for stage in ("recruited", "excluded", "analyzed")] == [2, 1, 1]


def test_costs_are_those_of_the_condition_and_those_that_serve_all(study):
    for condition, hours in (("x", 1), ("y", 10), (None, 100)):
        study.send("costs", {"date": "2026-03-01", "condition": condition, "hours": hours}, 201)
    assert study.get("costs", condition="x").json()["hours"] == 101


def test_every_route_that_reads_results_refuses_a_misspelt_filter(study):
    matches = (
        re.fullmatch(r"/api/v1/studies/\{study\}/(.+)", route.path)
        for route in every_route()
        if "GET" in route.methods
    )
    routes = {match[1] for match in matches if match} - {"keys", "imports"}
    assert len(routes) > 20
    for route in routes:
        assert "Did you mean condition?" in study.get(route, 422, conditon="x").json()["message"]


def test_the_budget_is_set_against_all_the_work_whatever_the_filter(server):
    study = server.new_study(budget_hours=10)
    for condition in "xy":
        study.send("costs", {"date": "2026-03-01", "condition": condition, "hours": 4}, 201)
    assert study.get("costs", condition="x").json()["share_of_budget"] == 0.8

"""A program written against a release keeps working. Every expected value is that release's own output."""

from contextlib import closing

import pytest

from firststrike.store.database import Database
from tests.released import surface
from tests.released.replies import breaks

# CHANGELOG.md says what to use in their place.
REPLACED_FLAGS = {"--equal-rows"}
NEVER_MADE_BY_USERS = {"Study", "Binding", "Attempt", "Enrollment", "Step", "Task"}


def test_every_route_keeps_its_parameters_and_their_choices(release, recorded):
    now = surface.routes(recorded.server)
    for route, parameters in release.names["routes"].items():
        for name, choices in parameters.items():
            allowed = now[route][name]
            assert not allowed or set(choices) <= set(allowed), (route, name)
    assert release.names["routes"].keys() <= now.keys()


def test_every_command_keeps_its_flags(release, install):
    filters = surface.flags_in(install.run("--help").stdout)
    for command, flags in release.names["commands"].items():
        unlisted = set(flags) - REPLACED_FLAGS - surface.flags_in(install.run(command, "--help").stdout)
        if unlisted:
            assert unlisted <= filters, command
            surface.try_flags(install, command, unlisted)


def test_a_flag_that_a_command_lacks_is_noticed(install):
    assert "No such option" in surface.try_flags(install, "replay", ["--anonymous"], status=2).stderr


def test_every_python_name_keeps_its_arguments_in_order(release):
    now = surface.python_names()
    for name, parameters in release.names["python"].items():
        if name.rpartition(".")[2] in NEVER_MADE_BY_USERS:
            continue
        positional = [key for key, kind in parameters.items() if kind == "POSITIONAL_OR_KEYWORD"]
        assert parameters.items() <= now[name].items(), name
        assert list(now[name])[: len(positional)] == positional, name


def test_every_reply_keeps_its_fields_columns_and_figures(release, recorded):
    assert release.broken_in(recorded) == []


@pytest.mark.parametrize(
    ("arguments", "request_made"),
    [
        ("report recorded --by condition --format json", "report?by=condition"),
        ("report recorded --oracle accepted --top-n 1 --format json", "report?oracle=accepted&top_n=1"),
        ("report recorded --by condition --format csv", "report.csv?by=condition"),
        (
            "compare recorded --baseline y --weight participant --format json",
            "compare?baseline=y&weight=participant",
        ),
        ("export recorded negotiations", "negotiations.csv"),
        ("export recorded events.jsonl --condition y", "events.jsonl?condition=y"),
    ],
)
def test_the_commands_print_the_same(release, recorded, arguments, request_made):
    printed = recorded.server.install.run(*arguments.split(), text=False).stdout
    assert release.broken_by(request_made, printed) == []


@pytest.mark.parametrize(
    ("request_made", "status", "code"),
    [
        ("report?conditon=x", 422, "bad_parameter"),
        ("report?by=colour", 422, "bad_parameter"),
        ("report?top_n=0", 422, "bad_parameter"),
        ("report?repertoire_size=many", 422, "bad_parameter"),
        ("report?from=soon", 422, "bad_filter"),
        ("report?from=2026-03-02&to=2026-03-01", 422, "bad_filter"),
        ("compare?baseline=nobody", 422, "no_such_condition"),
        ("nothing", 404, "not_found"),
    ],
)
def test_refusals_keep_their_status_and_code(recorded, request_made, status, code):
    reply = recorded.http.get(f"{recorded.path}/{request_made}")
    assert (reply.status_code, reply.json()["code"]) == (status, code)


ROW, OTHER = {"metric": "a", "value": 0.5, "low": 0.4, "notes": ["Few."]}, {"metric": "b", "value": 1}
TABLE = {"rows": [ROW, OTHER], "columns": ["x", "y"]}


@pytest.mark.parametrize(
    "change",
    [
        {"rows": [ROW | {"value": 0.51}, OTHER]},
        {"rows": [ROW | {"value": "0.5"}, OTHER]},
        {"rows": [ROW | {"low": 0.41}, OTHER]},
        {"rows": [{"metric": "a"}, OTHER]},
        {"rows": [ROW]},
        {"columns": ["x"]},
    ],
)
def test_the_comparison_notices_a_break(change):
    assert list(breaks(TABLE, TABLE | change))


@pytest.mark.parametrize(
    "change",
    [
        {"rows": [OTHER, {"metric": "new"}, ROW]},
        {"rows": [ROW | {"notes": ["Reworded."], "new": 1}, OTHER]},
        {"columns": ["y", "new", "x"]},
    ],
)
def test_the_comparison_lets_pass_what_was_never_promised(change):
    assert list(breaks(TABLE, TABLE | change)) == []


def test_a_recorded_database_that_lost_one_event_is_noticed(release, install):
    release.restore(install)
    with closing(Database(install.database_url)) as database, database.write() as connection:
        connection.exec_driver_sql("DELETE FROM events WHERE id = 'i5'")
    breaks_found = release.broken_in(
        install.serve().study("recorded"), but=release.replies.keys() - {"report"}
    )
    assert any(where.startswith("report/") for where in breaks_found)

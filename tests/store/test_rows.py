"""Statements that each database runs in its own way touch only their own study. Expected values are by hand."""

from contextlib import closing

import pytest

from firststrike.changes.ingest import append_batches
from firststrike.errors import BadInput
from firststrike.model.annotations import RunResult, Tag
from firststrike.model.events.batch import check_batch
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.times import now
from firststrike.store import erasure
from firststrike.store.migrate import open_database
from firststrike.store.rows import annotations, runs, studies
from tests.support.logs import said


@pytest.fixture
def connection(install):
    with closing(open_database(install.database_url)) as database, database.write() as connection:
        yield connection


def study_of(connection, slug, events):
    study = studies.create(connection, slug, {})
    append_batches(connection, study, [check_batch(events, study.settings)], now())
    return studies.lock(connection, study)


def test_an_erasure_leaves_what_another_study_has_under_the_same_ids(connection):
    both = [study_of(connection, slug, [said("ann", id="i")]) for slug in "ab"]
    for study in both:
        annotations.add_tags(connection, study, [Tag("i", "typo")])
        run = runs.start(connection, study, "run", "parser")
        runs.record(connection, study, run, [RunResult("i", "[]", None, None)])
    for study in both:
        erased = erasure.erase(connection, study, "ann").erased
        assert (erased["events"], erased["tags"], erased["replay_results"]) == (1, 1, 1)


def test_descriptions_are_replaced_and_forgotten_in_their_own_study(connection):
    ours, other = (study_of(connection, slug, []) for slug in "ab")
    for study in (ours, other):
        annotations.describe(connection, study, {"x": "old", "y": "old"})
    annotations.describe(connection, ours, {"x": "new", "z": "new"})
    annotations.forget_descriptions(connection, ours, ["y"])
    assert annotations.descriptions(connection, ours) == {"x": "new", "z": "new"}
    assert annotations.descriptions(connection, other) == {"x": "old", "y": "old"}


def test_only_a_studys_own_real_ratings_hold_its_scale_up(connection):
    study_of(connection, "other", [said(speed_rating=5)])
    on_a_trial = {"type": "feedback", "interaction": "trial", "speed_rating": 5}
    study = study_of(connection, "s", [said(TRIAL_PARTICIPANT, id="trial"), on_a_trial, said(speed_rating=4)])
    studies.change_settings(connection, study, {"speed_scale": 4})
    with pytest.raises(BadInput, match="holds a rating of 4, so its speed scale can't be lowered to 3"):
        studies.change_settings(connection, study, {"speed_scale": 3, "fast_enough_from": 2})

"""A second file against an earlier one. Counts are by hand, and a replace is held to a first import of the new file."""

import io
import json
import random
import zipfile
from contextlib import closing

import pytest

from firststrike.errors import Conflict
from firststrike.importing.run import Watcher
from firststrike.store.migrate import open_database
from tests.support.importer import Importer, as_csv


def rows(first, last, *columns):
    """Rows with these of the columns id, participant and time, beside what was said and offered."""
    whole = (
        {"id": f"r{n}", "participant": f"p{n % 3}", "time": f"2026-03-01 09:{n:02}:17"}
        for n in range(first, last)
    )
    return [
        {name: row[name] for name in columns} | {"text": f"say {n}", "candidates": "a|b", "accepted": "a"}
        for n, row in enumerate(whole, first)
    ]


def edited(table, at, **cells):
    return [row | cells if n == at else row for n, row in enumerate(table)]


@pytest.fixture
def new_importer(server, tmp_path):
    with closing(open_database(server.install.database_url)) as database:
        yield lambda: Importer(database, tmp_path)


@pytest.fixture
def put(new_importer):
    return new_importer()


KINDS = [(), ("participant",), ("participant", "time"), ("id", "participant", "time"), ("id",)]
EDITS = {
    "a cell": (
        lambda table: edited(table, 7, accepted="b"),
        "29 rows are the same, 1 changed, 0 gone and 0 new",
    ),
    "a text": (
        lambda table: edited(table, 7, text="said 7"),
        "29 rows are the same, 1 changed, 0 gone and 0 new",
    ),
    "the first text": (lambda table: edited(table, 0, text="said 0"), "1 changed, 0 gone and 0 new"),
    "two cells": (lambda table: edited(table, 7, text="x 7", candidates="a"), "29 rows are the same"),
    "rows gone": (lambda table: table[:5] + table[7:], "28 rows are the same, 0 changed, 2 gone and 0 new"),
    "first rows gone": (lambda table: table[3:], "27 rows are the same, 0 changed, 3 gone and 0 new"),
    "a column": (lambda table: [row | {"lab": "n"} for row in table], "0 rows are the same, 30 changed"),
}


def without_ids(events):
    return [event | {"id": None} for event in events]


@pytest.mark.parametrize(
    ("edit", "columns"),
    # The first two edits meet every kind of table, and each of the others meets two kinds.
    [
        (edit, columns)
        for turn, edit in enumerate(EDITS)
        for columns in (KINDS if turn < 2 else (KINDS[turn % 2], KINDS[2 + turn % 3]))
    ],
)
def test_a_corrected_copy_is_stored_only_as_a_replacement(put, new_importer, columns, edit):
    change, counts = EDITS[edit]
    table, fresh = rows(0, 30, *columns), new_importer()
    put(table)
    before, message = put.events, put(change(table)).error.message
    assert counts in message
    assert "--replace 1" in message
    assert "--add" in message
    assert put.events == before
    put(change(table), replace=[1])
    fresh(change(table))
    assert (without_ids(put.events), put.numbers) == (without_ids(fresh.events), [2])
    assert put(change(table)).stored == 0


def test_what_differs_is_shown(put):
    put(rows(0, 30, "participant"))
    message = put(edited(rows(0, 29, "participant"), 7, accepted="b")).error.message
    assert "'say 7' by 'p1': accepted was 'a' and is 'b'." in message
    assert "'say 29' by 'p2' is gone." in message


@pytest.mark.parametrize("columns", KINDS)
def test_the_same_rows_more_rows_and_other_rows_add_what_is_new(put, columns):
    spans = [(0, 30), (0, 30), (0, 40), (40, 60)]
    assert [put(rows(*span, *columns)).stored for span in spans] == [30, 0, 10, 20]
    assert put.texts == list(range(60))


@pytest.mark.parametrize("columns", [("time",), ("id", "participant", "time")])
@pytest.mark.parametrize("order", [1, -1])
def test_windows_of_a_timed_log_add_what_is_new(put, columns, order):
    for first in (0, 5, 30)[::order]:
        put(rows(first, first + 30, *columns))
    assert put.texts == list(range(60))


def test_the_same_texts_by_other_people_or_in_other_conditions_are_more_data(put):
    tables = [
        [row | {"participant": who, "condition": how} for row in rows(0, 5)]
        for who, how in ("pa", "qa", "pb")
    ]
    assert (put(*tables).stored, put(*tables).stored) == (15, 0)


def test_a_reworded_row_in_a_later_window_is_asked_about(put):
    put(rows(0, 30, "time"))
    assert "1 changed" in put(edited(rows(25, 60, "time"), 2, text="said 27")).error.message


def test_a_copy_whose_seconds_a_spreadsheet_dropped_is_asked_about(put):
    put(table := rows(0, 30, "time"))
    assert "30 changed" in put([row | {"time": row["time"][:-3]} for row in table]).error.message


def test_a_file_that_is_read_another_way_is_asked_about(put):
    put(rows(0, 30))
    assert "--replace 1" in put(rows(0, 30), fill={"condition": "a", "participant": "p"}).error.message


@pytest.mark.parametrize("is_forgotten", [True, False])
@pytest.mark.parametrize(
    "options",
    [{"fill": {"condition": "a"}}, {"mapping": {"participant": "ignore"}}, {"mapping": {"time": "ignore"}}],
)
def test_a_longer_file_is_not_doubled_when_one_of_the_two_lacks_an_option(put, options, is_forgotten):
    first, second = (options, {}) if is_forgotten else ({}, options)
    put(rows(0, 20, "participant", "time"), **first)
    assert "20 changed, 0 gone and 10 new" in put(rows(0, 30, "participant", "time"), **second).error.message


@pytest.mark.parametrize("field", ["condition", "participant"])
def test_one_file_may_give_several_conditions_or_people(put, field):
    put(rows(0, 2), fill={field: "a"})
    assert put(rows(0, 2), fill={field: "b"}).stored == 2


@pytest.mark.parametrize("columns", KINDS[1:])
def test_adding_keeps_both_versions_of_a_changed_row(put, columns):
    put(table := rows(0, 30, *columns))
    assert put(edited(table, 7, accepted="b"), add=True).stored == 1
    assert put(edited(table, 7, accepted="b")).stored == 0


@pytest.mark.parametrize("together", [True, False])
def test_rows_with_no_id_time_or_person_may_be_equal_by_chance(put, together):
    monday, tuesday = rows(0, 10), rows(9, 20)
    files = [monday, tuesday] if together else [tuesday]
    if not together:
        put(monday)
    assert "should add 11 more rows" in put(*files).error.message
    put(*files, add=True)
    assert put(tuesday + rows(20, 21)).stored == 1
    assert put.texts == sorted([*range(21), 9])


@pytest.mark.parametrize("chosen", ["ab", "aa"])
def test_feedback_follows_an_added_row_whose_id_was_taken(load, study, chosen):
    monday, tuesday = (
        [{"id": "1", "text": text}, {"type": "feedback", "interaction": "1", "accepted": accepted}]
        for text, accepted in zip("xy", chosen, strict=True)
    )
    load("monday.jsonl", monday)
    load("tuesday.jsonl", tuesday, "--add")
    assert "0 stored, 2 already there" in load("tuesday.jsonl", tuesday)
    assert {row["text"]: row["accepted"] for row in study.table("interactions.csv")} == {
        "x": chosen[0],
        "y": chosen[1],
    }


def test_a_file_can_be_added_again_after_its_rows_were_replaced(put):
    put(table := rows(0, 1, "id"))
    put(edited(table, 0, text="say 1"), add=True)
    put(edited(table, 0, text="say 2"), replace=[2])
    put(edited(table, 0, text="say 1"), add=True)
    assert put.texts == [0, 1, 2]


def test_a_row_is_not_lost_to_the_id_that_another_files_row_took_over(put):
    put(table := rows(0, 3, "participant"))
    put(edited(table, 1, text="say 9"), table, replace=[1], add=True)
    assert put.texts == [0, 1, 2, 9]


def test_two_files_that_reword_one_row_both_keep_theirs(put):
    put(table := rows(0, 5, "participant", "time"))
    put(edited(table, 1, text="say 8")[:3], [edited(table, 1, text="say 9")[1], *table[3:]], replace=[1])
    assert put.texts == [0, 2, 3, 4, 8, 9]


def test_a_replace_takes_no_row_from_an_import_that_overtook_it(put):
    class Overtaken(Watcher):
        def before_storing(self, preview):
            put(rows(8, 20, "time"))

    put(rows(0, 10, "time"))
    with pytest.raises(Conflict, match="changed while the files were checked"):
        put(rows(0, 9, "time"), replace=[1], watcher=Overtaken())
    assert put.texts == list(range(20))


def test_replacing_one_file_of_an_import_spares_its_others(put):
    put(rows(0, 10, "participant"), rows(10, 20, "participant"))
    put(rows(11, 20, "participant"), replace=[1])
    assert (put.texts, put.numbers) == ([*range(10), *range(11, 20)], [1, 2])


def test_an_unlike_file_replaces_the_whole_import_but_not_what_another_holds(put):
    put(rows(0, 5))
    put(rows(0, 10), rows(10, 20))
    put(rows(40, 42), replace=[2])
    assert (put.texts, put.numbers) == ([*range(5), 40, 41], [1, 3])


def test_a_row_taken_out_of_a_log_that_grew_is_not_kept_by_its_shorter_version(put):
    put(rows(0, 20, "time"))
    put(table := rows(0, 30, "time"))
    assert "--replace 2" in put(table[:5] + table[6:]).error.message
    put(table[:5] + table[6:], replace=[2])
    assert put.texts == [*range(5), *range(6, 30)]


def test_another_import_holds_the_corrected_row_in_the_place_of_the_old(put):
    put(table := rows(0, 20, "time"))
    put(rows(10, 30, "time"))
    put(edited(table, 15, accepted="b"), replace=[1])
    put.undo(3)
    assert put.texts == list(range(10, 30))
    assert [event["text"] for event in put.events if event["accepted"] == "b"] == ["say 15"]


def test_a_replace_that_fails_half_way_changes_nothing(put):
    class Failing(Watcher):
        def progress(self, title, total):
            return closing(self) if title == "Storing" else super().progress(title, total)

        def __call__(self, _):
            raise KeyboardInterrupt

        def close(self):
            pass

    put(table := rows(0, 30))
    before = put.events
    with pytest.raises(KeyboardInterrupt):
        put(edited(table, 7, accepted="b"), replace=[1], watcher=Failing())
    assert (put.events, put.numbers) == (before, [1])


def test_only_an_import_that_is_there_can_be_replaced(put):
    assert "no import number 4" in put(rows(0, 2), replace=[4]).error.message


@pytest.mark.parametrize("ids", [(), ("id",)])
def test_labels_and_tags_stay_with_their_rows(load, study, ids):
    load("log.csv", as_csv(rows(0, 9, "participant")))
    for event in study.events()[2:5]:
        study.send("labels", [{"interaction": event["id"], "labeler": "ann", "oracle": [event["text"]]}])
    study.send("tags", {"interaction": study.events()[3]["id"], "tags": ["typo"]}, method="PUT")
    corrected = edited(edited(rows(0, 9, *ids, "participant"), 2, accepted="b"), 3, text="said 3")[1:]
    load("log.csv", as_csv(corrected), "--replace", "1")
    text_of = {event["id"]: event["text"] for event in study.events()}
    labeled = {text_of[label["interaction"]]: label["oracle"] for label in study.get("labels").json()}
    assert labeled == {"say 2": ["say 2"], "said 3": ["say 3"], "say 4": ["say 4"]}
    tags = zipfile.ZipFile(io.BytesIO(study.get("bundle.zip").content)).read("tags.jsonl")
    assert text_of[json.loads(tags)["interaction"]] == "said 3"


def test_what_a_bundle_brought_stays_when_its_rows_are_replaced(load, study):
    original = study.server.new_study()
    original.post({"id": "1", "text": "a"})
    original.send("labels", [{"interaction": "1", "labeler": "ann", "oracle": ["x"]}])
    load("bundle.zip", original.get("bundle.zip").content)
    load("log.csv", "id,text\n1,b\n", "--replace", "1")
    assert [(label["interaction"], label["oracle"]) for label in study.get("labels").json()] == [("1", ["x"])]


def test_a_row_with_no_id_is_recognized_among_posted_events(load, study):
    study.post({"id": "live", "text": "a", "time": "2026-03-01T09:00:05Z"})
    assert "1 stored, 1 already there" in load(
        "log.csv", "text,time\na,2026-03-01 09:00:05\nb,2026-03-01 09:00:06\n"
    )


def test_a_posted_event_is_never_replaced(load, study):
    study.post({"id": "1", "text": "a"})
    assert "already names an event with other content" in load("log.csv", "id,text\n1,b\n", status=1)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_any_run_of_replacements_gives_the_last_file(put, new_importer, seed):
    draw, fresh = random.Random(seed), new_importer()
    columns = KINDS[seed]
    table = [row | {"text": f"say {draw.randrange(4)}"} for row in rows(0, 20, *columns)]
    put(table)
    for number in range(1, 4):
        table = [row | {"accepted": draw.choice("aaab")} for row in table if draw.random() < 0.9]
        table.insert(draw.randrange(len(table)), *rows(20 + number, 21 + number, *columns))
        put(table, replace=[number])
    fresh(table)
    assert without_ids(put.events) == without_ids(fresh.events)
    assert put(table).stored == 0


def changing(table, column, change):
    return [row | {column: change(row[column])} for row in table]


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("participant", lambda name: f"subject-{name}"),
        ("time", lambda time: time.replace(" 09:", " 10:")),
        ("id", lambda name: f"x{name}"),
        ("text", str.upper),
    ],
)
def test_a_copy_with_a_whole_column_recoded_is_asked_about(put, column, change):
    put(table := rows(0, 12, "participant", "time", *{column} & {"id"}))
    assert "--replace 1" in put(changing(table, column, change)).error.message


def test_a_copy_in_which_a_spreadsheet_dropped_zeros_and_microseconds_is_asked_about_under_any_name(put):
    table = changing(rows(0, 12, "participant", "time"), "participant", lambda name: name.replace("p", "1"))
    put(changing(changing(table, "participant", "00{}".format), "time", "{}.123456".format))
    assert "12 changed" in put(rows(50, 51), table).error.message


def test_one_person_may_say_some_of_the_same_things_on_another_day(put):
    monday, tuesday = ([row | {"participant": "p"} for row in rows(first, first + 12)] for first in (0, 10))
    put(monday)
    assert "should add 12 more rows" in put(tuesday).error.message
    assert put(tuesday, add=True).stored == 12


def test_a_row_with_no_time_that_is_put_in_gets_its_turn(put):
    table = rows(0, 9, "participant")
    put(table[1:])
    assert (put(table).stored, [event["text"] for event in put.events]) == (1, [row["text"] for row in table])
    put.undo(2)
    assert put.texts == list(range(1, 9))


def test_a_corrected_window_leaves_the_rows_before_it(put):
    put(rows(0, 20, "time"))
    put(edited(rows(15, 40, "time"), 2, accepted="b"), replace=[1])
    assert put.texts == list(range(40))


def test_labels_follow_rows_whose_numbers_shift_and_go_with_those_that_are_gone(load, study):
    def numbered(table):
        return as_csv([row | {"id": str(number)} for number, row in enumerate(table)])

    load("log.csv", numbered(table := rows(0, 6, "participant")))
    study.send("labels", [{"interaction": str(n), "labeler": "ann", "oracle": [f"say {n}"]} for n in (1, 4)])
    load("log.csv", numbered(table[:1] + table[2:]), "--replace", "1")
    assert [(label["interaction"], label["oracle"]) for label in study.get("labels").json()] == [
        ("3", ["say 4"])
    ]
    assert study.events()[3]["text"] == "say 4"


def test_an_unlike_file_says_what_it_would_remove(load):
    load("log.csv", "text\na\nb\n")
    assert "of import 1, which has 2 events. Those are all removed" in load(
        "z.csv", "text\nz\n", "--replace", "1", "--dry-run"
    )


def test_refused_rows_replace_no_import(load):
    load("log.csv", "text\na\nb\n")
    assert "only a part of an import" in load("log.refused.csv", "text\nc\n", "--replace", "1", status=1)


def test_a_mistyped_number_is_not_offered_again(put):
    put(table := rows(0, 9, "participant"))
    put(rows(20, 29, "participant"))
    assert "say --replace 1.\n" in put(edited(table, 2, accepted="b"), replace=[2]).error.message

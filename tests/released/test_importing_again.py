"""Files that a release imported are recognized, replaced and undone. Counts are by hand."""

import json
import re
from contextlib import closing

import pytest
import sqlalchemy as sa

from firststrike.importing.marks import content_digest
from firststrike.store.database import Database
from firststrike.store.migrate import upgrade

NOW = "2026-03-01T09:00:00.000000Z"


def count(install, study):
    return len(install.run("export", study, "events.jsonl").stdout.splitlines())


def test_a_corrected_copy_replaces_only_its_own_rows(release, install):
    release.restore(install)
    before = count(install, "recorded")
    install.write("sheet.csv", (release.folder / "sheet.csv").read_text().replace("12,5", "13,5"))
    asked = install.run("import", "recorded", "sheet.csv", status=1).stderr
    assert "2 rows are the same, 1 changed, 0 gone and 0 new" in asked
    install.run("import", "recorded", "sheet.csv", *re.search(r"(--replace) (\d+)", asked).groups())
    assert count(install, "recorded") == before
    assert '"latency_ms":13.5' in install.run("export", "recorded", "events.jsonl").stdout


def store(install, schema, rows, **tables):
    """A study `s` of an earlier schema, whose events have the ids that an import made of these rows."""
    study = {
        "slug": "s",
        "settings": json.dumps(tables.pop("settings", {})),
        "ingest_key": "k",
        "created": NOW,
    }
    study |= {"revision": len(rows), **({"last_import": len(tables["imports"])} if tables else {})}
    events = []
    for seq, row in enumerate(rows, 1):
        key = {"type": "interaction", "id": f"{content_digest(row)}-1"}
        stored = {name: value for name, value in row.items() if value}
        if "candidates" in row:
            stored["candidates"] = [{"id": name} for name in row["candidates"]]
        if "confidence" in row:
            stored["metadata"] = {"confidence": stored.pop("confidence")}
        body = json.dumps(key | {"time": NOW} | stored, separators=(",", ":"))
        events.append(key | {"seq": seq, "body": body})
    with closing(Database(install.database_url)) as database:
        upgrade(database, schema)
        with database.write() as connection:
            known = sa.MetaData()
            known.reflect(connection)
            connection.execute(known.tables["studies"].insert(), study)
            for name, some in {"events": events, **tables}.items():
                connection.execute(known.tables[name].insert(), [row | {"study_id": 1} for row in some])


# Each file, and the row that 21e81cb made of it.
READ_OTHERWISE = [
    ('{"text": "a", "predicted": "x", "confidence": 0.5}', {"candidates": ["x"], "confidence": 0.5}),
    ('{"text": "a", "accepted": ""}', {"accepted": ""}),
    ('"text","session"\n"a",NA\n', {"session": "NA"}),
    ('"text","condition"\n"a",NA\n', {"condition": "NA"}),
]


@pytest.mark.parametrize(("content", "row"), READ_OTHERWISE)
def test_a_row_that_the_first_release_read_otherwise_is_already_there(install, content, row):
    store(install, "0007", [{"text": "a", **row}])
    assert "0 stored, 1 already there" in install.run("import", "s", install.write("log", content)).stdout


def test_of_the_first_releases_files_only_the_corrected_one_is_replaced(install):
    store(install, "0007", [{"text": text} for text in "abcdefghi"])
    install.run("import", "s", install.write("log.csv", "text\nd\nf\nG\n"), "--replace", "1")
    lines = install.run("export", "s", "events.jsonl").stdout.splitlines()
    assert "".join(json.loads(line)["text"] for line in lines) == "abchidfG"


def test_a_row_that_went_by_the_setting_is_the_same_when_it_says_so_itself(install):
    store(install, "0007", [{"text": "a", "candidates": ["x"]}], settings={"no_outcome": "accept"})
    log = install.write("log.jsonl", [{"text": "a", "candidates": ["x"], "no_outcome": "accept"}])
    assert "0 stored, 1 already there" in install.run("import", "s", log).stdout


def records(*imports):
    """Of schema 0011. Each import is its first and last seq, how many rows were there, and whether it finished."""
    tables = {"imports": [], "import_files": [], "import_spans": []}
    hashes = dict.fromkeys(("name", "fingerprint", "headings", "texts", "opening", "unit"), "x")
    for number, (first, last, there, is_finished) in enumerate(imports, 1):
        size, key = last + 1 - first, {"number": number}
        account = json.dumps({"stored": size, "already there": there})
        tables["imports"].append(
            key | {"time": NOW, "events": size, "expected": size, "is_finished": is_finished}
        )
        tables["import_files"].append(
            key | hashes | {"options": "{}", "account": account, "anonymous_rows": 0}
        )
        tables["import_spans"].append(
            key | {"table_name": "events", "first": first, "last": last, "warnings": "{}"}
        )
    return tables


def test_an_undo_leaves_what_a_longer_file_of_the_second_release_had(install):
    store(install, "0011", [{"text": text} for text in "abc"], **records((1, 2, 0, True), (3, 3, 2, True)))
    install.run("undo-import", "s", 1)
    assert count(install, "s") == 3


def test_an_import_that_the_second_release_left_unfinished_counts_in_no_figure(install):
    store(install, "0011", [{"text": text} for text in "abc"], **records((1, 2, 0, True), (3, 3, 0, False)))
    assert count(install, "s") == 2
